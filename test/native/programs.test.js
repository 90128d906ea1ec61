// Runs the C tests, which `npm test` builds. Each *_test.c file is one test here.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { aarch64Emulator } from "../../scripts/toolchain/arm.mjs";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const PROGRAMS = [
  ["native, under ASan and UBSan", [pathOf("../../build/c-tests-native")]],
  ["WebAssembly", [process.execPath, pathOf("../../build/c-tests-wasm.cjs")]],
];
if (process.platform === "linux") {
  PROGRAMS.push([
    "aarch64, under QEMU",
    ["qemu-aarch64", pathOf("../../build/c-tests-aarch64")],
    aarch64Emulator,
  ]);
}

const GROUPS = readdirSync(pathOf(".")).filter((name) => name.endsWith("_test.c"));

// The RFCs' vectors are not part of the repository.
const RFC_FOLDER = "../shared/vectors";
const RFC_FILES = {
  "rfc8448_replay_test.c": ["rfc8448.json"],
  "rfc8448_test.c": ["rfc8448.json"],
  "rfc9380_test.c": ["rfc9380-g1.json", "rfc9380-g2.json"],
};

const TIMEOUT_MS = 300_000;

/** The form that harness/vectors.h reads. */
function flatten(path, value) {
  if (typeof value !== "object") return `${path}\t${value}\n`;
  const members = Object.entries(Array.isArray(value) ? { ...value, length: value.length } : value);
  return members.map(([key, member]) => flatten(`${path}.${key}`, member)).join("");
}

function flattenFile(file) {
  return flatten(basename(file, ".json"), JSON.parse(readFileSync(file, "utf8")));
}

function run([program, ...args], input, signal) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { signal }, (error, stdout) => {
      if (error) reject(new Error(`${stdout}${error.message}`));
      else resolve(stdout.trim().split("\n"));
    });
    // A program that dies before it has read everything is reported by its exit.
    child.stdin.on("error", () => {}).end(input);
  });
}

describe.each(PROGRAMS)("%s", (_name, command, obtainEmulator) => {
  let listed;

  beforeAll(async () => {
    await obtainEmulator?.();
    expect(existsSync(command.at(-1)), "run `npm test -- test/native`, which builds it").toBe(true);
    listed = (await run(command, "")).map((line) => line.split(" "));
  });

  test.for(GROUPS)("%s", { timeout: TIMEOUT_MS }, async (group, { signal, skip }) => {
    const rfcFiles = (RFC_FILES[group] ?? []).map((name) => pathOf(`../../${RFC_FOLDER}/${name}`));
    skip(!rfcFiles.every(existsSync), `its vectors are not in ${RFC_FOLDER}`);
    const expected = listed.filter(([file]) => file === group).map(([, name]) => `ok ${name}`);
    expect(expected, "the program lacks this group; build it again").not.toEqual([]);

    const vectors = [pathOf("../vectors/itls.json"), pathOf("../vectors/itls-hidden.json"), ...rfcFiles]
      .map(flattenFile)
      .join("");
    expect(await run([...command, group], vectors, signal)).toEqual(expected);
  });
});
