// RFC 8448's sections 3 to 7 through the real machines: each role alone, fed the trace's other side. Every
// record that it writes must be the trace's. Certificate, CertificateVerify, EndOfEarlyData, Finished,
// ChangeCipherSpec, data and alerts are the core's own work, as are X25519 and all keys.
//
// These steps are substituted or skipped:
//
// section  role    step                  what is done, and why
// all      client  ClientHello           Replaced: ours has other extensions in another order. Its random,
//                                        session id, suites, key share, cookie and PSK identity must match.
//                                        The extensions that count as offered become the trace's.
// all      client  first record version  Skipped: the trace has 0x0301 and we send 0x0303; both are allowed.
// all      server  ServerHello           Replaced: the extensions' order differs. All its values must match.
// all      server  EncryptedExtensions   Replaced: we send no supported_groups or server_name. Its
//                                        early_data and record_size_limit must be there if the trace's are.
// all      server  (not in the trace)    Our ticket of no lifetime, which confirms the client, is checked and
//                                        dropped, and its sequence number is used again.
// 3, 5-7   both    signatures, chains    The host's work. It gives the trace's signature, and checks the
//                                        chain, scheme, content and signature that it is given.
// 3        server  NewSessionTicket      Given to the record layer: we issue none to a plain TLS client.
// 3        both    resumption secret     Skipped: we neither issue nor use plain TLS tickets.
// 4        both    the PSK               Put in place as a resumption PSK, for the same reason. The server
//                                        checks binder and age itself; the client's binder is psk_binder's,
//                                        called from here on the replaced hello.
// 4        both    early exporter        Skipped: the core has none.
// 4-7      both    resumption master     Skipped: nothing uses it. rfc8448_test.c checks these secrets.
// 5        both    P-256                 The host's work. It gives the trace's values, and checks the scalar
//                                        and point that it is given.
// 5        server  choice of group       Forced: we would take the first hello's X25519 share.
// 5        server  HelloRetryRequest     Replaced: the cookie is of another server's making. Its suite and
//                                        group must match.
// 5        server  the echoed cookie     Skipped: we would refuse it as forged. The second hello is read with
//                                        that extension renumbered, and hashed as it is in the trace.
// 6        server  CertificateRequest    Replaced: we list other signature schemes.
#include "harness/check.h"
#include "harness/conversation.h"
#include "harness/inside.h"
#include "harness/trace.h"

static const char SIMPLE[] = "Simple 1-RTT Handshake";

enum { MAX_MESSAGES = 8, NOW = 1000000 };

typedef struct {
  size_t records; // written, and equal to the trace's
  size_t own_messages;
  size_t replaced_messages;
  size_t chains;
  size_t signatures_made;
  size_t signatures_checked;
  size_t p256_values;
} tally;

// What one role does in a trace.
typedef struct {
  span messages[MAX_MESSAGES];
  size_t message_count;
  tape private_keys;
  span p256_scalar;
  span p256_point;
  span chain;
  certificate_verify verify;
  span signed_content;
} part;

static struct replay {
  const char *title;
  itls_role role;
  part own;
  part peer;
  span psk; // or empty
  bool asks_certificate;
  span retry; // or empty
  tally done;
} now;

// ---- Reading the trace ----

static client_hello client_hello_of(span message) {
  client_hello hello;
  CHECK_OK(decode_client_hello(&(parse){0}, message, &hello));
  return hello;
}

static server_hello server_hello_of(span message) {
  server_hello hello;
  CHECK_OK(decode_server_hello(&(parse){0}, message, &hello));
  return hello;
}

static span chain_of(span message) {
  // These hold one certificate: an empty context, the list's length, the entry, and its empty extensions.
  span_take(&message, MESSAGE_HEADER_SIZE + 1 + 3);
  return span_take(&message, message.size - 2);
}

// RFC 8446, section 4.4.3.
static span content_signed_by(itls_role role, span messages) {
  tape content = {0};
  while (content.size < 64) {
    tape_add(&content, itls_text(" "));
  }
  tape_add(&content, itls_text("TLS 1.3, "));
  tape_add(&content, itls_text(role_name(role)));
  tape_add(&content, itls_text(" CertificateVerify"));
  tape_add(&content, from_hex("00"));
  digest hash = hash_of(HASH_SHA256, messages);
  tape_add(&content, digest_span(&hash));
  return tape_span(&content);
}

static void read_message(part *author, itls_role role, span message, tape *hashed) {
  CHECK(author->message_count < MAX_MESSAGES);
  author->messages[author->message_count++] = message;
  if (message.data[0] == CERTIFICATE) {
    author->chain = chain_of(message);
  } else if (message.data[0] == CERTIFICATE_VERIFY) {
    CHECK_OK(decode_certificate_verify(&(parse){0}, message, &author->verify));
    author->signed_content = content_signed_by(role, tape_span(hashed));
  } else if (message.data[0] == SERVER_HELLO && server_hello_of(message).is_retry) {
    now.retry = message;
    digest first_hello = hash_of(HASH_SHA256, tape_take(hashed));
    tape_add(hashed, from_hex("fe000020"));
    tape_add(hashed, digest_span(&first_hello));
  }
  now.asks_certificate |= message.data[0] == CERTIFICATE_REQUEST;
  tape_add(hashed, message);
}

static void read_step(const vector *step, tape *hashed) {
  part *author = step_author(step) == now.role ? &now.own : &now.peer;
  if (step_mentions(step, "create an ephemeral")) {
    tape_add(&author->private_keys, step_value(step, "private key"));
  }
  if (step_mentions(step, "P-256 key pair")) {
    author->p256_scalar = step_value(step, "private key");
    author->p256_point = step_value(step, "public key");
  }
  if (step_mentions(step, "construct")) {
    // A hello with a PSK is constructed without its binders, and is whole only in its record.
    bool lacks_binders = now.psk.size > 0 && step_mentions(step, "ClientHello");
    span message = lacks_binders ? trace_find(now.title, "send handshake", "payload") : step_message(step);
    read_message(author, step_author(step), message, hashed);
  }
}

static void read_trace(const char *title, itls_role role) {
  now = (struct replay){.title = title, .role = role};
  if (trace_find(title, "PSK binder", "finished").size > 0) {
    now.psk = trace_find(SIMPLE, "generate resumption secret", "expanded");
  }
  tape hashed = {0};
  for (size_t i = 0; i < trace_length(title); i++) {
    vector step = trace_step(title, i);
    read_step(&step, &hashed);
  }
}

// The ticket that section 4 resumes from.
static new_session_ticket simple_ticket(void) {
  new_session_ticket ticket;
  span message = trace_find(SIMPLE, "construct a NewSessionTicket", "NewSessionTicket");
  CHECK_OK(decode_new_session_ticket(&(parse){0}, message, &ticket));
  return ticket;
}

static pre_shared_key resumption_psk(void) {
  return psk_for_resumption(suite_by_id(ITLS_AES_128_GCM_SHA256), simple_ticket().ext.max_early_data,
                            now.psk);
}

// ---- The certificate host ----

static itls_fault verify_chain(void *receiver) {
  const side *self = receiver;
  CHECK_BYTES(tape_span(&self->peer_chain), now.peer.chain);
  now.done.chains++;
  return ITLS_OK;
}

static bool verify_signature(void *receiver, uint32_t scheme, span content, span signature) {
  (void)receiver;
  CHECK_NUMBER(scheme, now.peer.verify.scheme);
  CHECK_BYTES(content, now.peer.signed_content);
  CHECK_BYTES(signature, now.peer.verify.signature);
  now.done.signatures_checked++;
  return true;
}

static span sign(void *receiver, uint32_t scheme, span content) {
  (void)receiver;
  CHECK_NUMBER(scheme, now.own.verify.scheme);
  CHECK_BYTES(content, now.own.signed_content);
  now.done.signatures_made++;
  return now.own.verify.signature;
}

static span p256(span scalar_bytes, span peer) {
  CHECK_BYTES(scalar_bytes, now.own.p256_scalar);
  now.done.p256_values++;
  if (peer.size == 0) {
    return now.own.p256_point;
  }
  CHECK_BYTES(peer, now.peer.p256_point);
  return trace_find(now.title, "extract secret \"handshake\"", "IKM");
}

// ---- Replacing messages ----

static void adopt_client_hello(handshake *hs, span own_bytes, span wanted_bytes) {
  client_hello own = client_hello_of(own_bytes);
  client_hello wanted = client_hello_of(wanted_bytes);
  CHECK_BYTES(own.random, wanted.random);
  CHECK_BYTES(own.session_id, wanted.session_id);
  // An external PSK, which this one is until now, rules out the last suite for its hash.
  CHECK_BYTES(own.suites, ((span){wanted.suites.data, wanted.suites.size - (now.psk.size > 0 ? 2 : 0)}));
  CHECK_BYTES(own.ext.share.offered, wanted.ext.share.offered);
  CHECK_BYTES(own.ext.cookie, wanted.ext.cookie);
  CHECK_BYTES(own.ext.psk.first.identity, wanted.ext.psk.first.identity);
  CHECK_NUMBER(own.ext.present & HAS_EARLY_DATA, wanted.ext.present & HAS_EARLY_DATA);
  hs->client.offered = wanted.ext.present;
  if (now.psk.size > 0) {
    hs->psk.external = false;
    digest binder = psk_binder(&hs->psk, hs->records->kind->label_prefix, hs->messages, wanted_bytes,
                               wanted.ext.psk.binders.size);
    CHECK_BYTES(digest_span(&binder), wanted.ext.psk.first.binder);
  }
}

static void compare_server_hellos(server_hello own, server_hello wanted) {
  CHECK_BYTES(own.random, wanted.random);
  CHECK_BYTES(own.session_id, wanted.session_id);
  CHECK_NUMBER(own.suite, wanted.suite);
  CHECK_NUMBER(own.ext.present, wanted.ext.present & ~(uint32_t)HAS_COOKIE);
  CHECK_BYTES(own.ext.versions, wanted.ext.versions);
  CHECK_NUMBER(own.ext.share.group, wanted.ext.share.group);
  CHECK_BYTES(own.ext.share.key, wanted.ext.share.key);
  CHECK_NUMBER(own.ext.psk.selected, wanted.ext.psk.selected);
}

static uint32_t encrypted_extensions_in(span message) {
  extensions ext;
  CHECK_OK(decode_encrypted_extensions(&(parse){0}, message, &ext));
  return ext.present;
}

static void rewrite(handshake *hs, buffer *message) {
  if (message->data[0] == NEW_SESSION_TICKET) {
    return;
  }
  size_t index = now.done.own_messages + now.done.replaced_messages;
  CHECK(index < now.own.message_count);
  span wanted = now.own.messages[index];
  span own = buffer_span(message);
  CHECK_OK(message->fault);
  CHECK_NUMBER(own.data[0], wanted.data[0]);
  switch (own.data[0]) {
  case CLIENT_HELLO:
    adopt_client_hello(hs, own, wanted);
    break;
  case SERVER_HELLO:
    compare_server_hellos(server_hello_of(own), server_hello_of(wanted));
    break;
  case ENCRYPTED_EXTENSIONS:
    CHECK_NUMBER(encrypted_extensions_in(own),
                 encrypted_extensions_in(wanted) & (HAS_EARLY_DATA | HAS_RECORD_SIZE_LIMIT));
    break;
  case CERTIFICATE_REQUEST:
    break;
  default:
    CHECK_BYTES(own, wanted);
    now.done.own_messages++;
    return;
  }
  buffer_free(message);
  put_bytes(message, wanted);
  now.done.replaced_messages++;
}

// ---- Steering the server, in its pauses ----

static itls_fault take_resumption_psk(handshake *hs, const itls_answer *answer) {
  hs->psk = resumption_psk();
  hs->server.issued = NOW;
  hs->server.age_add = simple_ticket().age_add;
  hs->server.same_protocol = true;
  return answer->refusal;
}

static void steer_server(side *self) {
  handshake *hs = self->connection->hs;
  if (self->paused && self->pause == ITLS_EVENT_FIND_PSK) {
    CHECK_BYTES(self->question, simple_ticket().ticket);
    hs->paused = take_resumption_psk;
  }
  if (!self->paused || self->pause != ITLS_EVENT_ADMIT || now.retry.size == 0) {
    return;
  }
  if (hs->retried) {
    hs->messages = hs->server.before_hello;
    transcript_add(&hs->messages, now.peer.messages[1]);
  } else {
    hs->server.retry.group = server_hello_of(now.retry).ext.share.group;
  }
}

static span with_cookie_hidden(span record) {
  uint8_t *copy = scratch_copy(record);
  span cookie =
      client_hello_of((span){copy + RECORD_HEADER_SIZE, record.size - RECORD_HEADER_SIZE}).ext.cookie;
  if (cookie.size > 0) {
    const uint16_t unassigned = 0x0a0a;                         // RFC 8701
    store_uint(copy + (cookie.data - copy) - 6, unassigned, 2); // before two lengths
  }
  return (span){copy, record.size};
}

static void take_back_acceptance(side *self) {
  secret from = {{.size = HASH_SHA256}, "tls13 "};
  span_copy(from.value.data, trace_find(now.title, "tls13 s ap traffic", "expanded"));
  traffic keys;
  traffic_start(&keys, ITLS_LEVEL_APPLICATION, suite_by_id(ITLS_AES_128_GCM_SHA256), &from, NULL);
  span record = tape_take(&self->output);
  CHECK(record.size > RECORD_HEADER_SIZE);
  uint8_t type = 0;
  span content = NO_BYTES;
  CHECK_OK(traffic_open(&keys, scratch_copy(record), record.size, &type, &content));
  new_session_ticket ticket;
  CHECK(type == HANDSHAKE && content.data[0] == NEW_SESSION_TICKET);
  CHECK_OK(decode_new_session_ticket(&(parse){0}, content, &ticket));
  CHECK_NUMBER(ticket.lifetime, 0);
  stream_of(self)->writing.sequence = 0;
}

static void send_ticket(side *self, span message) {
  record_layer *records = side_enter(self)->records;
  CHECK_OK(records->as_channel.kind->send(&records->as_channel, message));
  side_leave(self, records->kind->flush(records));
  now.done.replaced_messages++;
}

// ---- The replay ----

static setup client_setup(setup given) {
  client_hello hello = client_hello_of(now.own.messages[0]);
  tape draws = {0};
  tape_add(&draws, hello.random);
  tape_add(&draws, hello.session_id);
  tape_add(&draws, tape_span(&now.own.private_keys));
  given.dice.bytes = tape_span(&draws);
  set_suites(&given, hello.suites);
  given.config.client.host_name = itls_text("server");
  given.config.client.fills_key_share = true;
  given.config.client.middlebox_mode = hello.session_id.size > 0;
  if (now.psk.size > 0) {
    given.config.client.psk =
        (itls_psk){now.psk, ITLS_AES_128_GCM_SHA256, ITLS_PSK_DHE_KE, 1024}; // as the ticket says
    given.config.client.psk_identity = simple_ticket().ticket;
    given.early_message = trace_find(now.title, "send application_data", "payload");
  }
  return given;
}

static setup server_setup(setup given) {
  tape draws = {0};
  tape_add(&draws, tape_span(&now.own.private_keys));
  tape_add(&draws, server_hello_of(now.own.messages[now.retry.size > 0]).random);
  given.dice.bytes = tape_span(&draws);
  set_suites(&given, from_hex("130113021303"));
  given.config.server.finds_psks = true;
  given.config.server.client_certificate =
      now.asks_certificate ? ITLS_CLIENT_CERTIFICATE_REQUIRED : ITLS_CLIENT_CERTIFICATE_NONE;
  given.after_call = steer_server;
  return given;
}

static setup own_setup(void) {
  setup given = setup_for(now.role);
  given.time = NOW;
  given.config.certificates =
      (itls_certificate_config){.chain = now.own.chain, .signature_schemes = {now.own.verify.scheme}};
  given.certificates = (certificate_host){verify_chain, verify_signature, sign, p256};
  given.rewrite = rewrite;
  return now.role == ITLS_ROLE_CLIENT ? client_setup(given) : server_setup(given);
}

static void write_record(side *self, const vector *step) {
  span payload = step_value(step, "payload");
  if (step_mentions(step, "alert")) {
    side_close(self);
  } else if (step_mentions(step, "application_data") && self->open) { // side_start writes early data
    side_send(self, ITLS_KIND_BINARY, payload);
  } else if (step_mentions(step, "handshake") && payload.data[0] == NEW_SESSION_TICKET) {
    send_ticket(self, payload);
  }
  CHECK_OK(self->fault);

  span record = step_value(step, "complete record");
  uint8_t *expected = scratch_copy(record);
  if (now.role == ITLS_ROLE_CLIENT && now.done.records == 0) {
    CHECK_NUMBER(expected[2], 1);
    expected[2] = 3;
  }
  span written = tape_take(&self->output);
  CHECK_BYTES(span_take(&written, record.size), ((span){expected, record.size}));
  tape_add(&self->output, written);
  now.done.records++;
}

static void read_record(side *self, const vector *step) {
  span record = step_value(step, "complete record");
  bool is_server = now.role == ITLS_ROLE_SERVER;
  bool was_confirmed = self->confirmed;
  side_receive(self, is_server && record.data[0] == HANDSHAKE ? with_cookie_hidden(record) : record);
  CHECK_OK(self->fault);
  if (step_mentions(step, "application_data")) {
    bool is_early = is_server && !self->confirmed;
    CHECK_BYTES(tape_take(is_early ? &self->early_data : &self->data), step_value(step, "payload"));
  }
  if (is_server && self->confirmed && !was_confirmed) {
    take_back_acceptance(self);
  }
}

static void check_outcome(const side *self, tally expected) {
  bool is_resumed = now.psk.size > 0;
  CHECK(self->confirmed && self->closed && self->peer_closed);
  CHECK_NUMBER(self->output.size + self->data.size + self->early_data.size, 0);
  CHECK_NUMBER(self->given.dice.bytes.size + self->given.dice.seed, 0); // it drew just what the trace did
  CHECK_NUMBER(itls_get_info(self->connection).mode, is_resumed ? ITLS_MODE_PSK : ITLS_MODE_CERTIFICATE);
  CHECK_NUMBER(itls_get_info(self->connection).early_data,
               is_resumed ? ITLS_EARLY_ACCEPTED : ITLS_EARLY_NONE);
  CHECK_BYTES(digest_span(&self->connection->settled.exporter.value),
              trace_find(now.title, "tls13 exp master", "expanded"));
  CHECK_NUMBER(now.done.own_messages + now.done.replaced_messages, now.own.message_count);
  CHECK_NUMBER(now.done.records, expected.records);
  CHECK_NUMBER(now.done.own_messages, expected.own_messages);
  CHECK_NUMBER(now.done.replaced_messages, expected.replaced_messages);
  CHECK_NUMBER(now.done.chains, expected.chains);
  CHECK_NUMBER(now.done.signatures_made, expected.signatures_made);
  CHECK_NUMBER(now.done.signatures_checked, expected.signatures_checked);
  CHECK_NUMBER(now.done.p256_values, expected.p256_values);
}

static void replay(const char *title, itls_role role, tally expected) {
  note("%s, as the %s", title, role_name(role));
  read_trace(title, role);
  setup given = own_setup();
  side self;
  side_start(&self, &given);
  for (size_t i = 0; i < trace_length(title); i++) {
    vector step = trace_step(title, i);
    if (step_mentions(&step, "send")) {
      note("%s, as the %s: %s", step.path, role_name(role), vector_text(&step, "step"));
      (step_author(&step) == role ? write_record : read_record)(&self, &step);
    }
  }
  note("%s, as the %s", title, role_name(role));
  check_outcome(&self, expected);
  side_free(&self);
}

TEST(section_3_simple_handshake) {
  replay(SIMPLE, ITLS_ROLE_CLIENT, (tally){4, 1, 1, 1, 0, 1, 0});
  replay(SIMPLE, ITLS_ROLE_SERVER, (tally){5, 3, 3, 0, 1, 0, 0});
}

TEST(section_4_resumed_handshake_with_early_data) {
  replay("Resumed 0-RTT Handshake", ITLS_ROLE_CLIENT, (tally){6, 2, 1, 0, 0, 0, 0});
  replay("Resumed 0-RTT Handshake", ITLS_ROLE_SERVER, (tally){4, 1, 2, 0, 0, 0, 0});
}

TEST(section_5_hello_retry_request) {
  replay("HelloRetryRequest", ITLS_ROLE_CLIENT, (tally){4, 1, 2, 1, 0, 1, 2});
  replay("HelloRetryRequest", ITLS_ROLE_SERVER, (tally){4, 3, 3, 0, 1, 0, 2});
}

TEST(section_6_client_authentication) {
  replay("Client Authentication", ITLS_ROLE_CLIENT, (tally){3, 3, 1, 1, 1, 1, 0});
  replay("Client Authentication", ITLS_ROLE_SERVER, (tally){3, 3, 3, 1, 1, 1, 0});
}

TEST(section_7_compatibility_mode) {
  replay("Compatibility Mode", ITLS_ROLE_CLIENT, (tally){4, 1, 1, 1, 0, 1, 0});
  replay("Compatibility Mode", ITLS_ROLE_SERVER, (tally){4, 3, 2, 0, 1, 0, 0});
}
