# Firmware for QEMU's mps2-an386.

find_sources(board wasm/ports/cortex-m/board)
set(linker_script ${PROJECT_SOURCE_DIR}/ports/cortex-m/board/memory.ld)

# The sizes are the limits that the linker script holds the firmware to. What is left of the RAM is the heap.
function(add_firmware name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "CODE;RAM;STACK" SOURCES)
  add_executable(${name} EXCLUDE_FROM_ALL ${board} ports/cortex-m/console.c ${_SOURCES})
  set_target_properties(${name} PROPERTIES SUFFIX .elf LINK_DEPENDS ${linker_script})
  target_link_libraries(${name} PRIVATE itls_own_code)
  target_link_options(${name} PRIVATE -nostartfiles
    LINKER:--defsym=CODE_SIZE=${_CODE},--defsym=RAM_SIZE=${_RAM},--defsym=STACK_SIZE=${_STACK}
    LINKER:-T,${linker_script},-Map=${PROJECT_BINARY_DIR}/${name}.map)
endfunction()

# It links the library that is installed, and so can use only its API.
add_firmware(sensor-cortex-m4 CODE 160K RAM 56K STACK 19K SOURCES ports/cortex-m/modem.c ports/cortex-m/sensor.c)
target_link_libraries(sensor-cortex-m4 PRIVATE itls)

# ---- For test/device ----

add_firmware(timing-test CODE 256K RAM 64K STACK 32K SOURCES ${CHECKOUT}/test/device/timing.c)
target_link_libraries(timing-test PRIVATE itls_core itls_mcl itls_aws_lc)

# The vectors need every part of the library, and both roles at once.
add_firmware(vectors-test CODE 512K RAM 256K STACK 64K SOURCES ${CHECKOUT}/test/device/vectors.c)
add_public_vectors(vectors-test)
foreach(part IN LISTS OPTIONAL_PARTS)
  target_compile_options(vectors-test PRIVATE -UITLS_WITH_${part})
endforeach()
target_compile_options(vectors-test PRIVATE -UITLS_STACK_WIPE_SIZE -DITLS_STACK_WIPE_SIZE=${CORTEX_M4_WIPE_SIZE})

set_property(TARGET timing-test vectors-test PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
