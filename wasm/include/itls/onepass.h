// One-pass messages (docs/protocol.md): the rest of the contract that itls.h states.
//
// The library keeps no record of what it has opened. Judging age, refusing replays and gathering a segment's
// packets are the program's work. After a fault, nothing in `out` may be used, and no object has been made.
#ifndef ITLS_ONEPASS_H
#define ITLS_ONEPASS_H

#include "itls/itls.h"

// The long-term secret of one client name and one server name in one epoch. Making it costs a pairing.
typedef struct itls_pair itls_pair;
// The keys that one header stands for, and on the sending side the place in its stream.
typedef struct itls_series itls_series;

enum {
  ITLS_ONEPASS_ID_SIZE = 16,
  ITLS_ONEPASS_MAX_OVERHEAD_SIZE = 353,
  ITLS_ONEPASS_MAX_MESSAGE_SIZE = 65000,
  ITLS_ONEPASS_MAX_SAMPLE_SIZE = 255,
  ITLS_ONEPASS_SEGMENT_SAMPLES = 16,
  ITLS_ONEPASS_STREAM_SEGMENTS = 256,
};

// The low bits of a header's first byte.
enum { ITLS_HEADER_TEXT = 1, ITLS_HEADER_TIME = 2, ITLS_HEADER_EPHEMERAL = 4, ITLS_HEADER_STREAM = 8 };

typedef enum {
  ITLS_SAMPLE_BINARY = 0,
  ITLS_SAMPLE_TEXT = 1,
  ITLS_SAMPLE_FLUSH = 2, // this and the next have a tag and no sample
  ITLS_SAMPLE_END = 3,
} itls_sample_kind;

// What a packet says of itself, before anything is authenticated. Offsets are from its start.
typedef struct {
  uint32_t is_header;
  uint32_t has_tag;
  uint32_t body_at;
  uint32_t body_size;
  // With a header
  uint32_t flags;
  uint32_t authority_at;
  uint32_t epoch;
  uint32_t time;
  uint32_t name_at;
  uint32_t name_size;
  // Without
  uint32_t kind;
  uint32_t segment;
  uint32_t position;
} itls_claims;

// Decodes no point.
ITLS_API itls_fault itls_onepass_claims(itls_claims *out, const uint8_t *packet, size_t size);

// A client seals and a server opens. Both stop working when the credential is erased.
ITLS_API itls_fault itls_pair_new(itls_pair **out, itls_credential *credential, itls_role role,
                                  uint32_t epoch, const uint8_t *peer_name, size_t size);
ITLS_API void itls_pair_free(itls_pair *pair);

// Writes a whole message, or with ITLS_HEADER_STREAM and no data a stream's header. `out` takes `size` and
// ITLS_ONEPASS_MAX_OVERHEAD_SIZE bytes.
ITLS_API itls_fault itls_onepass_seal(itls_series **series, const itls_pair *pair, uint32_t flags,
                                      uint32_t time, const uint8_t *data, size_t size, uint8_t *out,
                                      size_t *out_size);
// Checks the tag, and only then decrypts the body where it lies.
ITLS_API itls_fault itls_onepass_open(itls_series **series, const itls_pair *pair, uint8_t *packet,
                                      size_t size);

// Writes the next packet of a stream, with `out` as above. A segment's last possible packet must have the
// tag.
ITLS_API itls_fault itls_series_write(itls_series *series, itls_sample_kind kind, bool with_tag,
                                      const uint8_t *sample, size_t size, uint8_t *out, size_t *out_size);
// Takes one segment's packets in order, each after its uint16 length, and opens them as above.
ITLS_API itls_fault itls_series_read(const itls_series *series, uint8_t *packets, size_t size);
// ITLS_ONEPASS_ID_SIZE bytes for the replay record. No other sender can make a header that has the same.
ITLS_API const uint8_t *itls_series_id(const itls_series *series);
ITLS_API void itls_series_free(itls_series *series);

#endif
