import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { aptInstall } from "../../scripts/toolchain/apt.mjs";
import { obtainAll } from "../../scripts/toolchain/missing.mjs";
import { obtain } from "../../scripts/toolchain/obtain.mjs";
import { TOOLS } from "../../scripts/toolchain/routes.mjs";
import { scratchFolder } from "./scratch.js";

// The fourth argument of `create` is the prefix.
const MICROMAMBA = '#!/bin/sh\necho "$*" >> "$0.log"\n/bin/mkdir -p "$4"\n';

/** Makes `programs` the only ones on PATH, with an empty cache. */
function machineWith(programs) {
  const bin = scratchFolder(programs, 0o755);
  const env = {
    PATH: bin,
    ITLS_CACHE: scratchFolder(),
    MAMBA_EXE: "",
    CONDA_EXE: "",
    ITLS_MISSING_TOOLS: "",
  };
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

test.runIf(process.platform === "linux")(
  "with no route left, one error names every tool, and one line installs them",
  async () => {
    machineWith({ dnf: "" });
    const programs = [TOOLS.go, TOOLS.tshark, TOOLS.emscripten].map(
      (tool) => () => obtain(tool, notInstalled),
    );
    const { message } = await obtainAll(programs).catch((error) => error);
    expect(message).toMatch(
      /- Go .*- tshark.*- Emscripten.*dnf install golang wireshark-cli\n.*micromamba.*- Emscripten/s,
    );
  },
);

test("requests share one call of apt, and an unknown package fails only its own", async () => {
  const bin = machineWith({
    "apt-get": '#!/bin/sh\nshift 2\necho "$*" >> "$0.log"\ncase "$*" in *unknown*) exit 100;; esac\n',
  });
  const install = async (...requests) =>
    (await Promise.allSettled(requests.map(aptInstall))).map(({ status }) => status);
  expect(await install(["a"], ["b", "c"])).toEqual(["fulfilled", "fulfilled"]);
  expect(readFileSync(join(bin, "apt-get.log"), "utf8")).toBe(
    "update\nsatisfy --yes --no-install-recommends a b c\n",
  );
  expect(await install(["a"], ["unknown"])).toEqual(["fulfilled", "rejected"]);
});
