// The curve operations that a handshake is made of, one at a time.
import { readFileSync } from "node:fs";
import { startProbe } from "./probe.mjs";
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
};

export async function run() {
  const probe = await startProbe(readFileSync(new URL("../../build/itls-probe.wasm", import.meta.url)));
  const contenders = Object.keys(OPERATIONS).map((name) => [name, timed(5, probe[`probe_${name}`])]);
  const times = await takeTurns(Object.fromEntries(contenders), { warmUp: 10, rounds: 41 });
  printTable(
    Object.entries(OPERATIONS).map(([name, operation]) => ({ operation, ms: times[name].ms.toFixed(2) })),
  );
}
