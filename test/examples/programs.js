// Runs the examples as a user does: each in a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { scratchFolder } from "../scripts/scratch.js";

/** For `expect.poll`: long enough for a loaded machine. */
export const PATIENT = { timeout: 25_000, interval: 25 };

/** Starts a script of this repository. The caller must `stop` it. */
export function spawnProgram(script, ...args) {
  const child = spawn(process.execPath, [join(root, script), ...args], { stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const exited = once(child, "close").then(([code, signal]) => ({ status: code ?? signal, ...output }));
  return {
    output,
    exited,
    /** Resolves to the match, once the program has printed it. */
    async printed(pattern) {
      while (!pattern.test(output.stdout)) {
        const end = await Promise.race([once(child.stdout, "data").then(() => undefined), exited]);
        if (end !== undefined) throw new Error(`${script} ended before ${pattern}: ${JSON.stringify(end)}`);
      }
      return pattern.exec(output.stdout);
    },
    stop(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
  };
}

/** A program that lasts no longer than the test. */
export function startProgram(script, ...args) {
  const program = spawnProgram(script, ...args);
  onTestFinished(() => program.stop());
  return program;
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
