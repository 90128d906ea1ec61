// The vector table, and what runs before main. libitls needs no C++ constructors, so none are run.
#include "ports/cortex-m/board/startup.h"

#include <string.h>

#include "ports/cortex-m/board/board.h"

int main(void);

static _Noreturn void halt(const char *why) {
  uart_write(UART_CONSOLE, why, strlen(why));
  for (;;) {
    __asm__ volatile("wfi");
  }
}

static void on_fault(void) { halt("halted: a processor fault, or QEMU was started without -semihosting\n"); }

// The C library's would bring in its signals and files.
_Noreturn void abort(void);
_Noreturn void abort(void) { halt("halted: abort\n"); }

void on_reset(void) {
  memcpy(data_start, data_in_flash, bytes_between(data_start, data_end));
  memset(data_end, 0, bytes_between(data_end, bss_end));
  board_start();
  halt(main() == 0 ? "halted: done\n" : "halted: failed\n");
}

typedef void handler(void);

// The other faults are disabled, and so arrive as hard faults.
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  handler *reset;
  handler *non_maskable;
  handler *hard_fault;
  handler *unused[11];
  handler *systick;
  handler *interrupts[IRQ_COUNT];
} VECTORS = {
    .stack = stack_end,
    .reset = on_reset,
    .non_maskable = on_fault,
    .hard_fault = on_fault,
    .systick = on_systick,
    .interrupts = {[IRQ_UART0_RECEIVE] = on_uart_receive, [IRQ_UART1_RECEIVE] = on_uart_receive},
};
