// Runs wasm/CMakeLists.txt. Each toolchain, with its options, has a build tree of its own in build/cmake/.
import { rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { readIfPresent, writeIfChanged } from "../lib/files.mjs";
import { withLock } from "../lib/lock.mjs";
import { cacheDirectory, root } from "../lib/paths.mjs";
import { run, which } from "../lib/process.mjs";
import { ScriptError, step } from "../lib/report.mjs";
import { buildTools } from "../toolchain/cmake.mjs";
import { librarySources } from "../toolchain/sources.mjs";

/** With these, the clones of one user share their object files wherever ccache is installed. */
const CCACHE_SETTINGS = {
  CCACHE_DIR: join(cacheDirectory(), "ccache"),
  CCACHE_BASEDIR: root,
  CCACHE_NOHASHDIR: "1",
  CCACHE_DEPEND: "1",
};

export const folderOf = (tree) => join(root, "build", "cmake", tree.name);

/** The functions that obtain what building in this tree needs. */
export const programsOfTree = (tree) => [tree.compiler, buildTools, librarySources];

/** Makes the tree unless it already has these settings, and gives `work` a function that runs CMake. */
async function withTree(tree, work) {
  const { cmake, ninja } = await buildTools();
  const compiler = await tree.compiler();
  const launcher = which("ccache") ?? "";
  const variables = {
    CMAKE_MAKE_PROGRAM: ninja,
    CMAKE_C_COMPILER_LAUNCHER: launcher,
    CMAKE_CXX_COMPILER_LAUNCHER: launcher,
    ITLS_LIBRARY_SOURCES: await librarySources(),
    ITLS_WERROR: "ON",
    CMAKE_RUNTIME_OUTPUT_DIRECTORY: join(root, tree.programs ?? join("build", "cmake", tree.name)),
    ...compiler.variables,
    ...tree.variables,
  };
  const folder = folderOf(tree);
  const definitions = Object.entries(variables).map(([name, value]) => `-D${name}=${value}`);
  const settings = ["-S", join(root, "wasm"), "-B", folder, "-G", "Ninja", ...definitions];
  const runCmake = (args) => run(cmake, args, { env: { ...CCACHE_SETTINGS, ...compiler.env } });
  return withLock(folder, async () => {
    // CMake's cache would keep an earlier compiler, and any variable that is no longer given.
    const stamp = join(folder, "settings.txt");
    if (readIfPresent(stamp) !== settings.join("\n")) {
      rmSync(folder, { recursive: true, force: true });
      await step(`configuring build/cmake/${tree.name}`, () => runCmake(settings));
      await writeIfChanged(stamp, settings.join("\n"));
    }
    return work(runCmake);
  });
}

/** Builds CMake's targets in one of the trees of trees.mjs. A failure reports every file that does not compile. */
export function build(tree, ...targets) {
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? availableParallelism();
  const args = ["--build", folderOf(tree), `--parallel=${jobs}`, "--target", ...targets, "--", "-k", "0"];
  return withTree(tree, (cmake) =>
    step(`building ${targets.join(", ")} (${tree.name})`, () => cmake(args)).catch((error) => {
      throw new ScriptError(error.message.replace(/^\[\d+\/\d+\] .*\n/gm, ""));
    }),
  );
}
