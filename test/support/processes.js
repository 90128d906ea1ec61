// Programs that a test runs, with their output gathered.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { onTestFinished } from "vitest";

/** For `expect.poll`: long enough for a loaded machine. */
export const PATIENT = { timeout: 25_000, interval: 25 };

/** The caller must `stop` it. `options` are those of `spawn`; if it is `detached`, its whole group is stopped. */
export function spawnProcess(program, args, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  const output = { stdout: "", stderr: "" };
  const news = new EventEmitter();
  let isOver = false;
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      news.emit("output");
    });
  }
  const exited = once(child, "close").then(([code, signal]) => {
    isOver = true;
    return { status: code ?? signal, ...output };
  });
  return {
    child,
    output,
    exited,
    /** Resolves to the match, once the program has printed it. Rejects if it ends first. */
    async printed(pattern, name = "stdout") {
      while (!pattern.test(output[name])) {
        const end = await Promise.race([once(news, "output").then(() => undefined), exited]);
        if (end !== undefined) {
          throw new Error(`${[program, ...args].join(" ")} ended before ${pattern}: ${JSON.stringify(end)}`);
        }
      }
      return pattern.exec(output[name]);
    },
    stop(signal = "SIGKILL") {
      if (!options.detached) child.kill(signal);
      else if (!isOver) process.kill(-child.pid, signal);
      return exited;
    },
  };
}

/** One that lasts no longer than the test. */
export function startProcess(program, args, options) {
  const started = spawnProcess(program, args, options);
  onTestFinished(() => started.stop());
  return started;
}
