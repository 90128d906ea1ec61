import { join } from "node:path";
import { withLock } from "../lib/lock.mjs";
import { root } from "../lib/paths.mjs";
import { inParallel } from "../lib/process.mjs";
import { ScriptError } from "../lib/report.mjs";
import { obtainAll } from "../toolchain/missing.mjs";
import { build, programsOfTree } from "./cmake.mjs";
import { buildDist } from "./dist.mjs";
import { buildNative } from "./native.mjs";
import { buildPlayground } from "./playground.mjs";
import { AARCH64, ADDON, CORTEX_M4, FUZZING, NATIVE, SANITIZED, THREADED, WASM } from "./trees.mjs";
import { buildWasm } from "./wasm.mjs";

// A step is { run, tree }. It has a tree if it compiles.
const compile = (tree, ...targets) => ({ tree, run: () => build(tree, ...targets) });
const wasm = { tree: WASM, run: buildWasm };
const library = compile(NATIVE, "all");
const firmware = compile(CORTEX_M4, "sensor-cortex-m4");

const TARGETS = {
  wasm: [wasm],
  dist: [wasm, { run: buildDist }],
  playground: [wasm, { run: buildPlayground }],
  native: [{ tree: ADDON, run: buildNative }],
  "native-probe": [compile(ADDON, "itls-probe")],
  probe: [compile(WASM, "itls-probe")],
  "c-tests": [
    compile(SANITIZED, "c-tests", "c-tests-certificates", "device-script"),
    compile(WASM, "c-tests"),
  ],
  "c-vectors": [
    compile(NATIVE, "c-vectors", "c-vectors-least", "c-vectors-stream-server"),
    compile(WASM, "c-vectors"),
    compile(THREADED, "c-threads"),
  ],
  "c-tests-native": [compile(SANITIZED, "c-tests")],
  "c-tests-wasm": [compile(WASM, "c-tests")],
  "c-tests-certificates": [compile(SANITIZED, "c-tests-certificates")],
  "device-script": [compile(SANITIZED, "device-script")],
  "c-tests-aarch64": [compile(AARCH64, "c-tests", "c-vectors")],
  "c-tests-cortex-m4": [compile(CORTEX_M4, "vectors-test", "timing-test")],
  library: [library],
  firmware: [firmware],
  device: [library, firmware],
  fuzzer: [compile(FUZZING, "fuzzer")],
};

function stepsOf(names) {
  const unknown = names.find((name) => !Object.hasOwn(TARGETS, name));
  if (unknown !== undefined) {
    throw new ScriptError(
      `there is no target "${unknown}". Choose from: ${Object.keys(TARGETS).join(", ")}.`,
    );
  }
  return [...new Set(names.flatMap((name) => TARGETS[name]))];
}

/** The functions that obtain the programs which these targets need. */
export const programsOf = (names) => [
  ...new Set(stepsOf(names).flatMap(({ tree }) => (tree ? programsOfTree(tree) : []))),
];

/** The steps of each tree, in order. Those that compile nothing package the WebAssembly modules. */
function byTree(steps) {
  const treeOf = ({ tree }) => tree ?? WASM;
  return [...new Set(steps.map(treeOf))].map((tree) => steps.filter((step) => treeOf(step) === tree));
}

/** Builds the named targets, after installing what they need. It works in a fresh clone. */
export async function installAndBuild(names = ["dist", "playground"]) {
  await obtainAll(programsOf(names));
  const buildTree = async (steps) => {
    for (const { run } of steps) await run();
  };
  // A tree's longest file, or its link, would leave cores idle, so two trees are built at a time.
  await withLock(join(root, "build", "outputs"), () => inParallel(byTree(stepsOf(names)), buildTree, 2));
}
