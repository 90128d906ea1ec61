// The build trees. `variables` go to CMake, and `programs` is the folder for what the tree links.
import { aarch64Compiler, cortexMCompiler } from "../toolchain/arm.mjs";
import { emscripten, fuzzingCompiler, nativeCompiler } from "../toolchain/compilers.mjs";
import { jansson } from "../toolchain/jansson.mjs";
import { obtainAll } from "../toolchain/missing.mjs";
import { installPackages, NODE_API_HEADERS } from "../toolchain/packages.mjs";

async function nativeCompilerWithJansson() {
  const [{ variables }, prefix] = await obtainAll([nativeCompiler, jansson]);
  return { variables: { ...variables, ITLS_JANSSON_PREFIX: prefix } };
}

export const WASM = {
  name: "wasm",
  compiler: emscripten,
  programs: "build",
  variables: { ITLS_TESTS_NAME: "c-tests-wasm" },
};

export const SANITIZED = {
  name: "sanitized",
  compiler: nativeCompiler,
  programs: "build",
  variables: {
    ITLS_SANITIZE: "address,undefined",
    ITLS_TESTS_NAME: "c-tests-native",
  },
};

export const THREADED = {
  name: "threaded",
  compiler: nativeCompiler,
  programs: "build",
  variables: { ITLS_SANITIZE: "thread" },
};

/** The library as it is installed, and the programs that stand on it. */
export const NATIVE = { name: "native", compiler: nativeCompilerWithJansson, programs: "build/device" };

async function nativeCompilerWithNodeApi() {
  const [{ variables }] = await Promise.all([nativeCompiler(), installPackages()]);
  return { variables: { ...variables, ITLS_NODE_API_HEADERS: NODE_API_HEADERS } };
}

/** The Node addon. On x86-64, all that this tree builds stands on mcl's assembly. */
export const ADDON = { name: "addon", compiler: nativeCompilerWithNodeApi };

export const AARCH64 = {
  name: "aarch64",
  compiler: aarch64Compiler,
  programs: "build",
  // A static program runs under qemu-aarch64 without being told where its C library is.
  variables: { ITLS_TESTS_NAME: "c-tests-aarch64", CMAKE_EXE_LINKER_FLAGS: "-static" },
};

const without = (...parts) => Object.fromEntries(parts.map((part) => [`ITLS_WITH_${part}`, "OFF"]));

/** The sensor's firmware. */
export const CORTEX_M4 = {
  name: "cortex-m4",
  compiler: cortexMCompiler,
  programs: "build/device",
  variables: {
    ...without("SERVER", "DATAGRAMS", "TRACE", "CERTIFICATES", "AES_GCM", "AES_CCM"),
    // test/device/firmware.test.js fails if this is too little.
    ITLS_STACK_WIPE_SIZE: 16384,
  },
};

export const FUZZING = {
  name: "fuzzing",
  compiler: fuzzingCompiler,
  variables: { ITLS_SANITIZE: "address,undefined" },
};

/** Measures the fuzzer's coverage. Each of UBSan's checks would count as an edge that no input takes. */
export const FUZZING_COVERAGE = {
  name: "fuzzing-coverage",
  compiler: fuzzingCompiler,
  variables: { ITLS_SANITIZE: "address" },
};
