# A Cortex-M4 without an operating system, with the GNU Arm toolchain and newlib. The library has no floating
# point, but a program that passes it in registers needs -mfloat-abi=hard and its -mfpu in these flags too.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER ${CMAKE_C_COMPILER} CACHE FILEPATH "")
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb --specs=nano.specs")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
# With these flags this covers the deepest call of either role, as test/device checks.
set(CORTEX_M4_WIPE_SIZE 20480)
set(ITLS_STACK_WIPE_SIZE ${CORTEX_M4_WIPE_SIZE} CACHE STRING "")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
