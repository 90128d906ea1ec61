# The POSIX port. It stands on the library as that is installed, and so sees only the public API.

set(port ${PROJECT_SOURCE_DIR}/ports/posix)
add_library(itls_posix STATIC EXCLUDE_FROM_ALL ${port}/socket.c ${port}/files.c)
target_include_directories(itls_posix PUBLIC ${port} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(itls_posix PRIVATE itls_own_code)

# For test/device/posix, which so also tests a build that is only a client, on streams and datagrams.
add_executable(device-script EXCLUDE_FROM_ALL ${CHECKOUT}/test/device/posix/script.c ${CORE_SOURCES})
leave_out(device-script SERVER ONEPASS TRACE CERTIFICATES AES_CCM)
target_link_libraries(device-script PRIVATE itls_own_code itls_posix itls_mcl itls_aws_lc)

# The library itself needs no JSON parser, so without one only the program is left out.
set(ITLS_JANSSON_PREFIX "" CACHE PATH "Where Jansson is installed, if the compiler does not find it")
find_path(JANSSON_HEADERS jansson.h HINTS ${ITLS_JANSSON_PREFIX}/include)
find_library(JANSSON_LIBRARY jansson HINTS ${ITLS_JANSSON_PREFIX}/lib)
find_package(Iconv QUIET)
if(JANSSON_HEADERS AND JANSSON_LIBRARY AND Iconv_FOUND)
  add_executable(itls-sensor ${port}/sensor.c ${port}/json.c ${port}/explain.c)
  target_include_directories(itls-sensor SYSTEM PRIVATE ${JANSSON_HEADERS})
  target_link_libraries(itls-sensor PRIVATE itls_own_code itls_posix itls::itls ${JANSSON_LIBRARY} Iconv::Iconv)
else()
  message(STATUS "itls-sensor is left out, because it needs Jansson and iconv")
endif()
