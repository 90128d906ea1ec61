// Shows that the tests can fail, by removing the C core's checks one at a time.
//
//   node scripts/check-mutants.mjs [--sample COUNT] [--seed TEXT] [--only PATTERN] [test paths]
//
// A scratch copy is built once, with a switch on each check. One run of the tests finds in which of them each
// check refuses something. No other test can notice its removal, so those alone are run again without it.
import { createHash } from "node:crypto";
import { parseArgs } from "node:util";
import { killedBy } from "./check-mutants/hunt.mjs";
import { instrument } from "./check-mutants/instrument.mjs";
import { withCopy } from "./check-mutants/scratch.mjs";
import { Suite } from "./check-mutants/suite.mjs";
import { run } from "./lib/process.mjs";
import { main, ScriptError, say, step } from "./lib/report.mjs";

const TESTS = ["test/peer/", "test/datagram/"];
const VERDICTS = {
  killed: "a test fails without the check",
  masked: "survived: it refuses something, but the tests end the same way without it",
  unreached: "survived: no test makes it refuse anything",
};

function choose(checks, { sample, seed, only }) {
  if (sample !== undefined && !/^[1-9]\d*$/.test(sample)) throw new ScriptError("--sample takes a count.");
  const rank = ({ label }) => createHash("sha256").update(`${seed} ${label}`).digest("hex");
  const wanted = checks.filter(({ label }) => new RegExp(only).test(label));
  if (wanted.length === 0) throw new ScriptError(`No check matches ${only}.`);
  const drawn = wanted.toSorted((a, b) => rank(a).localeCompare(rank(b))).slice(0, sample);
  return wanted.filter((check) => drawn.includes(check));
}

/** Prints each verdict as soon as it is known, and resolves to them all. */
async function judge(suite, files, checks) {
  const verdicts = new Map();
  function pronounce(verdict, holds) {
    for (const check of checks.filter((each) => !verdicts.has(each) && holds(each.id))) {
      verdicts.set(check, verdict);
      console.log(`${verdict.padEnd(9)} ${check.label}`);
    }
  }
  const reached = new Set(files.flatMap(({ tests }) => tests.flatMap(({ refusing }) => refusing)));
  pronounce("unreached", (id) => !reached.has(id));
  for (const file of files) {
    const living = checks.filter((check) => !verdicts.has(check)).map(({ id }) => id);
    const killed = await killedBy(suite, file, living);
    pronounce("killed", (id) => killed.includes(id));
  }
  pronounce("masked", () => true);
  return [...verdicts.values()];
}

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      sample: { type: "string" },
      seed: { type: "string", default: "1" },
      only: { type: "string", default: "" },
    },
  });
  await withCopy(async (copy) => {
    const checks = instrument(copy);
    const chosen = choose(checks, values);
    await step("building with a switch on each check", () =>
      run(process.execPath, ["scripts/build.mjs", "wasm"], { cwd: copy }),
    );
    const suite = await Suite.start(copy);
    try {
      const paths = positionals.length > 0 ? positionals : TESTS;
      const files = await step("running the tests with every check on", () => suite.survey(paths));
      for (const failure of suite.failures) say(`fails with every check on: ${failure}`);
      const verdicts = await judge(suite, files, chosen);
      say(`${chosen.length} of ${checks.length} checks were tried`);
      for (const [verdict, meaning] of Object.entries(VERDICTS)) {
        const { length } = verdicts.filter((each) => each === verdict);
        say(`${String(length).padStart(4)} ${verdict} (${meaning})`);
      }
    } finally {
      await suite.close();
    }
    if (suite.failures.length > 0) throw new ScriptError("Some tests fail with every check on: see above.");
  });
});
