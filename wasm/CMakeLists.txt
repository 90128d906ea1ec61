# Builds libitls, and whatever stands on it, for one toolchain. docs/building.md lists the options and targets.
cmake_minimum_required(VERSION 3.21)

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH CHECKOUT)
file(READ ${CHECKOUT}/package.json manifest)
string(JSON version GET "${manifest}" version)
string(REGEX MATCH "^[0-9.]+" version "${version}")
project(itls VERSION ${version} DESCRIPTION "TLS 1.3 with identity-based keys" LANGUAGES C CXX)

string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Generic BARE_METAL)

# include/itls/options.h says what these mean.
set(LEFT_OUT "")
set(OPTIONAL_PARTS SERVER DATAGRAMS ONEPASS TRACE CERTIFICATES AES_GCM AES_CCM POST_QUANTUM)
if(BARE_METAL)
  option(ITLS_WITH_POST_QUANTUM "Build this part of the library" OFF)
endif()
foreach(part IN LISTS OPTIONAL_PARTS)
  option(ITLS_WITH_${part} "Build this part of the library" ON)
  if(NOT ITLS_WITH_${part})
    list(APPEND LEFT_OUT ITLS_WITH_${part}=0)
  endif()
endforeach()

set(ITLS_STACK_WIPE_SIZE "" CACHE STRING "The bytes of stack that are wiped after work with a key")
set(ITLS_LIBRARY_SOURCES "" CACHE PATH "The folder that holds mcl/ and aws-lc/. If it is empty, they are fetched.")
set(ITLS_SANITIZE "" CACHE STRING "The sanitizers to compile with, such as address,undefined")
option(ITLS_WERROR "Treat warnings as errors" OFF)
set(ITLS_NODE_API_HEADERS "" CACHE PATH "The folder of node_api.h. With it, the tree builds the Node addon.")

set(OWN_DEFINITIONS ${LEFT_OUT})
if(ITLS_STACK_WIPE_SIZE)
  list(APPEND OWN_DEFINITIONS ITLS_STACK_WIPE_SIZE=${ITLS_STACK_WIPE_SIZE})
endif()

if(EMSCRIPTEN)
  list(APPEND OWN_DEFINITIONS ITLS_FIELD_SIMD)
  set(unused_kernel scalar)
elseif(ITLS_NODE_API_HEADERS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(FIELD_ASSEMBLY ON)
  string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux AWS_LC_ASSEMBLY)
  set(unused_kernel "(simd|scalar)")
else()
  set(unused_kernel simd)
endif()

include(cmake/flags.cmake)
include(cmake/mcl.cmake)
include(cmake/aws-lc.cmake)

# Sources are found by folder, so a new file needs no entry here.
find_sources(CORE_SOURCES wasm EXCEPT "^wasm/(deps|certificates|ports|crypto/field/${unused_kernel})/")
find_sources(CERTIFICATE_SOURCES wasm/certificates EXCEPT "/test/")
list(APPEND CERTIFICATE_SOURCES ${CHECKOUT}/wasm/common/memory.c)

if(BARE_METAL)
  find_sources(kernel wasm/crypto/field ONLY "/fp\\.c$")
else()
  find_sources(kernel wasm/crypto ONLY "/(field/.*|multiply|scalar)\\.c$")
endif()
# The kernel's arrays become registers only at -O2.
set_property(SOURCE ${kernel} APPEND PROPERTY COMPILE_OPTIONS -O2)

add_library(itls_core OBJECT EXCLUDE_FROM_ALL ${CORE_SOURCES})
target_link_libraries(itls_core PRIVATE itls_own_code)

if(EMSCRIPTEN)
  include(cmake/modules.cmake)
else()
  include(cmake/package.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/tests.cmake)
  include(cmake/fuzzer.cmake)
  if(ITLS_NODE_API_HEADERS)
    include(cmake/addon.cmake)
  endif()
  if(NOT EMSCRIPTEN AND NOT BARE_METAL)
    include(cmake/posix.cmake)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND BARE_METAL)
  include(cmake/firmware.cmake)
endif()
