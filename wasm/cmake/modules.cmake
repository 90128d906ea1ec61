# The WebAssembly modules of the npm package.

find_sources(vectorised wasm/crypto ONLY "/(field/simd/(limbs|fp12)|multiply|pairing)\\.c$")
set_property(SOURCE ${vectorised} APPEND PROPERTY COMPILE_OPTIONS -msimd128)

# Every message on a stream passes through these.
find_sources(per_message wasm ONLY "^wasm/(common/bytes|connection/send|record/(framing|traffic|tls/.*))\\.c$")
set_property(SOURCE ${per_message} APPEND PROPERTY COMPILE_OPTIONS -O2)

add_link_options(
  # Memory starts with the stack, so an overflow runs off the bottom and traps instead of reaching data.
  -Wl,--stack-first -sTOTAL_STACK=1048576
  -sALLOW_MEMORY_GROWTH=1 -sABORTING_MALLOC=0
  # Otherwise the first link spends minutes building libc++, OpenGL and more, all unused.
  -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0)

# Emscripten exports each function marked `used`. --export-dynamic would add the whole of AWS-LC.
function(add_module name initial_kib)
  add_executable(${name} ${ARGN} deps/standalone.c)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE itls_own_code)
  math(EXPR initial_memory "${initial_kib} * 1024")
  target_link_options(${name} PRIVATE -Os --no-entry -sSTANDALONE_WASM=1 -sINITIAL_MEMORY=${initial_memory}
    # Emscripten 3.1.6 takes the host's functions for undefined symbols. scripts/build/wasm.mjs reports the real ones.
    -sERROR_ON_UNDEFINED_SYMBOLS=0)
endfunction()

find_sources(port wasm/ports/wasm)
set(core itls_core itls_mcl itls_aws_lc)

add_module(itls 2304 ${port})
target_link_libraries(itls PRIVATE ${core})

# The core again, with its functions' names for a profiler, and with exports for the benchmarks.
add_module(itls-probe 2304 ${port} ${CHECKOUT}/scripts/bench/probe.c)
set_property(TARGET itls-probe PROPERTY EXCLUDE_FROM_ALL ON)
target_link_libraries(itls-probe PRIVATE ${core})
target_link_options(itls-probe PRIVATE --profiling-funcs)

add_module(itls-ml-kem 1088 ports/wasm-ml-kem/exports.c)
target_link_libraries(itls-ml-kem PRIVATE itls_aws_lc)

add_module(itls-certificates 1536 ${CERTIFICATE_SOURCES})
target_link_libraries(itls-certificates PRIVATE itls_aws_lc_x509)
# The link sends calls of each NAME to __wrap_NAME, which certificates/ defines.
foreach(name RAND_bytes RAND_bytes_with_user_prediction_resistance time abort)
  target_link_options(itls-certificates PRIVATE -Wl,--wrap=${name})
endforeach()
