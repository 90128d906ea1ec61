#include "ports/cortex-m/modem.h"

#include "ports/cortex-m/board/board.h"

enum { ENDED = 0xffff, MOST = ENDED - 1 };

static void write_number(uint32_t value, int size) {
  while (size-- > 0) {
    uart_write(UART_MODEM, &(uint8_t){(uint8_t)(value >> (8 * size))}, 1);
  }
}

static uint8_t read_byte(void) {
  uint8_t byte = 0;
  uart_read(UART_MODEM, &byte, 1);
  return byte;
}

static bool ask(char request) {
  write_number((uint8_t)request, 1);
  return read_byte() == 1;
}

static bool ask_with(char request, const uint8_t *bytes, size_t size) {
  write_number((uint8_t)request, 1);
  write_number((uint32_t)size, 2);
  uart_write(UART_MODEM, bytes, size);
  return read_byte() == 1;
}

static bool open_connection(void *user) {
  (void)user;
  return ask('O');
}

static bool send_bytes(void *user, const uint8_t *bytes, size_t size) {
  (void)user;
  bool is_taken = true;
  for (size_t at = 0; at < size && is_taken; at += MOST) {
    is_taken = ask_with('S', bytes + at, size - at < MOST ? size - at : MOST);
  }
  return is_taken;
}

static int receive_bytes(void *user, uint8_t *out, size_t capacity, uint32_t wait_ms) {
  (void)user;
  size_t most = capacity < MOST ? capacity : MOST;
  write_number('R', 1);
  write_number((uint32_t)most, 2);
  write_number(wait_ms, 4);
  size_t size = (size_t)read_byte() << 8;
  size |= read_byte();
  if (size > most) {
    return -1;
  }
  uart_read(UART_MODEM, out, size);
  return (int)size;
}

static void close_connection(void *user) {
  (void)user;
  ask('C');
}

const itls_transport MODEM = {
    .open = open_connection, .send = send_bytes, .receive = receive_bytes, .close = close_connection};

bool modem_post(const uint8_t *packet, size_t size) { return size <= MOST && ask_with('P', packet, size); }
