# One program holds every fuzzing target. It is the core and the C tests' harness, with test/fuzz/stand-ins/ in
# place of the cryptography that would stop a fuzzer or slow it down. No source of the core knows of this.
if(EMSCRIPTEN OR NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  return()
endif()

set(guides ${CORE_SOURCES})
list(FILTER guides EXCLUDE REGEX "/wasm/crypto/")
find_sources(kept wasm/crypto ONLY "/(aead|cache|hash|scalar)\\.c$")
find_sources(harness test/native/harness EXCEPT "/(main|vectors)\\.c$")
find_sources(targets test/fuzz)

add_library(fuzzed_core OBJECT EXCLUDE_FROM_ALL ${guides})
# Without inlining, coverage is reported under the function that has the code.
target_compile_options(fuzzed_core PRIVATE -fsanitize=fuzzer-no-link -fno-inline)

add_executable(fuzzer EXCLUDE_FROM_ALL ${kept} ${harness} ${targets})
target_link_libraries(fuzzer PRIVATE fuzzed_core itls_aws_lc)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

foreach(target fuzzed_core fuzzer)
  target_link_libraries(${target} PRIVATE itls_own_code)
  target_compile_definitions(${target} PRIVATE ITLS_TEST_SEAM)
  target_compile_options(${target} PRIVATE -gdwarf-4)
endforeach()

find_sources(partly_replaced wasm ONLY "^wasm/(common/bytes|crypto/aead|crypto/hash)\\.c$")
foreach(file IN LISTS partly_replaced)
  set_property(SOURCE ${file} APPEND PROPERTY COMPILE_OPTIONS
    "$<$<IN_LIST:$<TARGET_PROPERTY:NAME>,fuzzed_core$<SEMICOLON>fuzzer>:-include${CHECKOUT}/test/fuzz/stand-ins/replaced.h>")
endforeach()
