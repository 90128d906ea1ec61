// Usage: node scripts/fuzz.mjs [--seconds N] [--uncovered] [TARGET...]
//        node scripts/fuzz.mjs --replay FILE TARGET
// Each target runs on one core, in turn. Its corpus stays in build/fuzz/, and the next run goes on from it.
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { installAndBuild } from "./build/targets.mjs";
import { coverageOf } from "./fuzz/coverage.mjs";
import { fuzz, runFuzzer, TARGETS } from "./fuzz/run.mjs";
import { root } from "./lib/paths.mjs";
import { main, ScriptError, say } from "./lib/report.mjs";

const OPTIONS = {
  seconds: { type: "string", default: "600" },
  uncovered: { type: "boolean" },
  replay: { type: "string" },
};

const print = (line) => process.stdout.write(`${line}\n`);

function parse() {
  try {
    return parseArgs({ options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new ScriptError(error.message);
  }
}

function readArguments() {
  const { values, positionals } = parse();
  const unknown = positionals.find((name) => !TARGETS.includes(name));
  if (unknown !== undefined) {
    throw new ScriptError(`there is no target "${unknown}". Choose from: ${TARGETS.join(", ")}.`);
  }
  if (!/^[1-9]\d*$/.test(values.seconds)) throw new ScriptError("--seconds takes a whole number above 0.");
  if (values.replay !== undefined && positionals.length !== 1) {
    throw new ScriptError("--replay needs the one target that made the file.");
  }
  return { ...values, targets: positionals.length > 0 ? positionals : TARGETS };
}

function printCoverage(functions, listsUncovered) {
  for (const folder of [...new Set(functions.map(({ file }) => dirname(file)))].sort()) {
    const inside = functions.filter(({ file }) => dirname(file) === folder);
    const edges = inside.reduce((sum, each) => sum + each.edges, 0);
    const covered = edges - inside.flatMap(({ missed }) => missed).length;
    print(`${folder.padEnd(16)} ${covered} of ${edges} edges, ${((100 * covered) / edges).toFixed(1)}%`);
    for (const { file, name, missed } of listsUncovered ? inside : []) {
      if (missed.length > 0) print(`  ${file} ${name}: ${[...new Set(missed)].join(" ")}`);
    }
  }
}

await main(async () => {
  const { targets, seconds, uncovered, replay } = readArguments();
  await installAndBuild(["fuzzer"]);
  if (replay !== undefined) return print(runFuzzer(targets[0], [resolve(replay)]));
  const folder = join(root, "build", "fuzz");
  for (const target of targets) {
    say(`fuzzing ${target} for ${seconds} s`);
    const { runs, outcomes } = fuzz(target, folder, [`-max_total_time=${seconds}`]);
    const { ACCEPTED = 0, ...faults } = outcomes;
    print(`${target}: ${runs} inputs, ${ACCEPTED} acceptances, ${Object.keys(faults).length} kinds of fault`);
  }
  printCoverage(await coverageOf(targets, folder), uncovered);
});
