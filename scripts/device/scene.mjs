// The emulated sensor with a credential, and a real gateway on loopback that echoes.
import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Authority, listen } from "../../dist/node.js";
import { withScratch } from "../lib/files.mjs";
import { run } from "../lib/process.mjs";

/** The credential as `itls export` writes it. */
export function exported(credential) {
  return withScratch(tmpdir(), async (folder) => {
    const [json, binary] = [join(folder, "key.json"), join(folder, "key.bin")];
    writeFileSync(json, credential.export(), { mode: 0o600 });
    await run(process.execPath, ["dist/cli.js", "export", json, "--out", binary]);
    return readFileSync(binary);
  });
}

/** Gives { authority, gatewayKey, sensorKey }, the last with a year of keys and ready for the flash. */
export async function makeKeys() {
  const authority = await Authority.create({ domain: "plant.example" });
  const gatewayKey = await authority.issue("gateway", { role: "server" });
  return {
    authority,
    gatewayKey,
    sensorKey: await exported(await authority.issue("sensor-17", { validFor: "365d" })),
  };
}

/** Its `seen` lists each message, with the kind of handshake that brought it. */
export async function startEchoGateway(options, answer = (text) => text) {
  const seen = [];
  const gateway = await listen({ tcp: { port: 0 }, ...options }, async (connection) => {
    for await (const message of connection) {
      const { peer, handshake } = connection;
      seen.push({ from: peer.name, mode: handshake.mode, early: message.early, text: message.text() });
      await connection.send(answer(message.text()));
    }
  });
  return Object.assign(gateway, { seen });
}
