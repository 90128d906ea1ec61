// All that the firmware needs from its board. A port to another board replaces this folder.
#ifndef ITLS_PORTS_CORTEX_M_BOARD_H
#define ITLS_PORTS_CORTEX_M_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { UART_CONSOLE, UART_MODEM } uart;

// The start-up code calls this before main.
void board_start(void);

void uart_write(uart port, const void *bytes, size_t size);
// Sleeps until all the bytes have come.
void uart_read(uart port, void *out, size_t size);

// These two have the form of the library's callbacks, and do not use `user`.
uint64_t board_uptime_ms(void *user);
bool board_random(void *user, uint8_t *out, size_t size);

// The clock's cycles since the start, mod 2^32, without those spent in uart_read and uart_write.
uint32_t board_working_cycles(void);

#endif
