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
  flags: [
    "-Iwasm",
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

// By folder of crypto/. When a link reports an undefined symbol of AWS-LC, add the file that defines it.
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
export const AWS_LC_X509 = { ...AWS_LC, sources: filesOf(X509_FILES), wasm: ["-Oz"] };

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
    const cwd = join(sources, library.folder);
    if (library.wrapper === undefined) return library.sources.map((source) => ({ cwd, source, flags }));
    const includes = ["-isystem", cwd, "-isystem", join(cwd, "include")];
    return [{ cwd: root, source: library.wrapper, flags: [...flags, ...includes] }];
  });
  // The libraries go first because they hold the two slowest files.
  const groups = await compile(compiler, [...libraryUnits, units]);
  const objects = groups.pop();
  return [...objects, ...(await Promise.all(groups.map((members) => archive(compiler, members))))];
}
