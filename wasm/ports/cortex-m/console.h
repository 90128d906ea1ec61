// Lines of text on the console's UART, without stdio.
#ifndef ITLS_PORTS_CORTEX_M_CONSOLE_H
#define ITLS_PORTS_CORTEX_M_CONSOLE_H

#include "itls/base.h"

void print(const char *text);
// Prints " name=value".
void print_field(const char *name, uint32_t value);
// Prints a peer's bytes, with \xNN for a backslash and for each byte that a terminal could act on.
void print_escaped(itls_bytes bytes);

// Waits for a line that is not empty. Returns false if it did not fit, with its NUL, in `size` bytes.
bool read_line(char *out, size_t size);

#endif
