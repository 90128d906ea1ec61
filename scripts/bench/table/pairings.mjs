// One whole pairing, with nothing precomputed, in Node or in a page.
import mcl from "mcl-wasm";
import { startProbe } from "../probe.mjs";
import { takeTurns } from "../report.mjs";

const PER_TURN = 5;

function timed(action) {
  return () => {
    const start = performance.now();
    for (let i = 0; i < PER_TURN; i++) action();
    return { ms: (performance.now() - start) / PER_TURN };
  };
}

export async function comparePairings(probeBytes) {
  const probe = await startProbe(probeBytes);
  probe.set(crypto.getRandomValues(new Uint8Array(64)));
  probe.probe_set_points();
  await mcl.init(mcl.BLS12_381);
  const [p, q] = [mcl.hashAndMapToG1("p"), mcl.hashAndMapToG2("q")];
  const { ours, peer } = await takeTurns(
    { ours: timed(probe.probe_pairing), peer: timed(() => mcl.pairing(p, q)) },
    { warmUp: 10, rounds: 41 },
  );
  return { measure: "pairing", unit: "ms", ours: ours.ms, peer: peer.ms, against: "`mcl-wasm`" };
}
