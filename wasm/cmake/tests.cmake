# The C test programs. They compile the core again, with the seams that only tests have, and link the very
# objects of mcl and AWS-LC that ship.

function(add_test_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  set_property(TARGET ${name} PROPERTY LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE itls_own_code)
  target_compile_definitions(${name} PRIVATE ITLS_TEST_SEAM)
endfunction()

find_sources(tests test/native EXCEPT "^test/native/public/")
add_test_program(c-tests ${CORE_SOURCES} ${tests})
target_link_libraries(c-tests PRIVATE itls_mcl itls_aws_lc)
set(ITLS_TESTS_NAME c-tests CACHE STRING "The file name of the core's test program")
set_property(TARGET c-tests PROPERTY OUTPUT_NAME ${ITLS_TESTS_NAME})

if(EMSCRIPTEN)
  set_property(TARGET c-tests PROPERTY SUFFIX .cjs)
  target_link_options(c-tests PRIVATE
    # At -O1 the link skips wasm-opt, which is most of its time, and the objects are optimised already.
    -O1 --profiling-funcs -sASSERTIONS=0 -sENVIRONMENT=node -sEXIT_RUNTIME=1 -sSINGLE_FILE=1
    # Emscripten's emulated terminal takes stdin for text, and a pipe that is empty for a moment for its end.
    -sNODERAWFS=1)
else()
  find_sources(tests wasm/certificates/test)
  add_test_program(c-tests-certificates ${CERTIFICATE_SOURCES} ${tests})
  target_link_libraries(c-tests-certificates PRIVATE itls_aws_lc_x509)
endif()

# ---- The known answers through the public API, which any target can run ----

set(public_tests ${CHECKOUT}/test/native/public)
add_custom_command(OUTPUT known.c COMMAND node ${public_tests}/generate.mjs known.c VERBATIM
  DEPENDS ${public_tests}/generate.mjs ${CHECKOUT}/test/vectors/itls.json
    ${CHECKOUT}/test/vectors/itls-hidden.json ${CHECKOUT}/test/vectors/onepass.json)
find_sources(PUBLIC_VECTORS test/native/public EXCEPT "/main/")

# Gives a program the vectors, and the library compiled with the one seam that they need.
function(add_public_vectors name)
  target_sources(${name} PRIVATE ${CORE_SOURCES} ${PUBLIC_VECTORS} ${PROJECT_BINARY_DIR}/known.c)
  set_property(TARGET ${name} PROPERTY LINKER_LANGUAGE C)
  target_include_directories(${name} PRIVATE ${public_tests})
  target_compile_definitions(${name} PRIVATE ITLS_EPHEMERAL_SEAM)
  target_link_libraries(${name} PRIVATE itls_own_code itls_mcl itls_aws_lc)
endfunction()

# For a program that compiles the core itself.
function(leave_out name)
  list(TRANSFORM ARGN REPLACE "(.+)" "ITLS_WITH_\\1=0")
  target_compile_definitions(${name} PRIVATE ${ARGN})
endfunction()

function(add_vectors_program name main)
  add_executable(${name} EXCLUDE_FROM_ALL ${public_tests}/main/${main}.c)
  add_public_vectors(${name})
endfunction()

add_vectors_program(c-vectors hosted)
string(REPLACE c-tests c-vectors name ${ITLS_TESTS_NAME})
set_property(TARGET c-vectors PROPERTY OUTPUT_NAME ${name})

if(EMSCRIPTEN)
  set_property(TARGET c-vectors PROPERTY SUFFIX .cjs)
  target_link_options(c-vectors PRIVATE $<TARGET_PROPERTY:c-tests,LINK_OPTIONS>)
elseif(NOT BARE_METAL AND NOT LEFT_OUT)
  add_vectors_program(c-vectors-least hosted)
  leave_out(c-vectors-least ${OPTIONAL_PARTS})

  add_vectors_program(c-vectors-stream-server hosted)
  leave_out(c-vectors-stream-server DATAGRAMS ONEPASS TRACE CERTIFICATES AES_CCM)
  target_compile_options(c-vectors-stream-server PRIVATE -O0) # It compiles sooner.

  add_vectors_program(c-threads threads)
  target_link_options(c-threads PRIVATE -pthread)
endif()
