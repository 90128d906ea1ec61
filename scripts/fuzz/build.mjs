// One program holds every target. It is the core and the C tests' harness, with test/fuzz/stand-ins/ in place of
// the cryptography that would stop a fuzzer or slow it down. No source of the core knows of this.
import { join } from "node:path";
import { compile, link } from "../build/compile.mjs";
import { AWS_LC, compileWithLibraries } from "../build/libraries.mjs";
import { CORE, cSources, ownUnits } from "../build/modules.mjs";
import { withLock } from "../lib/lock.mjs";
import { root } from "../lib/paths.mjs";
import { fuzzingCompiler, nativeCompiler } from "../toolchain/compilers.mjs";
import { librarySources } from "../toolchain/sources.mjs";

export const FUZZER = { path: join(root, "build", "fuzzer"), sanitizers: "address,undefined" };
/** Measures coverage. Each of UBSan's checks would count as an edge that no input takes. */
export const SURVEYOR = { path: join(root, "build", "fuzzer-coverage"), sanitizers: "address" };

const LEFT_OUT =
  /^wasm\/(ports\/|crypto\/(?!(aead|hash|scalar)\.c))|^test\/native\/harness\/(main|vectors)\.c/;

const PARTLY_REPLACED = ["wasm/common/bytes.c", "wasm/crypto/aead.c", "wasm/crypto/hash.c"];

const COMPILE_FLAGS = [
  "-DITLS_TEST_SEAM",
  "-O1",
  "-gdwarf-4",
  "-gline-tables-only",
  "-fno-omit-frame-pointer",
];

function flagsFor(file) {
  const guidesTheFuzzer = file.startsWith("wasm/") && !file.startsWith("wasm/crypto/");
  return [
    ...COMPILE_FLAGS,
    // Without inlining, coverage is reported under the function that has the code.
    ...(guidesTheFuzzer ? ["-fsanitize=fuzzer-no-link", "-fno-inline"] : []),
    ...(PARTLY_REPLACED.includes(file) ? ["-include", "test/fuzz/stand-ins/replaced.h"] : []),
  ];
}

export async function buildFuzzer({ path, sanitizers } = FUZZER) {
  const checks = [`-fsanitize=${sanitizers}`, "-fno-sanitize-recover=all"];
  const [clang, sources] = [await fuzzingCompiler(), await librarySources()];
  const isMac = process.platform === "darwin";
  const files = [...CORE.sources(), ...cSources("test/native/harness"), ...cSources("test/fuzz")];
  const units = ownUnits(
    files.filter((file) => !LEFT_OUT.test(file)),
    sources,
    (file) => [...flagsFor(file), ...checks],
  );
  await withLock(path, async () => {
    // These are the C tests' objects. GCC's work with clang's ASan, but Apple's work only with Apple's.
    const libraries = await compileWithLibraries(isMac ? clang : await nativeCompiler(), sources, AWS_LC, []);
    const [objects] = await compile(clang, [units]);
    const flags = [...checks, "-fsanitize=fuzzer", isMac ? "-Wl,-dead_strip" : "-Wl,--gc-sections"];
    await link(clang, path, [...objects, ...libraries], flags);
  });
}
