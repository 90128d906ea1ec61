#include "handshake/retry.h"

#include "common/fault.h"

// A hash of the parts of a hello that a retry may not change and that this server acts on.
static digest fixed_parts(const client_hello *hello) {
  const identity_share *share = &hello->ext.identity;
  const span parts[] = {
      hello->random,   hello->session_id,   hello->suites, hello->ext.versions,
      hello->ext.alpn, {&share->scheme, 1}, share->name,
  };
  hasher hash;
  hasher_start(&hash, HASH_SHA256);
  for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
    uint8_t size[2];
    store_uint(size, parts[i].size, 2);
    hasher_add(&hash, SPAN_OF(size));
    hasher_add(&hash, parts[i]);
  }
  return hasher_peek(&hash);
}

itls_fault server_send_retry(handshake *hs) {
  const session *settled = hs->settled;
  hs->retried = true;
  hs->server.first_hello = fixed_parts(&hs->server.hello);
  digest first_hello = transcript_hash(&hs->messages, settled->suite->hash);
  transcript_restart(&hs->messages, &first_hello);

  server_hello retry = {
      .legacy_version = hs->records->kind->legacy_version,
      .is_retry = true,
      .session_id = hs->server.hello.session_id,
      .suite = settled->suite->id,
      .ext.present = HAS_SUPPORTED_VERSIONS | HAS_IDENTITY_SHARE,
      .ext.versions = SPAN_OF(hs->records->kind->version),
      .ext.identity = party_share(&settled->client, settled->scheme, NO_BYTES),
  };
  buffer message = {0};
  encode_server_hello(&message, &retry);
  return send_message(hs, &message);
}

itls_fault server_check_second_hello(const handshake *hs) {
  const client_hello *hello = &hs->server.hello;
  digest repeated = fixed_parts(hello);
  REQUIRE(span_equal(digest_span(&repeated), digest_span(&hs->server.first_hello)), HELLO_CHANGED);
  REQUIRE((hello->ext.present & (HAS_EARLY_DATA | HAS_EARLY_KEY | HAS_COOKIE)) == 0, HELLO_CHANGED);
  return ITLS_OK;
}
