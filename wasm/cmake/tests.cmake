# The C test programs. They compile the core again, with the seams that only tests have, and link the very
# objects of mcl and AWS-LC that ship.

function(add_test_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  set_property(TARGET ${name} PROPERTY LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE itls_own_code)
  target_compile_definitions(${name} PRIVATE ITLS_TEST_SEAM)
endfunction()

find_sources(tests test/native)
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
