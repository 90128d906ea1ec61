// What the start-up code shares with the board's drivers and the linker script.
#ifndef ITLS_PORTS_CORTEX_M_STARTUP_H
#define ITLS_PORTS_CORTEX_M_STARTUP_H

#include <stddef.h>
#include <stdint.h>

enum { IRQ_UART0_RECEIVE = 0, IRQ_UART1_RECEIVE = 2, IRQ_COUNT = 3 };

void on_reset(void);
void on_systick(void);
void on_uart_receive(void);

// memory.ld defines these addresses.
extern uint32_t stack_start[], stack_end[];
extern uint8_t data_start[], data_end[], bss_end[], heap_start[], heap_end[];
extern const uint8_t flash_start[], data_in_flash[], credential_start[], credential_end[];

static inline size_t bytes_between(const void *start, const void *end) {
  return (uintptr_t)end - (uintptr_t)start;
}

#endif
