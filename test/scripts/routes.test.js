import { describe, expect, test } from "vitest";
import { cacheDirectory } from "../../scripts/lib/paths.mjs";
import { installLine, isPackaged, routesFor, TOOLS } from "../../scripts/toolchain/routes.mjs";

const everything = {
  installed: true,
  conda: true,
  packageManager: "apt-get",
  isRoot: true,
  lifecycle: "test",
};

describe("routesFor", () => {
  test.each([
    ["emscripten", {}, ["installed", "conda", "apt"]],
    ["emscripten", { installed: false }, ["conda", "apt"]],
    ["emscripten", { installed: false, conda: false }, ["apt"]],
    ["emscripten", { installed: false, conda: false, isRoot: false }, []],
    ["emscripten", { installed: false, conda: false, packageManager: "dnf" }, []],
    ["emscripten", { installed: false, lifecycle: "prepare" }, ["conda"]],
    ["clangTools", {}, ["conda", "installed", "apt"]],
    ["chromium", { installed: false }, ["apt"]],
    ["openssl", {}, ["installed", "conda", "apt"]],
    ["go", { installed: false }, ["conda", "apt"]],
    ["tshark", { installed: false }, ["apt"]],
  ])("%s with %j", (tool, differences, routes) => {
    expect(routesFor(TOOLS[tool], { ...everything, ...differences })).toEqual(routes);
  });
});

describe("installLine", () => {
  test.each([
    [{ platform: "darwin" }, "brew install emscripten"],
    [{ packageManager: "apt-get" }, "sudo apt-get update && sudo apt-get install emscripten"],
    [{ packageManager: "pacman", isRoot: true }, "pacman -S emscripten"],
  ])("on %j", (machine, line) => {
    expect(installLine([TOOLS.emscripten], { platform: "linux", ...machine })).toBe(line);
  });

  test.each([
    [{ platform: "darwin" }, "xcode-select --install; brew install go; brew install --cask firefox"],
    [
      { packageManager: "apt-get", isRoot: true },
      'apt-get update && apt-get satisfy "firefox-esr | firefox, golang-go, gcc, g++"',
    ],
    [{ packageManager: "dnf" }, "sudo dnf install firefox golang gcc gcc-c++ libasan libubsan"],
  ])("several tools share one line on %j", (machine, line) => {
    expect(
      installLine([TOOLS.firefox, TOOLS.go, TOOLS.nativeCompiler], { platform: "linux", ...machine }),
    ).toBe(line);
  });

  test("all that a system packages fits in one line", () => {
    const linux = ["apt-get", "dnf", "pacman"].map((packageManager) => ({
      platform: "linux",
      packageManager,
    }));
    for (const machine of [...linux, { platform: "darwin" }, { platform: "win32" }]) {
      const tools = Object.values(TOOLS).filter((tool) => isPackaged(tool, machine));
      expect(installLine(tools, machine)).not.toMatch(/undefined|\n/);
    }
  });
});

test.each([
  [{ ITLS_CACHE: "/chosen", XDG_CACHE_HOME: "/xdg" }, "linux", "/chosen"],
  [{ XDG_CACHE_HOME: "/xdg" }, "darwin", "/xdg/itls"],
  [{}, "darwin", "/home/u/Library/Caches/itls"],
  [{}, "linux", "/home/u/.cache/itls"],
])("the cache with %j on %s is %s", (env, platform, path) => {
  expect(cacheDirectory(env, platform, "/home/u")).toBe(path);
});
