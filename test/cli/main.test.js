// The built command, as a process.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { CONTENDER_IDS } from "../../ts/lab/index.js";
import { startProcess } from "../support/processes.js";

const { bin, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const program = join(root, bin.itls);
const itls = (...args) => spawnSync(program, args, { encoding: "utf8" });

test("prints the package's version, and help with examples", () => {
  expect(itls("--version")).toMatchObject({ status: 0, stdout: `${version}\n` });
  expect(itls("simulate", "--help")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Examples:"),
  });
});

test("ends with status 2 without a command that it knows", () => {
  expect(itls()).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("Usage:") });
  expect(itls("simulat")).toMatchObject({ status: 2, stderr: expect.stringContaining("Did you mean") });
});

test("races every contender by default", () => {
  const { status, stdout } = itls("simulate", "--cpu", "none", "--seeds", "2", "--json");
  expect(status).toBe(0);
  expect(JSON.parse(stdout).results.map(({ contender }) => contender)).toEqual(CONTENDER_IDS);
});

test("ends quietly when its reader has gone", async () => {
  const { child, exited } = startProcess(program, ["simulate", "--contender", "tls-psk", "--cpu", "none"]);
  child.stdout.destroy();
  const { status, stderr } = await exited;
  expect(status).toBe(0);
  expect(stderr).not.toMatch(/error|EPIPE/i);
});
