import { join } from "node:path";
import { withLock } from "../lib/lock.mjs";
import { root } from "../lib/paths.mjs";
import { ScriptError } from "../lib/report.mjs";
import { build } from "./cmake.mjs";
import { buildDist } from "./dist.mjs";
import { buildPlayground } from "./playground.mjs";
import { AARCH64, CORTEX_M4, FUZZING, NATIVE, SANITIZED, THREADED, WASM } from "./trees.mjs";
import { buildWasm } from "./wasm.mjs";

const buildLibrary = () => build(NATIVE, "all");

const TARGETS = {
  wasm: [buildWasm],
  dist: [buildWasm, buildDist],
  playground: [buildWasm, buildPlayground],
  probe: [() => build(WASM, "itls-probe")],
  "c-tests": [
    () => build(SANITIZED, "c-tests", "c-tests-certificates", "device-script"),
    () => build(WASM, "c-tests"),
  ],
  "c-vectors": [
    () => build(NATIVE, "c-vectors", "c-vectors-least"),
    () => build(WASM, "c-vectors"),
    () => build(THREADED, "c-threads"),
  ],
  "c-tests-native": [() => build(SANITIZED, "c-tests")],
  "c-tests-wasm": [() => build(WASM, "c-tests")],
  "c-tests-certificates": [() => build(SANITIZED, "c-tests-certificates")],
  "device-script": [() => build(SANITIZED, "device-script")],
  "c-tests-aarch64": [() => build(AARCH64, "c-tests", "c-vectors")],
  library: [buildLibrary],
  device: [buildLibrary, () => build(CORTEX_M4, "all")],
  fuzzer: [() => build(FUZZING, "fuzzer")],
};

/** Builds the named targets in order, installing what each needs. It works in a fresh clone. */
export async function installAndBuild(names = ["dist", "playground"]) {
  const unknown = names.find((name) => !Object.hasOwn(TARGETS, name));
  if (unknown !== undefined) {
    throw new ScriptError(
      `there is no target "${unknown}". Choose from: ${Object.keys(TARGETS).join(", ")}.`,
    );
  }
  await withLock(join(root, "build", "outputs"), async () => {
    for (const action of new Set(names.flatMap((name) => TARGETS[name]))) await action();
  });
}
