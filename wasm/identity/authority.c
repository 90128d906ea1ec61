#include "identity/authority.h"

#include "common/fault.h"
#include "common/memory.h"
#include "common/reader.h"
#include "identity/name.h"

static itls_fault decode(itls_authority *authority) {
  TRY(authority->params.fault);
  parse state = {0};
  reader in = reader_start(&state, buffer_span(&authority->params));
  uint32_t version = read_uint(&in, 1, NULL);
  authority->domain = read_vector(&in, 1, 1, NULL);
  authority->epoch_seconds = read_uint(&in, 4, NULL);
  span ppub1 = read_bytes(&in, G1_SIZE, NULL);
  span ppub2 = read_bytes(&in, G2_SIZE, NULL);
  REQUIRE(reader_end(&in) && version == AUTHORITY_VERSION && name_is_valid(authority->domain), BAD_PARAMS);
  REQUIRE(g1_decode(&authority->ppub1, ppub1) && g2_decode(&authority->ppub2, ppub2), BAD_PARAMS);
  REQUIRE(pairings_equal(authority->context->cache, &authority->ppub1, g2_generator(), g1_generator(),
                         &authority->ppub2),
          BAD_PARAMS);

  hasher hash;
  hasher_start(&hash, HASH_SHA256);
  hasher_add(&hash, itls_text("itls1 authority"));
  hasher_add(&hash, buffer_span(&authority->params));
  authority->hash = hasher_peek(&hash);
  return ITLS_OK;
}

itls_fault itls_authority_load(itls_authority **out, itls_context *context, const uint8_t *params,
                               size_t size) {
  itls_authority *authority = itls_allocate(context, sizeof *authority);
  REQUIRE(authority != NULL, OUT_OF_MEMORY);
  authority->context = context;
  authority->references = 1;
  authority->params = buffer_on(&context->heap);
  put_bytes(&authority->params, (span){params, size});
  itls_fault fault = decode(authority);
  if (fault != ITLS_OK) {
    itls_authority_release(authority);
    return fault;
  }
  *out = authority;
  return ITLS_OK;
}

span itls_authority_params(const itls_authority *authority) { return buffer_span(&authority->params); }

span itls_authority_domain(const itls_authority *authority) { return authority->domain; }

uint32_t itls_authority_epoch_seconds(const itls_authority *authority) { return authority->epoch_seconds; }

itls_authority *authority_retain(itls_authority *authority) {
  authority->references++;
  return authority;
}

void itls_authority_release(itls_authority *authority) {
  if (authority != NULL && --authority->references == 0) {
    buffer_free(&authority->params);
    itls_release(authority->context, authority, sizeof *authority);
  }
}

span itls_authority_hash(const itls_authority *authority) { return digest_span(&authority->hash); }

span authority_id(const itls_authority *authority) { return (span){authority->hash.data, AUTHORITY_ID_SIZE}; }

bool authority_equal(const itls_authority *a, const itls_authority *b) {
  return span_equal(itls_authority_hash(a), itls_authority_hash(b));
}

static uint32_t epoch_at(const itls_authority *authority, int64_t time) {
  if (authority->epoch_seconds == 0 || time < 0) {
    return 0;
  }
  int64_t epoch = time / authority->epoch_seconds;
  return epoch > UINT32_MAX ? UINT32_MAX : (uint32_t)epoch;
}

epoch_range epochs_allowed(const itls_authority *authority, int64_t now, uint32_t tolerance) {
  uint32_t current = epoch_at(authority, now);
  return (epoch_range){
      .first = current - (epoch_at(authority, now - tolerance) < current),
      .current = current,
      .last = current + (epoch_at(authority, now + tolerance) > current),
  };
}
