// The network, through a modem on a UART. The firmware asks and the modem answers, so no byte arrives while
// the firmware is computing. Numbers are big-endian. scripts/device/modem.mjs is the modem of the emulated
// board.
//
//   request                                      answer
//   'O'                  open the connection     1 if it is open, or 0
//   'S' size:2 bytes     send on it              1 if they were taken, or 0
//   'R' most:2 ms:4      wait for bytes on it    size:2 bytes, with the size 0xffff once it has ended
//   'C'                  close it                1
//   'P' size:2 bytes     send one lone packet    1 if it was taken, or 0
#ifndef ITLS_PORTS_CORTEX_M_MODEM_H
#define ITLS_PORTS_CORTEX_M_MODEM_H

#include "itls/device.h"

extern const itls_transport MODEM;

bool modem_post(const uint8_t *packet, size_t size);

#endif
