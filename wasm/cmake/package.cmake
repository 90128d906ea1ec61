# libitls as programs link it, and its installation.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(contents itls_core itls_mcl itls_aws_lc)

# A static library would show every name of the core, mcl and AWS-LC, and so clash with a program's own names or
# its OpenSSL. So they are first linked into one object, in which all but the API is then made local.
add_executable(itls_joined EXCLUDE_FROM_ALL)
set_target_properties(itls_joined PROPERTIES SUFFIX .o LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(itls_joined PRIVATE ${contents})
target_link_options(itls_joined PRIVATE -r -nostdlib)
if(APPLE)
  # Apple's linker has already made the hidden names local.
  set(localize ${CMAKE_COMMAND} -E copy)
else()
  target_link_options(itls_joined PRIVATE LINKER:--gc-keep-exported,--force-group-allocation)
  # The link leaves behind the names that dropped code needed, and they would draw code from other libraries.
  set(localize ${CMAKE_NM} --undefined-only --format=just-symbols $<TARGET_FILE:itls_joined> > undefined.txt
    COMMAND ${CMAKE_OBJCOPY} --strip-unneeded-symbols=undefined.txt --wildcard --keep-global-symbol=itls_*)
endif()
if(BARE_METAL)
  # mcl's static constructors would keep 5 kB of objects that nothing uses. mcl_start constructs the others.
  list(APPEND localize --remove-section=.init_array*)
endif()
add_custom_command(OUTPUT itls.o COMMAND ${localize} $<TARGET_FILE:itls_joined> itls.o DEPENDS itls_joined VERBATIM)

add_library(itls STATIC ${PROJECT_BINARY_DIR}/itls.o)
add_library(itls::itls ALIAS itls)
set(libraries itls)

if(NOT BARE_METAL)
  add_library(itls_shared SHARED)
  add_library(itls::shared ALIAS itls_shared)
  target_link_libraries(itls_shared PRIVATE ${contents})
  # Before 1.0, each minor version may change the binary interface.
  set_target_properties(itls_shared PROPERTIES OUTPUT_NAME itls EXPORT_NAME shared VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  list(APPEND libraries itls_shared)
endif()

foreach(library IN LISTS libraries)
  set_property(TARGET ${library} PROPERTY LINKER_LANGUAGE C)
  target_compile_definitions(${library} INTERFACE ${LEFT_OUT})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

install(TARGETS ${libraries} EXPORT itls)
install(DIRECTORY include/itls TYPE INCLUDE)

install(EXPORT itls FILE itls-config.cmake NAMESPACE itls:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/itls)
write_basic_package_version_file(itls-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/itls-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/itls)

# The paths are relative to the file, so they hold for `cmake --install --prefix` too.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM LEFT_OUT PREPEND " -D" OUTPUT_VARIABLE flags)
string(JOIN "" flags ${flags})
file(CONFIGURE OUTPUT itls.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_headers@

Name: itls
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}@flags@
Libs: -L${libdir} -litls
]])
install(FILES ${PROJECT_BINARY_DIR}/itls.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The library holds code of mcl and AWS-LC, whose licences ask for their notices.
install(FILES ${CHECKOUT}/LICENSE TYPE DOC)
install(FILES ${MCL}/COPYRIGHT TYPE DOC RENAME LICENSE.mcl)
install(FILES ${AWS_LC}/LICENSE TYPE DOC RENAME LICENSE.aws-lc)
install(FILES ${AWS_LC}/third_party/fiat/LICENSE TYPE DOC RENAME LICENSE.fiat)
