# How everything is compiled, and how our own sources are found.

if(NOT ITLS_LIBRARY_SOURCES)
  execute_process(COMMAND node ${CHECKOUT}/scripts/library-sources.mjs
    OUTPUT_VARIABLE ITLS_LIBRARY_SOURCES OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
set(MCL ${ITLS_LIBRARY_SOURCES}/mcl)
set(AWS_LC ${ITLS_LIBRARY_SOURCES}/aws-lc)

# Sets `out` to the C files under a folder of the checkout. ONLY and EXCEPT are patterns for their paths in it.
function(find_sources out folder)
  cmake_parse_arguments(PARSE_ARGV 2 pattern "" "ONLY;EXCEPT" "")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CHECKOUT} ${CHECKOUT}/${folder}/*.c)
  if(pattern_ONLY)
    list(FILTER files INCLUDE REGEX "${pattern_ONLY}")
  endif()
  if(pattern_EXCEPT)
    list(FILTER files EXCLUDE REGEX "${pattern_EXCEPT}")
  endif()
  list(TRANSFORM files PREPEND ${CHECKOUT}/)
  set(${out} ${files} PARENT_SCOPE)
endfunction()

# Without assembly, AWS-LC's OPENSSL_cleanse is a bare memset. It survives only because its callers cannot see
# into it, so link-time optimisation is off even where an enclosing project turns it on.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-fno-lto -fvisibility=hidden)

# mcl is C++ that needs no C++ library, so the C compiler links everything.
set(CMAKE_CXX_LINKER_PREFERENCE_PROPAGATES OFF)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

# No output holds a path of the machine that built it.
add_compile_options(-ffile-prefix-map=${CHECKOUT}/= -ffile-prefix-map=${MCL}/= -ffile-prefix-map=${AWS_LC}/=)

if(EMSCRIPTEN)
  add_compile_options(-Oz)
else()
  if(ITLS_SANITIZE)
    add_compile_options(-O1 -fno-omit-frame-pointer)
  elseif(NOT CMAKE_BUILD_TYPE)
    add_compile_options($<IF:$<BOOL:${BARE_METAL}>,-Os,-O2>)
  endif()
  if(NOT BARE_METAL AND NOT ITLS_SANITIZE)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  endif()
  # AWS-LC's files refer to much that is not compiled, from functions that nothing here calls.
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options($<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip,LINKER:--gc-sections>)
endif()

# These change the layout of AWS-LC's structures, so whatever includes its headers needs them too.
add_compile_definitions(OPENSSL_SMALL OPENSSL_NO_THREADS_CORRUPT_MEMORY_AND_LEAK_SECRETS_IF_THREADED)
if(NOT AWS_LC_ASSEMBLY)
  add_compile_definitions(OPENSSL_NO_ASM)
endif()

add_library(itls_own_code INTERFACE)
target_include_directories(itls_own_code INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(itls_own_code SYSTEM INTERFACE ${MCL}/include ${AWS_LC}/include)
target_compile_definitions(itls_own_code INTERFACE ${OWN_DEFINITIONS})
target_compile_options(itls_own_code INTERFACE
  -std=c11 -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough
  -Wpointer-arith $<$<BOOL:${ITLS_WERROR}>:-Werror>)

add_library(itls_third_party_code INTERFACE)
target_include_directories(itls_third_party_code INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(itls_third_party_code INTERFACE -w -DNDEBUG)

if(ITLS_SANITIZE)
  target_compile_options(itls_own_code INTERFACE -g -fsanitize=${ITLS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${ITLS_SANITIZE})
  # ASan in the libraries catches a buffer of ours that is too short for them. UBSan there would report only on
  # their own code, and make the first build far longer.
  string(REGEX MATCH "address|thread" sanitizer "${ITLS_SANITIZE}")
  target_compile_options(itls_third_party_code INTERFACE $<$<BOOL:${sanitizer}>:-fsanitize=${sanitizer}>)
endif()

# clang-tidy reads this file, and so sees our own code as the C tests compile it.
get_directory_property(definitions COMPILE_DEFINITIONS)
get_target_property(warnings itls_own_code INTERFACE_COMPILE_OPTIONS)
list(TRANSFORM definitions PREPEND -D)
list(FILTER warnings INCLUDE REGEX "^-(std|W)")
string(JOIN "\n" flags ${definitions} ${warnings} -DITLS_TEST_SEAM -I${PROJECT_SOURCE_DIR}
  -I${PROJECT_SOURCE_DIR}/include -isystem${MCL}/include -isystem${AWS_LC}/include)
file(GENERATE OUTPUT compile_flags.txt CONTENT "${flags}\n")
