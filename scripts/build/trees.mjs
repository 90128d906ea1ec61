// The build trees. `variables` go to CMake, and `programs` is the folder for what the tree links.
import { emscripten, fuzzingCompiler, nativeCompiler } from "../toolchain/compilers.mjs";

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
    // The tests on aarch64 have the kernel's 64-bit words.
    ITLS_FIELD_32_BIT_WORDS: "ON",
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
