#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { runProgram } from "./program.js";

// A reader that has had enough, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") {
    process.stderr.write(`error: cannot write the output: ${error.message}\n`);
  }
  process.exit(error.code === "EPIPE" ? 0 : 1);
});
process.stderr.on("error", () => {});

// This runs as dist/cli.js.
const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
process.exitCode = await runProgram(process.argv.slice(2), version, process);
