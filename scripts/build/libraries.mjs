// How mcl and AWS-LC are compiled. Neither uses link-time optimisation: without assembly, AWS-LC's
// OPENSSL_cleanse is a bare memset, which survives only because its callers cannot see into it.
import { join } from "node:path";
import { archive, compile } from "./compile.mjs";

/** These change the layout of AWS-LC's structures, so whatever includes its headers needs them too. */
const AWS_LC_DEFINES = [
  "-DOPENSSL_NO_ASM",
  "-DOPENSSL_SMALL",
  "-DOPENSSL_NO_THREADS_CORRUPT_MEMORY_AND_LEAK_SECRETS_IF_THREADED",
];

export const MCL = {
  folder: "mcl",
  sources: ["src/fp.cpp"],
  flags: [
    "-Iinclude",
    "-DMCL_STANDALONE",
    "-DMCL_DONT_EXPORT",
    "-DCYBOZU_MINIMUM_EXCEPTION",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
  ],
  wasm: ["-O3"],
  native: ["-DMCL_DONT_USE_XBYAK", "-DMCL_BINT_ASM=0", "-DMCL_MSM=0"],
};

export const AWS_LC = {
  folder: "aws-lc",
  // When a link reports an undefined symbol of AWS-LC, add the file that defines it.
  sources: [
    "crypto/fipsmodule/bcm.c",
    "crypto/chacha/chacha.c",
    "crypto/cipher_extra/e_chacha20poly1305.c",
    "crypto/crypto.c",
    "crypto/err/err.c",
    "crypto/fipsmodule/cpucap/cpucap.c",
    "crypto/mem.c",
    "crypto/poly1305/poly1305.c",
    "crypto/poly1305/poly1305_vec.c",
    "crypto/refcount_lock.c",
    "crypto/thread_none.c",
  ],
  flags: [
    "-Iinclude",
    "-Ithird_party/s2n-bignum/s2n-bignum-imported/include",
    "-DBORINGSSL_IMPLEMENTATION",
    "-DDISABLE_CPU_JITTER_ENTROPY",
    ...AWS_LC_DEFINES,
  ],
  wasm: ["-O3"],
  native: [],
};

const FOR_TARGET = {
  wasm: ["-fvisibility=hidden"],
  // ASan in the libraries catches a buffer of ours that is too short for them. UBSan there would report
  // only on their own code, and make the first build far longer.
  native: ["-O1", "-fsanitize=address", "-fno-omit-frame-pointer", "-ffunction-sections", "-fdata-sections"],
};

/** The flags with which our own code sees the libraries' headers. */
export function libraryHeaderFlags(sources) {
  const includes = [MCL, AWS_LC].flatMap(({ folder }) => ["-isystem", join(sources, folder, "include")]);
  return [...includes, ...AWS_LC_DEFINES];
}

/** Compiles `units` and `libraries`, and resolves to the inputs of their link, in order. */
export async function compileWithLibraries(compiler, sources, libraries, units) {
  const libraryUnits = libraries.map((library) => {
    const flags = [
      "-DNDEBUG",
      "-w",
      ...FOR_TARGET[compiler.name],
      ...library.flags,
      ...library[compiler.name],
    ];
    return library.sources.map((source) => ({ cwd: join(sources, library.folder), source, flags }));
  });
  // The libraries go first because they hold the two slowest files.
  const groups = await compile(compiler, [...libraryUnits, units]);
  const objects = groups.pop();
  return [...objects, ...(await Promise.all(groups.map((members) => archive(compiler, members))))];
}
