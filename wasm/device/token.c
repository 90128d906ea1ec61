#include "device/token.h"

#include "common/fault.h"
#include "identity/name.h"

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static bool is_space(uint8_t character) {
  return character == ' ' || (character >= '\t' && character <= '\r');
}

// The digit's value plus 1, or 0 for no digit. The text may be a key, so each digit takes the same steps.
static uint32_t rank_of(uint8_t character) {
  uint32_t rank = 0;
  for (uint32_t i = 0; i < 64; i++) {
    rank |= (i + 1) & ((((uint32_t)ALPHABET[i] ^ character) - 1) >> 8);
  }
  return rank;
}

bool itls_decode_base64url(uint8_t *out, size_t *size, itls_bytes text) {
  size_t written = 0;
  uint32_t bits = 0;
  unsigned count = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (is_space(text.data[i])) {
      continue;
    }
    uint32_t rank = rank_of(text.data[i]);
    count += 6;
    if (rank == 0 || (count >= 8 && written == *size)) {
      return false;
    }
    bits = bits << 6 | (rank - 1);
    if (count >= 8) {
      count -= 8;
      out[written++] = (uint8_t)(bits >> count);
    }
  }
  *size = written;
  return count < 6 && (bits & ((1U << count) - 1)) == 0;
}

span encode_base64url(uint8_t *out, span bytes) {
  size_t size = ((bytes.size * 4) + 2) / 3;
  for (size_t i = 0; i < size; i++) {
    size_t at = i * 6 / 8;
    unsigned pair = (unsigned)bytes.data[at] << 8 | (at + 1 < bytes.size ? bytes.data[at + 1] : 0);
    out[i] = (uint8_t)ALPHABET[pair >> (10 - (i * 6 % 8)) & 63];
  }
  return (span){out, size};
}

// Fletcher-16.
static bool has_checksum(span body, const uint8_t *checksum) {
  unsigned sum = 0;
  unsigned sum_of_sums = 0;
  for (size_t i = 0; i < body.size; i++) {
    sum = (sum + body.data[i]) % 255;
    sum_of_sums = (sum_of_sums + sum) % 255;
  }
  return checksum[0] == sum_of_sums && checksum[1] == sum;
}

itls_fault token_decode(token *out, span text) {
  static const uint8_t BYTE_ORDER_MARK[] = {0xef, 0xbb, 0xbf};
  if (text.size >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0) {
    span_take(&text, 3);
  }
  while (text.size > 0 && is_space(text.data[0])) {
    span_take(&text, 1);
  }
  size_t size = sizeof out->bytes;
  span prefix = itls_text("itls1.");
  REQUIRE(span_equal(span_take(&text, prefix.size), prefix), BAD_TOKEN);
  REQUIRE(itls_decode_base64url(out->bytes, &size, text) && size > TOKEN_CHECKSUM_SIZE, BAD_TOKEN);
  span rest = {out->bytes, size - TOKEN_CHECKSUM_SIZE};
  REQUIRE(has_checksum(rest, rest.data + rest.size), BAD_TOKEN);
  out->id = span_take(&rest, TOKEN_ID_SIZE);
  out->key = span_take(&rest, TOKEN_KEY_SIZE);
  out->authority_hash = span_take(&rest, ITLS_AUTHORITY_HASH_SIZE);
  out->name = rest;
  return name_is_valid(rest) ? ITLS_OK : ITLS_FAULT_BAD_TOKEN;
}
