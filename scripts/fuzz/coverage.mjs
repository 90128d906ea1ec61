import { build } from "../build/cmake.mjs";
import { FUZZING_COVERAGE } from "../build/trees.mjs";
import { ScriptError } from "../lib/report.mjs";
import { inputFolders, runFuzzer } from "./run.mjs";

const FUNCTION =
  /^(?:UN)?COVERED_FUNC: .* edges: (\d+)\/(\d+) (\S+) .*?(wasm\/[\w/]+\.c):(\d+)\n((?: +UNCOVERED_PC.*\n)*)/gm;

/** libFuzzer lists no edges of a function that was never entered. */
function functionsIn(log) {
  return [...log.matchAll(FUNCTION)].map(([, covered, edges, name, file, line, listed]) => ({
    file,
    name,
    edges: Number(edges),
    missed: covered === "0" ? Array(Number(edges)).fill(line) : (listed.match(/\d+$/gm) ?? []),
  }));
}

function missedByBoth(a, b) {
  if (a.missed.length === a.edges || b.missed.length === b.edges) return a.missed.length < a.edges ? a : b;
  const unmatched = [...b.missed];
  const isMatched = (line) => unmatched.includes(line) && unmatched.splice(unmatched.indexOf(line), 1);
  return { ...a, missed: a.missed.filter(isMatched) };
}

/**
 * Runs the targets' corpora, and gives each function of the core with the lines of the edges that none took.
 * Edges of one line cannot be told apart, so the true coverage may be a little higher.
 */
export async function coverageOf(targets, folder) {
  await build(FUZZING_COVERAGE, "fuzzer");
  const functions = new Map();
  for (const target of targets) {
    const args = ["-runs=0", "-print_coverage=1", ...inputFolders(target, folder)];
    for (const each of functionsIn(runFuzzer(target, args, { tree: FUZZING_COVERAGE }))) {
      const key = `${each.file} ${each.name}`;
      functions.set(key, missedByBoth(functions.get(key) ?? each, each));
    }
  }
  if (functions.size === 0) throw new ScriptError("coverage needs llvm-symbolizer on PATH.");
  return [...functions.values()];
}
