# The parts of AWS-LC that are compiled. When a link reports an undefined symbol of AWS-LC, add the file that
# defines it. For a file of fipsmodule/ that is no inner loop, add it to deps/aws-lc.c instead.

# Appends to the list `out` the named C files of one folder of crypto/.
function(aws_lc_files out folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${AWS_LC}/crypto/${folder}/\\1.c")
  set(${out} ${${out}} ${ARGN} PARENT_SCOPE)
endfunction()

add_library(itls_aws_lc_code INTERFACE)
target_link_libraries(itls_aws_lc_code INTERFACE itls_third_party_code)
target_include_directories(itls_aws_lc_code SYSTEM INTERFACE
  ${AWS_LC}/include ${AWS_LC}/third_party/s2n-bignum/s2n-bignum-imported/include ${AWS_LC})
target_compile_definitions(itls_aws_lc_code INTERFACE BORINGSSL_IMPLEMENTATION DISABLE_CPU_JITTER_ENTROPY)

# ---- For the core ----

aws_lc_files(inner_loops fipsmodule/curve25519 curve25519_nohw)
aws_lc_files(inner_loops fipsmodule/modes gcm_nohw)
aws_lc_files(inner_loops fipsmodule/sha sha256)
aws_lc_files(inner_loops poly1305 poly1305)

aws_lc_files(around_them cipher_extra e_chacha20poly1305)
aws_lc_files(around_them . crypto mem refcount_lock thread_none)
aws_lc_files(around_them fipsmodule/cpucap cpucap)
aws_lc_files(around_them poly1305 poly1305_vec)

add_library(itls_aws_lc STATIC EXCLUDE_FROM_ALL ${inner_loops} deps/aes.c deps/chacha.c deps/aws-lc.c deps/errors.c
  deps/ml-kem.c ${around_them})
target_link_libraries(itls_aws_lc PRIVATE itls_aws_lc_code)
# AWS-LC compiles fipsmodule/ as the one file bcm.c, so its parts count on headers that others have included.
target_compile_options(itls_aws_lc PRIVATE
  "SHELL:-include openssl/nid.h"
  "SHELL:-include crypto/fipsmodule/service_indicator/internal.h"
  "SHELL:-include crypto/fipsmodule/cpucap/internal.h"
  "SHELL:-include crypto/fipsmodule/delocate.h")

if(EMSCRIPTEN)
  # Only what runs for each block is optimised for speed.
  set_property(SOURCE ${inner_loops} PROPERTY COMPILE_OPTIONS -O3)
  set_property(SOURCE deps/ml-kem.c PROPERTY COMPILE_OPTIONS -O2)
  # Emscripten turns SSE2 into WebAssembly's vectors, in which AES does eight blocks at once.
  set_property(SOURCE deps/aes.c PROPERTY COMPILE_OPTIONS -O3 -msimd128 -msse2)
  # The rounds must be unrolled before the loop around them can be vectorised.
  set_property(SOURCE deps/chacha.c PROPERTY COMPILE_OPTIONS -O3 -msimd128 -mllvm -unroll-threshold=3000)
else()
  # AWS-LC asks for each of its functions to be exported, and has no switch against that.
  target_compile_options(itls_aws_lc PRIVATE "-Dvisibility(kind)=visibility(\"hidden\")")
endif()

# The addon has AWS-LC's assembly for AES-GCM, SHA-2 and X25519, which chooses by the processor as it loads.
if(AWS_LC_ASSEMBLY)
  enable_language(ASM)
  set(generated fipsmodule/aesni-x86_64 fipsmodule/aesni-gcm-x86_64 fipsmodule/vpaes-x86_64 fipsmodule/ghash-x86_64
    fipsmodule/ghash-ssse3-x86_64 fipsmodule/sha256-x86_64 fipsmodule/sha512-x86_64
    cipher_extra/chacha20_poly1305_x86_64)
  list(TRANSFORM generated REPLACE "(.+)" "${AWS_LC}/generated-src/linux-x86_64/crypto/\\1.S")
  file(GLOB x25519 ${AWS_LC}/third_party/s2n-bignum/s2n-bignum-imported/x86_att/curve25519/curve25519_x25519*.S)
  add_library(itls_aws_lc_assembly OBJECT EXCLUDE_FROM_ALL ${generated} ${x25519})
  target_link_libraries(itls_aws_lc_assembly PRIVATE itls_aws_lc_code)
  target_compile_definitions(itls_aws_lc_assembly PRIVATE S2N_BN_HIDE_SYMBOLS)
  set_property(SOURCE deps/chacha.c deps/ml-kem.c PROPERTY COMPILE_DEFINITIONS OPENSSL_NO_ASM)
  aws_lc_files(choosers fipsmodule cpucap/cpu_intel curve25519/curve25519_s2n_bignum_asm)
  target_sources(itls_aws_lc PRIVATE ${choosers} $<TARGET_OBJECTS:itls_aws_lc_assembly>)
endif()

# ---- For the certificate module, where size matters more than speed ----

aws_lc_files(x509 fipsmodule bcm)
aws_lc_files(x509 asn1 a_bitstr a_dup a_gentm a_int a_mbstr a_object a_octet a_strex a_strnid a_time a_type
  a_utctm a_utf8 asn1_lib asn1_par f_string posix_time tasn_dec tasn_enc tasn_fre tasn_new tasn_typ tasn_utl)
aws_lc_files(x509 bio bio bio_mem printf)
aws_lc_files(x509 bn_extra bn_asn1 convert)
aws_lc_files(x509 buf buf)
aws_lc_files(x509 bytestring cbb cbs unicode)
aws_lc_files(x509 conf conf)
aws_lc_files(x509 decrepit/ripemd ripemd)
aws_lc_files(x509 dh_extra dh_asn1 params)
aws_lc_files(x509 digest_extra digest_extra)
aws_lc_files(x509 dsa dsa dsa_asn1)
aws_lc_files(x509 ec_extra ec_asn1 ec_brainpool)
aws_lc_files(x509 ecdh_extra ecdh_extra)
aws_lc_files(x509 ecdsa_extra ecdsa_asn1)
aws_lc_files(x509 engine engine)
aws_lc_files(x509 err err)
aws_lc_files(x509 evp_extra evp_asn1 p_dh p_dh_asn1 p_dsa p_dsa_asn1 p_ec_asn1 p_ed25519_asn1 p_hmac_asn1
  p_kem_asn1 p_methods p_pqdsa_asn1 p_rsa_asn1 p_x25519 p_x25519_asn1)
aws_lc_files(x509 . ex_data mem refcount_lock thread_none)
aws_lc_files(x509 keccak keccak)
aws_lc_files(x509 lhash lhash)
aws_lc_files(x509 md4 md4)
aws_lc_files(x509 obj obj obj_xref)
aws_lc_files(x509 pool pool)
aws_lc_files(x509 rsa_extra rsa_asn1 rsa_crypt rsassa_pss_asn1)
aws_lc_files(x509 stack stack)
aws_lc_files(x509 ube fork_ube_detect)
aws_lc_files(x509 x509 a_digest a_verify algorithm asn1_gen name_print policy rsa_pss t_x509 v3_akey v3_akeya
  v3_alt v3_bcons v3_bitst v3_conf v3_cpols v3_crld v3_enum v3_extku v3_genn v3_ia5 v3_info v3_int v3_lib
  v3_ncons v3_ocsp v3_pcons v3_pmaps v3_purp v3_skey v3_utl x509_cmp x509_ext x509_lu x509_obj x509_req
  x509_set x509_trs x509_txt x509_v3 x509_vfy x509_vpm x509cset x509name x_algor x_all x_crl x_exten x_name
  x_pubkey x_sig x_val x_x509 x_x509a)

# A native link drops less, and cannot replace AWS-LC's own random generator.
if(NOT EMSCRIPTEN)
  aws_lc_files(x509 blake2 blake2)
  aws_lc_files(x509 rand_extra getentropy urandom vm_ube_fallback)
  aws_lc_files(x509 ube ube vm_ube_detect)
endif()

add_library(itls_aws_lc_x509 STATIC EXCLUDE_FROM_ALL ${x509})
target_link_libraries(itls_aws_lc_x509 PRIVATE itls_aws_lc_code)
