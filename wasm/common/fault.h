// Passing faults up the stack.
#ifndef ITLS_COMMON_FAULT_H
#define ITLS_COMMON_FAULT_H

#include "itls/itls.h"

// Returns the call's fault, if it has one. Only for functions with nothing of their own to free.
#define TRY(call)                                                                                            \
  do {                                                                                                       \
    itls_fault tried = (call);                                                                               \
    if (tried != ITLS_OK) {                                                                                  \
      return tried;                                                                                          \
    }                                                                                                        \
  } while (0)

#define REQUIRE(condition, fault) TRY((condition) ? ITLS_OK : ITLS_FAULT_##fault)

// The alert to send, or ITLS_ALERT_NONE.
uint8_t fault_alert(itls_fault fault);

#endif
