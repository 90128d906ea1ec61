# crypto/mcl.cpp includes mcl's one source file, and puts the field kernel under it.
add_library(itls_mcl OBJECT EXCLUDE_FROM_ALL crypto/mcl.cpp)
target_link_libraries(itls_mcl PRIVATE itls_third_party_code)
target_include_directories(itls_mcl SYSTEM PRIVATE ${MCL}/include ${MCL})
target_compile_definitions(itls_mcl PRIVATE MCL_STANDALONE MCL_DONT_EXPORT CYBOZU_MINIMUM_EXCEPTION)
target_compile_options(itls_mcl PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)

if(FIELD_ASSEMBLY)
  target_compile_definitions(itls_mcl PRIVATE ITLS_FIELD_ASSEMBLY MCL_BINT_ASM=0 MCL_MSM=0)
  # The code generator is the one part of mcl that needs the C++ library.
  target_link_libraries(itls_mcl INTERFACE $<IF:$<PLATFORM_ID:Darwin>,c++,stdc++>)
elseif(NOT EMSCRIPTEN)
  target_compile_definitions(itls_mcl PRIVATE MCL_DONT_USE_XBYAK MCL_BINT_ASM=0 MCL_MSM=0)
  # GCC would give the static members of templates a kind of symbol that cannot be made local.
  target_compile_options(itls_mcl PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  if(NOT ITLS_SANITIZE)
    # Its time is spent in the kernel.
    target_compile_options(itls_mcl PRIVATE -Os)
  endif()
endif()

# mcl takes int32_t for int, which with the GNU Arm toolchain is long.
if(BARE_METAL)
  target_compile_options(itls_mcl PRIVATE
    -U__INT32_TYPE__ -D__INT32_TYPE__=int -U__UINT32_TYPE__ -D__UINT32_TYPE__=unsigned)
endif()
