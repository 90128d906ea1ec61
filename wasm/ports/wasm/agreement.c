// The agreement job, for a host that runs it apart from its handshake: on a thread, or in the addon.
#include "identity/agreement.h"
#include "ports/wasm/port.h"

EXPORT(uint32_t, agreement_version, void) { return AGREEMENT_VERSION; }

EXPORT(size_t, agreement_job_size, void) { return ITLS_AGREEMENT_JOB_SIZE; }

EXPORT(size_t, agreement_result_size, void) { return ITLS_AGREEMENT_RESULT_SIZE; }

EXPORT(itls_fault, agreement_run, const uint8_t *job, uint8_t *result) {
  return itls_agreement_run(port_context, job, result);
}

EXPORT(void, agreement_forget_keys, void) { itls_agreement_forget_keys(port_context); }
