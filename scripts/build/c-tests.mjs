// The core's test program is built twice: natively under sanitizers, and as WebAssembly with the very library
// objects that ship, where words are 32 bits wide and other code paths run. The certificate module's is native.
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { emscripten, nativeCompiler } from "../toolchain/compilers.mjs";
import { librarySources } from "../toolchain/sources.mjs";
import { link } from "./compile.mjs";
import { AWS_LC_X509_NATIVE, compileWithLibraries } from "./libraries.mjs";
import { CERTIFICATES, CORE, cSources, KERNEL, ownUnits } from "./modules.mjs";
import { WASM_LINK_FLAGS, wasmFlagsFor } from "./wasm.mjs";

const SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

const CORE_TESTS = {
  files: () => [...CORE.sources(), ...cSources("test/native")],
  libraries: CORE.libraries,
};

const CERTIFICATE_TESTS = {
  files: () => [...CERTIFICATES.sources(), ...cSources("wasm/certificates/test")],
  libraries: [AWS_LC_X509_NATIVE],
};

async function buildProgram(compiler, { files, libraries }, name, flagsFor, linkFlags) {
  const sources = await librarySources();
  const units = ownUnits(files(), sources, (file) => ["-DITLS_TEST_SEAM", ...flagsFor(file)]);
  const inputs = await compileWithLibraries(compiler, sources, libraries, units);
  await link(compiler, join(root, "build", name), inputs, linkFlags);
}

async function buildSanitized(program, name) {
  // AWS-LC's main file refers to much that is not compiled, from functions that nothing here calls.
  const dropUnused = process.platform === "darwin" ? "-Wl,-dead_strip" : "-Wl,--gc-sections";
  // Most of the tests' time is the kernel's, and its arrays become registers only at -O2.
  const flagsFor = (file) => [
    KERNEL.test(file) ? "-O2" : "-O1",
    "-g",
    "-fno-omit-frame-pointer",
    ...SANITIZERS,
  ];
  await buildProgram(await nativeCompiler(), program, name, flagsFor, [...SANITIZERS, dropUnused]);
}

export function buildNativeTests() {
  return buildSanitized(CORE_TESTS, "c-tests-native");
}

export function buildCertificateTests() {
  return buildSanitized(CERTIFICATE_TESTS, "c-tests-certificates");
}

export async function buildWasmTests() {
  await buildProgram(await emscripten(), CORE_TESTS, "c-tests-wasm.cjs", wasmFlagsFor, [
    ...WASM_LINK_FLAGS,
    // At -O1 the link skips wasm-opt, which is most of its time, and the objects are optimised already.
    "-O1",
    "--profiling-funcs",
    "-sASSERTIONS=0",
    "-sENVIRONMENT=node",
    // Emscripten's emulated terminal takes stdin for text, and a pipe that is empty for a moment for its end.
    "-sNODERAWFS=1",
    "-sEXIT_RUNTIME=1",
    "-sSINGLE_FILE=1",
  ]);
}
