#include "ports/cortex-m/console.h"

#include "ports/cortex-m/board/board.h"

void print(const char *text) { uart_write(UART_CONSOLE, text, strlen(text)); }

void print_field(const char *name, uint32_t value) {
  char digits[sizeof "4294967295"] = {0};
  char *first = &digits[sizeof digits - 1];
  do {
    *--first = (char)('0' + (value % 10));
    value /= 10;
  } while (value > 0);
  print(" ");
  print(name);
  print("=");
  print(first);
}

void print_escaped(itls_bytes bytes) {
  static const char HEX[] = "0123456789abcdef";
  for (size_t i = 0; i < bytes.size; i++) {
    uint8_t byte = bytes.data[i];
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      uart_write(UART_CONSOLE, &byte, 1);
    } else {
      print((const char[]){'\\', 'x', HEX[byte >> 4], HEX[byte & 15], '\0'});
    }
  }
}

bool read_line(char *out, size_t size) {
  size_t length = 0;
  for (;;) {
    char next = 0;
    uart_read(UART_CONSOLE, &next, 1);
    bool is_end = next == '\n' || next == '\r';
    if (is_end && length > 0) {
      out[length < size ? length : 0] = '\0';
      return length < size;
    }
    if (!is_end && length < size) {
      out[length++] = next;
    }
  }
}
