// A compiler is { name, cc, ar, env, version }. `version` goes into every cache key.
import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { writeIfChanged } from "../lib/files.mjs";
import { isProgram, run, which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

async function withVersion(compiler) {
  const banner = await run(compiler.cc, ["--version"], { env: compiler.env });
  return { ...compiler, version: [banner, process.platform, process.arch, compiler.env.EMCC_CFLAGS] };
}

function findEmscripten() {
  const cc = which("emcc");
  if (!cc) return undefined;
  const ar = [cc, realpathSync(cc)].map((path) => join(dirname(path), "emar")).find(isProgram);
  return ar && { cc, ar, env: {} };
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
  return { cc: join(bin, "emcc"), ar: join(bin, "emar"), env };
}

export async function emscripten() {
  const found = await obtain(TOOLS.emscripten, { find: findEmscripten, fromConda: emscriptenFromConda });
  return withVersion({ name: "wasm", ...found });
}

function findNative() {
  const cc = process.env.CC ? which(process.env.CC) : which("cc", "gcc", "clang");
  const ar = which("ar");
  // `cc` compiles mcl's C++ too, but only where the C++ front end is installed.
  return cc && ar && which("c++", "g++", "clang++") && { cc, ar, env: {} };
}

export async function nativeCompiler() {
  return withVersion({ name: "native", ...(await obtain(TOOLS.nativeCompiler, { find: findNative })) });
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
  const { ar } = await nativeCompiler();
  const cc = await obtain(TOOLS.fuzzingCompiler, {
    find: findFuzzingClang,
    fromConda: (prefix) => join(prefix, "bin/clang-21"),
  });
  return withVersion({ name: "native", cc, ar, env: {} });
}
