// A compiler is { variables, env }: what tells CMake to use it, and the environment in which it runs.
import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { writeIfChanged } from "../lib/files.mjs";
import { isProgram, run, which } from "../lib/process.mjs";
import { obtainAll } from "./missing.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

function findEmscripten() {
  const cc = which("emcc");
  if (!cc) return undefined;
  const config = [cc, realpathSync(cc)].map((path) => join(dirname(path), "em-config")).find(isProgram);
  return config && { config, env: {} };
}

async function emscriptenFromConda(prefix, binaryen) {
  const bin = join(prefix, "bin");
  // A configuration of our own keeps out one that an emsdk left in the user's home.
  const config = join(prefix, "itls.emscripten");
  const settings = { LLVM_ROOT: bin, BINARYEN_ROOT: binaryen, NODE_JS: join(bin, "node") };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
  await writeIfChanged(config, lines.join(""));
  // Only the compiler gets this PATH, which has the Python it needs, and a Node that is not the user's.
  const env = { EM_CONFIG: config, PATH: `${bin}${delimiter}${process.env.PATH}` };
  return { config: join(bin, "em-config"), env };
}

/** It also has `home`, the folder of Emscripten's own files. */
export async function emscripten() {
  const { config, env } = await obtain(TOOLS.emscripten, {
    find: findEmscripten,
    fromConda: emscriptenFromConda,
  });
  const home = (await run(config, ["EMSCRIPTEN_ROOT"], { env })).trim();
  return {
    home,
    env,
    variables: { CMAKE_TOOLCHAIN_FILE: join(home, "cmake/Modules/Platform/Emscripten.cmake") },
  };
}

// The C compiler's driver compiles mcl's C++ too, so that both come from one toolchain.
const forBothLanguages = (cc) => ({ variables: { CMAKE_C_COMPILER: cc, CMAKE_CXX_COMPILER: cc } });

function findNative() {
  const cc = process.env.CC ? which(process.env.CC) : which("cc", "gcc", "clang");
  return which("ar") && which("c++", "g++", "clang++") && cc;
}

export async function nativeCompiler() {
  return forBothLanguages(await obtain(TOOLS.nativeCompiler, { find: findNative }));
}

/** Apple's clang has no libFuzzer, and Debian's has it in another package. */
function linksFuzzers(cc) {
  const input = "int LLVMFuzzerTestOneInput(void) { return 0; }";
  const args = ["-fsanitize=fuzzer,address", "-x", "c", "-", "-o", "/dev/null"];
  return spawnSync(cc, args, { input }).status === 0;
}

function findFuzzingClang() {
  const places = ["clang", "/opt/homebrew/opt/llvm/bin/clang", "/usr/local/opt/llvm/bin/clang"];
  return places.map((place) => which(place)).find((cc) => cc && linksFuzzers(cc));
}

/** It links with the C and C++ libraries that the native compiler brings. */
export async function fuzzingCompiler() {
  const clang = () =>
    obtain(TOOLS.fuzzingCompiler, {
      find: findFuzzingClang,
      fromConda: (prefix) => join(prefix, "bin/clang-21"),
    });
  const [, cc] = await obtainAll([nativeCompiler, clang]);
  return forBothLanguages(cc);
}
