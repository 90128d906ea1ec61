// An operator at a terminal, in a folder with an authority.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect } from "vitest";
import { runProgram } from "../../ts/cli/program.js";
import { scratchFolder } from "../scripts/scratch.js";

/** `typed` is what is typed at a terminal, and `input` what comes through a pipe. */
export async function itls(args, { env = {}, typed, input } = {}) {
  const output = { stdout: "", stderr: "" };
  const stream = (name) => ({ write: (text) => Object.assign(output, { [name]: output[name] + text }) });
  const stdin = Object.assign(new PassThrough(), { isTTY: typed !== undefined });
  if (typed !== undefined) stdin.write(typed);
  if (input !== undefined) stdin.end(input);
  const status = await runProgram(args, "1.2.3", {
    stdin,
    stdout: stream("stdout"),
    stderr: stream("stderr"),
    env,
  });
  return { status, ...output };
}

export async function itlsJson(args, options) {
  const { status, stdout, stderr } = await itls([...args, "--json"], options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

export const failure = (status, message) => ({ status, stdout: "", stderr: expect.stringMatching(message) });

export async function plant({ files, create = ["--unencrypted"], env } = {}) {
  const folder = scratchFolder(files);
  const at = (...path) => join(folder, ...path);
  const file = at("authority.json");
  const made = await itlsJson(
    ["authority", "create", "--domain", "plant.example", "--out", file, ...create],
    { env },
  );
  return {
    at,
    file,
    made,
    /** The arguments of a command on this authority. */
    on: (command, ...args) => [...command.split(" "), "--authority", file, ...args],
    issue: (...args) => ["issue", "--authority", file, "--out", at("keys"), ...args],
    keys: () => (existsSync(at("keys")) ? readdirSync(at("keys")).sort() : undefined),
    /** The entries after the one that started it. */
    log: () =>
      readFileSync(made.log, "utf8")
        .split("\n")
        .slice(1, -1)
        .map((line) => JSON.parse(line)),
  };
}
