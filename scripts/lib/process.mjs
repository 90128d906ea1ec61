import { spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, delimiter, resolve } from "node:path";
import { root } from "./paths.mjs";
import { ScriptError } from "./report.mjs";

export function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The full path of the first of `names` that is on PATH or is itself a path, or undefined. */
export function which(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const candidates = (name) => (name.includes("/") ? ["."] : folders).map((folder) => resolve(folder, name));
  return names.flatMap(candidates).find(isProgram);
}

/**
 * Runs a program without a shell and resolves to its stdout. Its output appears only if it fails, so that
 * parallel jobs do not interleave, unless `stdio` hands it the terminal.
 */
export function run(program, args, { cwd = root, env = {}, stdio = ["ignore", "pipe", "pipe"] } = {}) {
  return new Promise((succeed, fail) => {
    const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name]?.setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    child.on("error", (error) => fail(new ScriptError(`cannot start ${program}: ${error.message}`)));
    child.on("close", (status, signal) => {
      if (status === 0) return succeed(output.stdout);
      const headline = `${basename(program)} failed (${signal ?? `status ${status}`})`;
      fail(new ScriptError(`${headline}\n${output.stdout}${output.stderr}`.trimEnd()));
    });
  });
}

/** For `run`: shows an installer's own progress, on stderr. */
export const VISIBLE = ["ignore", 2, 2];

/** Maps `items` with `width` jobs at a time. Every job runs, so that one pass reports every failure. */
export async function inParallel(items, job, width = availableParallelism()) {
  const results = [];
  const failures = [];
  const queue = items.entries();
  const worker = async () => {
    for (const [index, item] of queue) {
      try {
        results[index] = await job(item);
      } catch (error) {
        failures.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: width }, worker));
  if (failures.length === 0) return results;
  const unexpected = failures.find((error) => !(error instanceof ScriptError));
  throw unexpected ?? new ScriptError(failures.map((error) => error.message).join("\n\n"));
}
