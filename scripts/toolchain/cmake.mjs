import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

/** wasm/CMakeLists.txt needs CMake 3.21. */
function isRecent(cmake) {
  const [, major, minor] = /(\d+)\.(\d+)/.exec(spawnSync(cmake, ["--version"]).stdout) ?? [];
  return 100 * Number(major) + Number(minor) >= 321;
}

function findInstalled() {
  const [cmake, ninja] = [which("cmake"), which("ninja", "ninja-build")];
  return cmake && ninja && isRecent(cmake) && { cmake, ninja };
}

/** Resolves to the paths { cmake, ninja }. */
export function buildTools() {
  return obtain(TOOLS.buildTools, {
    find: findInstalled,
    fromConda: (prefix) => ({ cmake: join(prefix, "bin/cmake"), ninja: join(prefix, "bin/ninja") }),
  });
}

export function pkgConfig() {
  return obtain(TOOLS.pkgConfig, {
    find: () => which("pkg-config"),
    fromConda: (prefix) => join(prefix, "bin/pkg-config"),
  });
}
