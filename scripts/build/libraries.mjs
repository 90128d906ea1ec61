// How mcl and AWS-LC are compiled. Neither uses link-time optimisation: without assembly, AWS-LC's
// OPENSSL_cleanse is a bare memset, which survives only because its callers cannot see into it.
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { archive, compile } from "./compile.mjs";

/** These change the layout of AWS-LC's structures, so whatever includes its headers needs them too. */
const AWS_LC_DEFINES = [
  "-DOPENSSL_NO_ASM",
  "-DOPENSSL_SMALL",
  "-DOPENSSL_NO_THREADS_CORRUPT_MEMORY_AND_LEAK_SECRETS_IF_THREADED",
];

export const MCL = {
  folder: "mcl",
  // Ours, which includes mcl's one source file and puts the field kernel under it.
  wrapper: "wasm/crypto/mcl.cpp",
  sources: [],
  flags: [
    "-Iinclude",
    "-DMCL_STANDALONE",
    "-DMCL_DONT_EXPORT",
    "-DCYBOZU_MINIMUM_EXCEPTION",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
  ],
  // Its time is spent in the kernel.
  wasm: ["-Oz"],
  native: ["-DMCL_DONT_USE_XBYAK", "-DMCL_BINT_ASM=0", "-DMCL_MSM=0"],
};

const AWS_LC_BUILD = {
  folder: "aws-lc",
  flags: [
    "-Iinclude",
    "-Ithird_party/s2n-bignum/s2n-bignum-imported/include",
    "-DBORINGSSL_IMPLEMENTATION",
    "-DDISABLE_CPU_JITTER_ENTROPY",
    ...AWS_LC_DEFINES,
  ],
  wasm: ["-Oz"],
  native: [],
};

// These are by folder of crypto/. When a link reports an undefined symbol of AWS-LC, add the file that defines it.

const INNER_LOOPS = {
  "fipsmodule/curve25519": "curve25519_nohw",
  "fipsmodule/modes": "gcm_nohw",
  "fipsmodule/sha": "sha256",
  poly1305: "poly1305",
};

const AROUND_THEM = {
  cipher_extra: "e_chacha20poly1305",
  err: "err",
  ".": "crypto mem refcount_lock thread_none",
  "fipsmodule/cpucap": "cpucap",
  poly1305: "poly1305_vec",
};

// AWS-LC compiles fipsmodule/ as the one file bcm.c, so its parts count on headers that others have included.
const APART = {
  ...AWS_LC_BUILD,
  flags: [
    ...AWS_LC_BUILD.flags,
    ...[
      "openssl/nid.h",
      "crypto/fipsmodule/service_indicator/internal.h",
      "crypto/fipsmodule/cpucap/internal.h",
      "crypto/fipsmodule/delocate.h",
    ].flatMap((header) => ["-include", header]),
  ],
};

/** AWS-LC for the core. Only what runs for each block is optimised for speed. */
export const AWS_LC = [
  { ...APART, sources: filesOf(INNER_LOOPS), wasm: ["-O3"] },
  // Emscripten turns SSE2 into WebAssembly's vectors, in which AES does eight blocks at once.
  { ...APART, sources: [], wrapper: "wasm/deps/aes.c", wasm: ["-O3", "-msimd128", "-msse2"] },
  // The rounds must be unrolled before the loop around them can be vectorised.
  {
    ...APART,
    sources: [],
    wrapper: "wasm/deps/chacha.c",
    wasm: ["-O3", "-msimd128", "-mllvm", "-unroll-threshold=3000"],
  },
  { ...APART, sources: filesOf(AROUND_THEM), wrapper: "wasm/deps/aws-lc.c" },
];

const X509_FILES = {
  fipsmodule: "bcm",
  asn1: `a_bitstr a_dup a_gentm a_int a_mbstr a_object a_octet a_strex a_strnid a_time a_type a_utctm
    a_utf8 asn1_lib asn1_par f_string posix_time tasn_dec tasn_enc tasn_fre tasn_new tasn_typ
    tasn_utl`,
  bio: "bio bio_mem printf",
  bn_extra: "bn_asn1 convert",
  buf: "buf",
  bytestring: "cbb cbs unicode",
  conf: "conf",
  "decrepit/ripemd": "ripemd",
  dh_extra: "dh_asn1 params",
  digest_extra: "digest_extra",
  dsa: "dsa dsa_asn1",
  ec_extra: "ec_asn1 ec_brainpool",
  ecdh_extra: "ecdh_extra",
  ecdsa_extra: "ecdsa_asn1",
  engine: "engine",
  err: "err",
  evp_extra: `evp_asn1 p_dh p_dh_asn1 p_dsa p_dsa_asn1 p_ec_asn1 p_ed25519_asn1 p_hmac_asn1 p_kem_asn1
    p_methods p_pqdsa_asn1 p_rsa_asn1 p_x25519 p_x25519_asn1`,
  ".": "ex_data mem refcount_lock thread_none",
  keccak: "keccak",
  lhash: "lhash",
  md4: "md4",
  obj: "obj obj_xref",
  pool: "pool",
  rsa_extra: "rsa_asn1 rsa_crypt rsassa_pss_asn1",
  stack: "stack",
  ube: "fork_ube_detect",
  x509: `a_digest a_verify algorithm asn1_gen name_print policy rsa_pss t_x509 v3_akey v3_akeya
    v3_alt v3_bcons v3_bitst v3_conf v3_cpols v3_crld v3_enum v3_extku v3_genn v3_ia5 v3_info
    v3_int v3_lib v3_ncons v3_ocsp v3_pcons v3_pmaps v3_purp v3_skey v3_utl x509_cmp x509_ext
    x509_lu x509_obj x509_req x509_set x509_trs x509_txt x509_v3 x509_vfy x509_vpm x509cset
    x509name x_algor x_all x_crl x_exten x_name x_pubkey x_sig x_val x_x509 x_x509a`,
};

function filesOf(byFolder) {
  return Object.entries(byFolder).flatMap(([folder, names]) =>
    names.split(/\s+/).map((name) => join("crypto", folder, `${name}.c`)),
  );
}

/** AWS-LC for the certificate module, where size matters more than speed. */
export const AWS_LC_X509 = { ...AWS_LC_BUILD, sources: filesOf(X509_FILES) };

/** A native link drops less, and cannot replace AWS-LC's own random generator. */
export const AWS_LC_X509_NATIVE = {
  ...AWS_LC_X509,
  sources: [
    ...AWS_LC_X509.sources,
    ...filesOf({
      blake2: "blake2",
      rand_extra: "getentropy urandom vm_ube_fallback",
      ube: "ube vm_ube_detect",
    }),
  ],
};

const FOR_TARGET = {
  wasm: ["-fvisibility=hidden"],
  // ASan in the libraries catches a buffer of ours that is too short for them. UBSan there would report
  // only on their own code, and make the first build far longer.
  native: ["-O1", "-fsanitize=address", "-fno-omit-frame-pointer", "-ffunction-sections", "-fdata-sections"],
};

/** The flags with which our own code sees the libraries' headers. */
export function libraryHeaderFlags(sources) {
  const includes = [MCL, AWS_LC_BUILD].flatMap(({ folder }) => [
    "-isystem",
    join(sources, folder, "include"),
  ]);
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
    const cwd = join(sources, library.folder);
    const own = library.sources.map((source) => ({ cwd, source, flags }));
    if (library.wrapper === undefined) return own;
    // A wrapper is compiled in the checkout, where the library's folders need their full paths.
    const fromRoot = flags.map((flag) => flag.replace(/^-I/, () => `-isystem${cwd}/`));
    return [{ cwd: root, source: library.wrapper, flags: [...fromRoot, `-isystem${cwd}`, "-Iwasm"] }, ...own];
  });
  // The libraries go first because they hold the two slowest files.
  const groups = await compile(compiler, [...libraryUnits, units]);
  const objects = groups.pop();
  // One archive, because a native linker does not go back to an earlier one.
  return [...objects, await archive(compiler, groups.flat())];
}
