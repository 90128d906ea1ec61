// Arm's MPS2 board with the AN386 image, as QEMU emulates it. The addresses are from Arm's application note.
#include "ports/cortex-m/board/board.h"
#include "ports/cortex-m/board/startup.h"

enum { CLOCK_HZ = 25000000, BAUD = 115200 };

typedef struct {
  uint32_t data;
  uint32_t state;
  uint32_t control;
  uint32_t interrupts; // writing 1 clears one
  uint32_t divider;
} uart_registers;

enum { STATE_TX_FULL = 1, STATE_RX_FULL = 2 };
enum { CONTROL_TX = 1, CONTROL_RX = 2, CONTROL_RX_INTERRUPT = 8, INTERRUPT_RX = 2 };

typedef struct {
  uint32_t control;
  uint32_t reload;
  uint32_t current;
} systick_registers;

enum { SYSTICK_ON = 1, SYSTICK_INTERRUPT = 2, SYSTICK_CORE_CLOCK = 4 };

static volatile uart_registers *const UARTS[] = {(uart_registers *)0x40004000, (uart_registers *)0x40005000};
static volatile systick_registers *const SYSTICK = (systick_registers *)0xe000e010;
static volatile uint32_t *const ENABLE_INTERRUPTS = (uint32_t *)0xe000e100;
static volatile const uint32_t *const CYCLE_COUNTER = (uint32_t *)0x40028018;

static volatile uint64_t uptime_ms;
static uint32_t uart_cycles;

void on_systick(void) { uptime_ms++; }

// A received byte only has to end the sleep in uart_read.
void on_uart_receive(void) {
  UARTS[UART_CONSOLE]->interrupts = INTERRUPT_RX;
  UARTS[UART_MODEM]->interrupts = INTERRUPT_RX;
}

void board_start(void) {
  for (uart port = UART_CONSOLE; port <= UART_MODEM; port++) {
    UARTS[port]->divider = CLOCK_HZ / BAUD;
    UARTS[port]->control = CONTROL_TX | CONTROL_RX | CONTROL_RX_INTERRUPT;
  }
  *ENABLE_INTERRUPTS = 1 << IRQ_UART0_RECEIVE | 1 << IRQ_UART1_RECEIVE;
  SYSTICK->reload = (CLOCK_HZ / 1000) - 1;
  SYSTICK->current = 0;
  SYSTICK->control = SYSTICK_ON | SYSTICK_INTERRUPT | SYSTICK_CORE_CLOCK;
}

void uart_write(uart port, const void *bytes, size_t size) {
  uint32_t start = *CYCLE_COUNTER;
  for (size_t i = 0; i < size; i++) {
    while (UARTS[port]->state & STATE_TX_FULL) {
    }
    UARTS[port]->data = ((const uint8_t *)bytes)[i];
  }
  uart_cycles += *CYCLE_COUNTER - start;
}

void uart_read(uart port, void *out, size_t size) {
  uint32_t start = *CYCLE_COUNTER;
  for (size_t i = 0; i < size; i++) {
    // Interrupts are masked around the test, or a byte that came just after it would not end the sleep.
    __asm__ volatile("cpsid i" ::: "memory");
    while (!(UARTS[port]->state & STATE_RX_FULL)) {
      __asm__ volatile("wfi\ncpsie i\nisb\ncpsid i" ::: "memory");
    }
    __asm__ volatile("cpsie i" ::: "memory");
    ((uint8_t *)out)[i] = (uint8_t)UARTS[port]->data;
  }
  uart_cycles += *CYCLE_COUNTER - start;
}

uint32_t board_working_cycles(void) { return *CYCLE_COUNTER - uart_cycles; }

// The count is read in two halves, between which it may change.
uint64_t board_uptime_ms(void *user) {
  (void)user;
  uint64_t first = 0;
  do {
    first = uptime_ms;
  } while (first != uptime_ms);
  return first;
}
