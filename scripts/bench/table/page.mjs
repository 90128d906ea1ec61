// What runs in Chromium.
import { pureJsCrypto } from "@chainsafe/libp2p-noise";
import { Endpoint, ItlsCredential } from "../../../dist/index.js";
import { takeTurns, timed } from "../report.mjs";

export { comparePairings } from "./pairings.mjs";

async function openPair(keys) {
  const client = Endpoint.client({ credential: await ItlsCredential.import(keys.sensor), peer: "gateway" });
  const server = Endpoint.server({ credential: await ItlsCredential.import(keys.gateway), tickets: false });
  while (!server.canSend) {
    server.receive(client.takeOutput());
    while (server.paused) server.proceed();
    client.receive(server.takeOutput());
  }
  server.takeEvents();
  return (data) => {
    client.send(data);
    server.receive(client.takeOutput());
    return server.takeEvents()[0].message.bytes;
  };
}

// The cipher alone, with none of Noise's framing.
function noisePair() {
  const [key, nonce, none] = [
    crypto.getRandomValues(new Uint8Array(32)),
    new Uint32Array(3),
    new Uint8Array(0),
  ];
  const nonceBytes = new Uint8Array(nonce.buffer);
  return (data) => {
    nonce[1]++;
    const sealed = pureJsCrypto.chaCha20Poly1305Encrypt(data, nonceBytes, none, key);
    return pureJsCrypto.chaCha20Poly1305Decrypt(sealed, nonceBytes, none, key);
  };
}

export async function compareRecords(keys) {
  const [ours, peer] = [await openPair(keys), noisePair()];
  const rows = [];
  for (const [name, size, count] of [
    ["64 B", 64, 3000],
    ["16 kB", 16_000, 100],
  ]) {
    const data = new Uint8Array(size).fill(1);
    const carrying = (carry) =>
      timed(count, () => {
        if (carry(data)[size - 1] !== 1) throw new Error("the message was changed");
      });
    const times = await takeTurns({ ours: carrying(ours), peer: carrying(peer) }, { warmUp: 5, rounds: 21 });
    rows.push({
      measure: `seal and open a record of ${name}`,
      unit: "µs",
      ours: 1000 * times.ours.ms,
      peer: 1000 * times.peer.ms,
      against: "`@chainsafe/libp2p-noise`'s cipher",
    });
  }
  return rows;
}
