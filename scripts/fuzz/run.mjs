import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { folderOf } from "../build/cmake.mjs";
import { FUZZING } from "../build/trees.mjs";
import { root } from "../lib/paths.mjs";
import { ScriptError } from "../lib/report.mjs";

export const TARGETS = ["client", "server", "datagrams", "link", "stored", "onepass"];

const LIMITS = ["-max_len=40000", "-timeout=60", "-malloc_limit_mb=64"];
const PROGRESS = /^(#\d+\t|INFO: |stat::|\tNEW_FUNC).*\n/gm;

export const fuzzerOf = (tree = FUZZING) => join(folderOf(tree), "fuzzer");

/** Returns the log. With files among `args`, libFuzzer only runs each once. */
export function runFuzzer(target, args, { tree, env = {} } = {}) {
  const { status, stdout, stderr, error } = spawnSync(fuzzerOf(tree), args, {
    cwd: root,
    // binutils' symbolizer is there wherever a linker is.
    env: { ASAN_OPTIONS: "allow_addr2line=1", ...process.env, ITLS_FUZZ_TARGET: target, ...env },
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (error) throw new ScriptError(`cannot run ${fuzzerOf(tree)}: ${error.message}`);
  if (status !== 0) {
    throw new ScriptError(`the target ${target} failed\n${stdout}${stderr.replace(PROGRESS, "")}`);
  }
  return `${stderr}${stdout}`;
}

export const inputFolders = (target, folder) => ["corpus", "seeds"].map((name) => join(folder, target, name));

/**
 * Fuzzes from fresh seeds and the corpus in `folder`, where an input that fails is left too. `outcomes` counts
 * the faults that the core returned by name, and under ACCEPTED the handshakes or packets that it accepted.
 */
export function fuzz(target, folder, flags) {
  const [corpus, seeds] = inputFolders(target, folder);
  for (const path of [corpus, seeds]) mkdirSync(path, { recursive: true });
  const reports = ["-print_final_stats=1", `-artifact_prefix=${join(folder, target)}/`];
  const log = runFuzzer(target, [...LIMITS, ...reports, ...flags, corpus, seeds], {
    env: { ITLS_FUZZ_SEEDS: seeds },
  });
  const outcomes = [...log.matchAll(/^outcome (\w+) (\d+)$/gm)].map(([, name, count]) => [name, +count]);
  return {
    runs: Number(/number_of_executed_units: (\d+)/.exec(log)[1]),
    outcomes: Object.fromEntries(outcomes),
  };
}
