import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Authority } from "../../dist/node.js";
import { createPki } from "../../test/support/pki.js";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";

// Each certificate is signed by the root, which spares the peer an intermediate.
async function makeKeys() {
  const authority = await Authority.create({ domain: "plant.example" });
  const { ca, root: issuer, ...pki } = await createPki();
  return {
    authority: authority.export(),
    gateway: (await authority.issue("gateway", { role: "server" })).export(),
    sensor: (await authority.issue("sensor-17")).export(),
    tlsServer: { ...(await pki.server({ issuer })), ca },
    tlsClient: { ...(await pki.client({ issuer })), ca },
  };
}

/** Gives `use` a file of new keys, for other processes, and the keys themselves. */
export function withKeys(use) {
  return withScratch(join(root, "build"), async (scratch) => {
    const [file, keys] = [join(scratch, "keys.json"), await makeKeys()];
    writeFileSync(file, JSON.stringify(keys), { mode: 0o600 });
    return use(file, keys);
  });
}
