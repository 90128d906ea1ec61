// The built command, as an operator's shell runs it.
import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { root } from "../../scripts/lib/paths.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { startProcess } from "../support/processes.js";

export const PATIENT = { timeout: 30_000, interval: 100 };

export function openShell() {
  const folder = scratchFolder();
  mkdirSync(join(folder, "bin"));
  symlinkSync(join(root, "dist/cli.js"), join(folder, "bin/itls"));
  const env = { PATH: [join(folder, "bin"), dirname(process.execPath), process.env.PATH].join(delimiter) };

  // In a group of its own, so that its workers end with it.
  const launch = (line) =>
    startProcess("bash", ["--norc", "-o", "pipefail", "-c", line], {
      cwd: folder,
      env,
      detached: true,
      stdio: "pipe",
    });

  return {
    folder,
    env,
    launch,
    run: (line) => launch(line).exited,
    /** Resolves once it has printed its first line. */
    async start(line) {
      const daemon = launch(`exec ${line}`);
      await daemon.printed(/\n/);
      return Object.assign(daemon, line.includes("--json") && JSON.parse(daemon.output.stdout));
    },
  };
}
