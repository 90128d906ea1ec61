// From the import, in a new process, to the first hello; and to mcl-wasm being ready.
import { execFileSync } from "node:child_process";
import { takeTurns } from "../report.mjs";
import { keys, report } from "./part.mjs";
import { COLD_STARTS, coldRow } from "./starts.mjs";

function inNewProcess(start, specifier) {
  const program = `const ms = await (${start})(process.argv[1], process.env.CREDENTIAL); console.log(ms);`;
  const options = { env: { CREDENTIAL: keys.sensor, ITLS_ENGINE: "wasm" } };
  const args = ["--input-type=module", "--eval", program, import.meta.resolve(specifier)];
  return () => ({ ms: Number(execFileSync(process.execPath, args, options)) });
}

const times = await takeTurns(
  {
    ours: inNewProcess(COLD_STARTS.ours, "../../../dist/node.js"),
    peer: inNewProcess(COLD_STARTS.peer, "mcl-wasm"),
  },
  { warmUp: 1, rounds: 15 },
);
report([coldRow(times)]);
