// The emulated board has no random number generator. So this reads /dev/urandom of the computer that runs
// QEMU, by semihosting. A real board must read its hardware generator here: its keys are only as good as
// these bytes. Without an emulator or a debugger, the first call stops the processor.
#include "ports/cortex-m/board/board.h"

enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_READ = 6, MODE_READ_BINARY = 1 };

static intptr_t call_host(uintptr_t operation, const uintptr_t *arguments) {
  intptr_t result = 0;
  __asm__ volatile("mov r0, %1\nmov r1, %2\nbkpt 0xab\nmov %0, r0"
                   : "=r"(result)
                   : "r"(operation), "r"(arguments)
                   : "r0", "r1", "memory");
  return result;
}

bool board_random(void *user, uint8_t *out, size_t size) {
  static const char PATH[] = "/dev/urandom";
  (void)user;
  intptr_t file =
      call_host(SYS_OPEN, (const uintptr_t[]){(uintptr_t)PATH, MODE_READ_BINARY, sizeof PATH - 1});
  if (file < 0) {
    return false;
  }
  intptr_t missing = call_host(SYS_READ, (const uintptr_t[]){(uintptr_t)file, (uintptr_t)out, size});
  call_host(SYS_CLOSE, (const uintptr_t[]){(uintptr_t)file});
  return missing == 0;
}
