#include "handshake/record_size.h"

#include "common/fault.h"

// The extension counts the byte of a record's type, and a record_limits does not.
enum { TYPE_SIZE = 1, LEAST_RECORD_SIZE_LIMIT = 64, LARGEST_FRAGMENT_CODE = 4 };

static uint16_t own_limit(const handshake *hs) {
  uint32_t configured = hs->config->max_record_size;
  return configured == 0 ? ITLS_MAX_RECORD_SIZE : (uint16_t)configured;
}

static void put_limit(const handshake *hs, extensions *ext) {
  ext->present |= HAS_RECORD_SIZE_LIMIT;
  ext->record_size_limit = own_limit(hs) + TYPE_SIZE;
}

// A limit above the protocol's may be for a later version, and is no fault.
static itls_fault take_limit(const handshake *hs, const extensions *ext) {
  REQUIRE(ext->record_size_limit >= LEAST_RECORD_SIZE_LIMIT, BAD_RECORD_LIMIT);
  hs->records->limits = (record_limits){
      .sending = (uint16_t)min_size(ext->record_size_limit - TYPE_SIZE, ITLS_MAX_RECORD_SIZE),
      .receiving = own_limit(hs),
  };
  return ITLS_OK;
}

void client_offer_record_size(const handshake *hs, extensions *hello) {
  if (hs->config->max_record_size != 0) {
    put_limit(hs, hello);
  }
}

itls_fault client_settle_record_size(const handshake *hs, const extensions *encrypted) {
  return (encrypted->present & HAS_RECORD_SIZE_LIMIT) != 0 ? take_limit(hs, encrypted) : ITLS_OK;
}

// RFC 8449, section 5: of the two extensions, the older is ignored.
itls_fault server_settle_record_size(const handshake *hs) {
  const extensions *hello = &hs->server.hello.ext;
  hs->records->limits = (record_limits){0};
  if ((hello->present & HAS_RECORD_SIZE_LIMIT) != 0) {
    return take_limit(hs, hello);
  }
  if ((hello->present & HAS_MAX_FRAGMENT_LENGTH) != 0) {
    REQUIRE(hello->fragment_code >= 1 && hello->fragment_code <= LARGEST_FRAGMENT_CODE, BAD_RECORD_LIMIT);
    uint16_t size = (uint16_t)(256U << hello->fragment_code);
    hs->records->limits = (record_limits){.sending = size, .receiving = size, .covers_plaintext = true};
  }
  return ITLS_OK;
}

void server_answer_record_size(const handshake *hs, extensions *encrypted) {
  const extensions *hello = &hs->server.hello.ext;
  if ((hello->present & HAS_RECORD_SIZE_LIMIT) != 0) {
    put_limit(hs, encrypted);
  } else {
    encrypted->present |= hello->present & HAS_MAX_FRAGMENT_LENGTH;
    encrypted->fragment_code = hello->fragment_code;
  }
}
