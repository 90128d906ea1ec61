// One exchange with the authority service, which answers in the compact form (docs/protocol.md, section 13).
#ifndef ITLS_DEVICE_SERVICE_H
#define ITLS_DEVICE_SERVICE_H

#include "device/driver.h"

enum { REPLY_HEADER_SIZE = 5 };

// It starts zeroed.
typedef struct {
  driver link;
  uint8_t header[REPLY_HEADER_SIZE];
  size_t header_filled;
  uint8_t *body;
  size_t body_size;
  size_t body_filled;
} service_call;

// Whatever this returns, service_end follows it.
itls_fault service_connect(service_call *call, itls_context *context, const itls_device_config *config,
                           itls_config *settings);
itls_fault service_send(service_call *call, span line);
// `credential` is empty if no renewal is due. A refusal is returned as its fault.
itls_fault service_receive(service_call *call, span *credential);
void service_end(service_call *call);

#endif
