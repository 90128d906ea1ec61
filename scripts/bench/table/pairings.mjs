// One whole pairing, with nothing precomputed, in Node or in a page.
import mcl from "mcl-wasm";
import { startProbe } from "../probe.mjs";
import { takeTurns, timed } from "../report.mjs";

export async function comparePairings(probeBytes) {
  const probe = await startProbe(probeBytes);
  await mcl.init(mcl.BLS12_381);
  const [p, q] = [mcl.hashAndMapToG1("p"), mcl.hashAndMapToG2("q")];
  const { ours, peer } = await takeTurns(
    { ours: timed(5, probe.probe_pairing), peer: timed(5, () => mcl.pairing(p, q)) },
    { warmUp: 10, rounds: 41 },
  );
  return { measure: "pairing", unit: "ms", ours: ours.ms, peer: peer.ms, against: "`mcl-wasm`" };
}
