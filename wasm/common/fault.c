#include "common/fault.h"

#define FAULT_ROW(name, alert) {#name, ITLS_ALERT_##alert},
static const struct {
  const char *name;
  uint8_t alert;
} FAULTS[ITLS_FAULT_COUNT] = {{"OK", ITLS_ALERT_NONE}, ITLS_FAULTS(FAULT_ROW)};

const char *itls_fault_name(itls_fault fault) {
  return (unsigned)fault < ITLS_FAULT_COUNT ? FAULTS[fault].name : NULL;
}

uint8_t fault_alert(itls_fault fault) {
  return (unsigned)fault < ITLS_FAULT_COUNT ? FAULTS[fault].alert : ITLS_ALERT_INTERNAL_ERROR;
}
