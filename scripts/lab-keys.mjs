// Usage: node scripts/lab-keys.mjs, after a build. Rewrites ts/lab/keys.ts and ts/lab/costs/keys.ts, which
// changes every seeded result.
import { writeFileSync } from "node:fs";
import { Authority } from "../dist/node.js";
import { certify } from "../test/support/pki.js";

const TIME_MS = Date.UTC(2027, 0, 1);
const body = (pem) => pem.replace(/-----[^-]+-----|\s/g, "");

async function family(keyType, hash) {
  const common = { keyType, hash, now: TIME_MS, days: [-365, 365] };
  const ca = await certify({ ...common, name: "Plant CA", isCa: true });
  const leaf = async (name, purpose) => {
    const { pem, key } = await certify({ ...common, issuer: ca, name, hosts: [name], purposes: [purpose] });
    return { cert: body(pem), key: body(key) };
  };
  const [server, client] = [
    await leaf("gateway.plant.example", "server"),
    await leaf("sensor-17.plant.example", "client"),
  ];
  return { ca: body(ca.pem), server, client };
}

const authority = async () => JSON.parse((await Authority.create({ domain: "plant.example" })).export());
const keys = {
  timeMs: TIME_MS,
  authority: await authority(),
  otherAuthority: await authority(),
  rsa3072: await family("rsa3072"),
  p256: await family("p256"),
};
writeFileSync(
  new URL("../ts/lab/keys.ts", import.meta.url),
  "// Written by scripts/lab-keys.mjs. These keys are public and protect nothing: they are fixed so that a seed gives\n" +
    `// the same bytes everywhere. Certificates and their keys are DER in base64.\nexport const LAB_KEYS = ${JSON.stringify(keys, null, 2)};\n`,
);

const more = {
  rsa2048: await family("rsa"),
  rsa4096: await family("rsa4096"),
  p384: await family("p384", "SHA-384"),
  ed25519: await family("ed25519"),
};
writeFileSync(
  new URL("../ts/lab/costs/keys.ts", import.meta.url),
  "// Written by scripts/lab-keys.mjs: the other key sizes that costs are measured for. As public as ../keys.ts.\n" +
    `export const COST_KEYS = ${JSON.stringify(more, null, 2)};\n`,
);
