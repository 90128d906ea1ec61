import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { obtain } from "../../scripts/toolchain/obtain.mjs";
import { TOOLS } from "../../scripts/toolchain/routes.mjs";
import { scratchFolder } from "./scratch.js";

// The fourth argument of `create` is the prefix.
const MICROMAMBA = '#!/bin/sh\necho "$*" >> "$0.log"\n/bin/mkdir -p "$4"\n';

/** Makes `programs` the only ones on PATH, with an empty cache. */
function machineWith(programs) {
  const bin = scratchFolder(programs, 0o755);
  const env = { PATH: bin, ITLS_CACHE: scratchFolder(), MAMBA_EXE: "", CONDA_EXE: "" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  return bin;
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const notInstalled = { find: () => undefined, fromConda: (...prefixes) => prefixes };

test("each pinned environment is created once, and then serves without conda", async () => {
  const bin = machineWith({ micromamba: MICROMAMBA });
  const [first, second] = await Promise.all([1, 2].map(() => obtain(TOOLS.emscripten, notInstalled)));
  expect(second).toEqual(first);
  expect(readFileSync(join(bin, "micromamba.log"), "utf8").trim().split("\n")).toEqual([
    expect.stringMatching(/--override-channels --channel conda-forge emscripten=4\.0\.9$/),
    expect.stringMatching(/binaryen=121$/),
  ]);
  rmSync(join(bin, "micromamba"));
  expect(await obtain(TOOLS.emscripten, notInstalled)).toEqual(first);
});

test("when conda fails, the next route is taken", async () => {
  machineWith({ micromamba: "#!/bin/sh\nexit 1\n" });
  expect(await obtain(TOOLS.clangTools, { ...notInstalled, find: () => "installed" })).toBe("installed");
});

test("with no route left, the error says what to do", async () => {
  machineWith({});
  await expect(obtain(TOOLS.emscripten, notInstalled)).rejects.toThrow(/Emscripten is missing.*install/s);
});
