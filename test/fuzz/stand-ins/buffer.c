// A buffer with no room to spare, which moves whenever it grows. ASan then sees one byte too many, and a
// pointer that is kept across a write.
#include "common/bytes.h"
#include "common/memory.h"

uint8_t *put_space(buffer *out, size_t size) {
  if (out->fault != ITLS_OK) {
    return NULL;
  }
  buffer larger = {memory_alloc(out->heap, out->size + size), out->size + size, out->size + size, ITLS_OK,
                   out->heap};
  if (larger.data == NULL) {
    out->fault = ITLS_FAULT_OUT_OF_MEMORY;
    return NULL;
  }
  span_copy(larger.data, buffer_span(out));
  buffer_free(out);
  *out = larger;
  return out->data + out->size - size;
}
