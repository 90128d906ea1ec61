// The checks that are not REQUIRE lines. Most drop a datagram in silence. Each is quoted from its file.
const onlyIf = (text) => ({ text, effect: "guard", refusesIf: false });
const notIf = (text) => ({ text, effect: "guard", refusesIf: true });

export const GUARDS = {
  "wasm/connection/datagrams.c": [
    notIf("decode_server_hello(&(parse){0}, message, &hello) != ITLS_OK"),
    notIf("decode_client_hello(&(parse){.is_datagram = true}, message, &hello) != ITLS_OK"),
    notIf("!span_equal(hello.random, SPAN_OF(hs->client_random))"),
    notIf("is_second != ((hello.ext.present & HAS_COOKIE) != 0)"),
  ],
  "wasm/record/dtls/acks.c": [
    notIf("!reader_end(&in)"),
    notIf("list.rest.size % RECORD_NUMBER_SIZE != 0"),
    onlyIf("level_of(number.epoch) <= epoch"),
  ],
  "wasm/record/dtls/read.c": [
    onlyIf("epoch >= ITLS_LEVEL_APPLICATION"),
    notIf("record->number.epoch != 0"),
    onlyIf("on_client(self) && self->reading == 0 && record->body.size == 2"),
    onlyIf(
      "self->held.size + record->whole.size <= (datagram_is_proved(self) ? MAX_HELD : MAX_HELD_UNPROVED)",
    ),
    onlyIf("is_own_id(self, record.connection_id)"),
  ],
  "wasm/record/dtls/reassembly.c": [
    notIf("part.type != (on_client(self) ? SERVER_HELLO : CLIENT_HELLO)"),
    notIf("part.length > MAX_HELLO"),
    notIf("!expects_hello(self, part.message_seq)"),
    notIf("!belongs(&self->hello, &part)"),
    notIf("ahead >= MESSAGE_SLOTS"),
    notIf("bytes_waiting(self) + part->length > MAX_HANDSHAKE_MESSAGE"),
    notIf("part.message_seq < self->receive_seq"),
  ],
  "wasm/record/dtls/record.c": [
    notIf("first != ALERT && first != HANDSHAKE && first != ACK"),
    onlyIf("out->body.size <= MAX_CIPHERTEXT"),
    onlyIf("out->offset + out->bytes.size <= out->length"),
    notIf("age >= WINDOW_SIZE"),
    notIf("(with->window >> age & 1) != 0"),
    notIf("record->body.size <= AEAD_MAX_TAG_SIZE"),
    notIf("aead_open(&with->keys.cipher, nonce, header, inner, inner_size) != ITLS_OK"),
  ],
};
