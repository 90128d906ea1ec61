// TLS 1.3's key schedule (RFC 8446, section 7.1) and the transcript it hashes.
//
// Each stage is a type of its own, made only from the one before, so that a secret taken from the wrong stage
// does not compile.
#ifndef ITLS_HANDSHAKE_KEY_SCHEDULE_H
#define ITLS_HANDSHAKE_KEY_SCHEDULE_H

#include "crypto/hash.h"

// Both hashes run, because a client speaks before the suite is chosen.
typedef struct {
  hasher sha256;
  hasher sha384;
} transcript;

void transcript_start(transcript *state);
void transcript_add(transcript *state, span message);
digest transcript_hash(const transcript *state, hash_kind kind);
// Starts again from the message_hash that stands for the first ClientHello (section 4.4.1).
void transcript_restart(transcript *state, const digest *first_hello);

// A secret, and the record layer's prefix for the labels that expand it: "tls13 " on a stream.
typedef struct {
  digest value;
  const char *prefix;
} secret;

enum { MAX_LABEL_SIZE = 249 };

// The label is at most MAX_LABEL_SIZE bytes, and the context at most 255.
void expand_label(const secret *from, span label, span label_context, uint8_t *out, size_t size);
// Expands to the size of the hash.
secret expand_secret(const secret *from, const char *label, span label_context);

typedef struct {
  secret of_stage;
} early_stage;

typedef struct {
  secret of_stage;
} handshake_stage;

typedef struct {
  secret of_stage;
} master_stage;

typedef struct {
  secret of[2]; // by itls_role of the writer
} traffic_secrets;

// An empty input stands for zeros.
early_stage early_stage_from(hash_kind kind, const char *prefix, span psk);
handshake_stage handshake_stage_from(const early_stage *early, span shared_secret);
master_stage master_stage_from(const handshake_stage *stage);

secret early_traffic_secret(const early_stage *stage, const transcript *messages);
traffic_secrets handshake_traffic_secrets(const handshake_stage *stage, const transcript *messages);
traffic_secrets application_traffic_secrets(const master_stage *stage, const transcript *messages);
secret exporter_secret(const master_stage *stage, const transcript *messages);
secret resumption_secret(const master_stage *stage, const transcript *messages);
secret binder_secret(const early_stage *stage, bool external);

digest finished_mac(const secret *traffic, const transcript *messages);
// Section 7.5.
void export_keying_material(const secret *exporter, span label, span user_context, uint8_t *out, size_t size);

#endif
