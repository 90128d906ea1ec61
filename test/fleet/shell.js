// The built command, as an operator's shell runs it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { scratchFolder } from "../scripts/scratch.js";

export const PATIENT = { timeout: 30_000, interval: 100 };

export function openShell() {
  const folder = scratchFolder();
  mkdirSync(join(folder, "bin"));
  symlinkSync(join(root, "dist/cli.js"), join(folder, "bin/itls"));
  const env = { PATH: [join(folder, "bin"), dirname(process.execPath), process.env.PATH].join(delimiter) };

  function launch(line) {
    const child = spawn("bash", ["--norc", "-o", "pipefail", "-c", line], {
      cwd: folder,
      env,
      detached: true,
    });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    const exited = once(child, "close").then(([code, signal]) => ({ status: code ?? signal, ...output }));
    let isOver = false;
    exited.then(() => {
      isOver = true;
    });
    onTestFinished(async () => {
      // Its process group, which has its workers too.
      if (!isOver) process.kill(-child.pid, "SIGKILL");
      await exited;
    });
    return { child, output, exited };
  }

  return {
    folder,
    env,
    launch,
    run: (line) => launch(line).exited,
    /** Resolves once it has printed its first line. */
    async start(line) {
      const daemon = launch(`exec ${line}`);
      const end = await Promise.race([
        once(daemon.child.stdout, "data").then(() => undefined),
        daemon.exited,
      ]);
      if (end !== undefined) throw new Error(`${line} ended: ${end.stderr}`);
      return Object.assign(daemon, line.includes("--json") && JSON.parse(daemon.output.stdout));
    },
  };
}
