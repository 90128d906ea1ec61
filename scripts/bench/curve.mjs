// The curve operations that a handshake is made of, one at a time.
import { startProbes } from "./probes.mjs";
import { printTable, takeTurns, timed } from "./report.mjs";

const OPERATIONS = {
  pairing: "pairing",
  product: "product of two pairings, with kept lines",
  gt_power: "raise a kept pairing to a power",
  g2_hash: "hash a name to G2",
  g1_multiply: "multiply in G1",
  g1_multiply_fixed: "multiply in G1, fixed base",
  g1_decode: "decode a point of G1 and check its subgroup",
  g2_multiply: "multiply in G2",
  gateway_full: "a gateway's part of a full handshake",
  gateway_first_ticket: "the same with a first or a stateless ticket",
  gateway_later_ticket: "the same with a later ticket",
};

export async function run() {
  const probes = Object.entries(await startProbes());
  const contenders = Object.keys(OPERATIONS).flatMap((name) =>
    probes.map(([engine, probe]) => [`${engine} ${name}`, timed(2, probe[`probe_${name}`])]),
  );
  const times = await takeTurns(Object.fromEntries(contenders), { warmUp: 25, rounds: 101 });
  printTable(
    Object.entries(OPERATIONS).map(([name, operation]) => ({
      operation,
      "WebAssembly, ms": times[`wasm ${name}`].ms.toFixed(2),
      "the addon, ms": times[`native ${name}`].ms.toFixed(2),
    })),
  );
}
