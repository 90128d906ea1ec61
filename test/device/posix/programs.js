// The POSIX programs, which `npm run build -- device c-tests` builds.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "../../../scripts/lib/paths.mjs";
import { compactCredential } from "../../../ts/keys/compact.js";
import { scratchFolder } from "../../scripts/scratch.js";
import { sensorKey } from "../../support/fixtures.js";

/** A service's or a gateway's URL of this scheme. */
export const urlOf = ({ urls }, scheme = "tcp") => urls.find((url) => url.startsWith(`${scheme}:`));

/** Resolves to { status, stdout, stderr }, and has the `child`. */
export function start(program, args, options = {}) {
  let child;
  const done = new Promise((resolve, reject) => {
    child = execFile(program, args, options, (error, stdout, stderr) =>
      typeof error?.code === "string" ? reject(error) : resolve({ status: child.exitCode, stdout, stderr }),
    );
  });
  onTestFinished(() => child.kill());
  return Object.assign(done, { child });
}

export const sensor = (...args) => start(join(root, "build/device/itls-sensor"), args);

/** Writes a file in a folder of its own, and returns its path. */
export function saved(content, name = "credential") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

/**
 * Runs script.c under the sanitizers, and resolves to the lines that it printed. A function among the steps is
 * awaited at that point.
 */
export async function script(url, steps, credential = sensorKey) {
  const actions = steps.filter((step) => typeof step === "function");
  const words = steps.flatMap((step) => (typeof step === "function" ? "wait" : step.split(" ")));
  const running = start(join(root, "build/device-script"), [
    saved(compactCredential(credential)),
    url,
    ...words,
  ]);
  running.child.stdout.on("data", async (text) => {
    if (text.endsWith("waiting\n")) {
      await actions.shift()();
      running.child.stdin.write("\n");
    }
  });
  const { status, stdout, stderr } = await running;
  if (status !== 0) throw new Error(`The script crashed or leaked.\n${stdout}${stderr}`);
  return stdout.split("\n").filter((line) => line !== "" && line !== "waiting");
}
