// Runs the examples as a user does: each in a process of its own.
import { join } from "node:path";
import { expect } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { spawnProcess, startProcess } from "../support/processes.js";

/** Starts a script of this repository. The caller must `stop` it. */
export function spawnProgram(script, ...args) {
  return spawnProcess(process.execPath, [join(root, script), ...args]);
}

/** A program that lasts no longer than the test. */
export function startProgram(script, ...args) {
  return startProcess(process.execPath, [join(root, script), ...args]);
}

/** Resolves only if the program exits by itself. */
export function runProgram(script, ...args) {
  return startProgram(script, ...args).exited;
}

/** The credential files of a new authority. */
export async function setUpKeys() {
  const folder = join(scratchFolder(), "keys");
  expect(await runProgram("examples/sensor/setup.js", folder)).toMatchObject({ status: 0, stderr: "" });
  const [authority, gateway, sensor] = ["authority", "gateway", "sensor-17"].map((name) =>
    join(folder, `${name}.json`),
  );
  return { folder, authority, gateway, sensor };
}

export const DEMO_ADDRESS = /http:\/\/127\.0\.0\.1:\d+\//;

/** Other tests are using dist/, so the demo must not rebuild it. */
export async function startDemo(...args) {
  const program = startProgram("scripts/demo.mjs", "--no-build", ...args);
  const [url] = await program.printed(DEMO_ADDRESS);
  return { ...program, url, port: new URL(url).port };
}
