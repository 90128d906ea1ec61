// A device's whole job: connect to a gateway, exchange messages, close, and keep its keys fresh. The contract
// is in itls/itls.h, and docs/devices.md has an example.
//
// Unlike the rest of the library, these functions block. They wait only inside the transport's `receive`, so
// a board can sleep there. They answer pings, solve puzzles, acknowledge messages and keep the ticket.
#ifndef ITLS_DEVICE_H
#define ITLS_DEVICE_H

#include "itls/itls.h"

typedef struct itls_device itls_device;

// The way to one peer: a reliable byte stream, or datagrams.
typedef struct {
  // Passed to each callback below.
  void *user;
  // Begins a new connection. It is called once the hello has been computed, so the peer is not kept waiting.
  bool (*open)(void *user);
  // Sends all the bytes, or one datagram. A datagram that is merely lost counts as sent.
  bool (*send)(void *user, const uint8_t *bytes, size_t size);
  // Waits up to `wait_ms` for some bytes or one datagram, and returns how many it has put in `out`. It
  // returns 0 if none came, which it may do early, and -1 if the connection has ended.
  int (*receive)(void *user, uint8_t *out, size_t capacity, uint32_t wait_ms);
  // Follows each `open` that succeeded.
  void (*close)(void *user);
  // 0 for a byte stream. Otherwise it is the largest datagram to send. Those received may have this size or
  // 1,200 bytes, whichever is more.
  uint32_t mtu;
} itls_transport;

typedef enum {
  // It changes twice in each connection, and is empty in between. Losing it costs a round trip.
  ITLS_SAVE_TICKET = 0,
  // It changes once in an epoch, and only on a device with no clock or after a rotation. Without it, such a
  // device could be led back to an old key.
  ITLS_SAVE_WATERMARK = 1,
  // A compact credential, from enrolment or renewal. Write it so that a power cut leaves the old or the new.
  ITLS_SAVE_CREDENTIAL = 2,
} itls_save_kind;

// A member that is 0 or NULL takes its default. The structure is copied, but not what it points to.
typedef struct {
  // Required, except for enrolment. It is what `itls export` writes, and must stay in place while the device
  // exists: its keys are read from there, and so need no RAM.
  itls_bytes credential;
  // The gateway's name. It is required, except for enrolment and renewal.
  const char *peer;
  // Required, with all its callbacks.
  itls_transport transport;

  // Passed to each callback below.
  void *user;
  // Required. Milliseconds on a clock that does not go back while the device exists.
  uint64_t (*uptime_ms)(void *user);
  // NULL on a device that does not know the date. Its gateway then tells it which key to use.
  int64_t (*unix_seconds)(void *user);
  // Keeps the bytes across a restart, in place of the last of their kind, and returns whether it could.
  // Without it the device keeps its ticket and watermark only in RAM. Enrolment and renewal require it.
  bool (*save)(void *user, itls_save_kind kind, itls_bytes bytes);
  // Changes any other setting, before each connection. It must leave the role, the keyring, `alpn`,
  // `has_no_clock`, `on_event` and `user` as they are.
  void (*configure)(void *user, itls_config *config);

  // What `save` was last given. These two are copied. A damaged ticket is ignored, and a damaged watermark is
  // ITLS_FAULT_BAD_WATERMARK.
  itls_bytes ticket;
  itls_bytes watermark;

  // Asks for resumption, which needs no pairing, in place of a ticket.
  bool resumes;
  // Default 30,000. It bounds a handshake, a flush, a close, the silence before a ping, and the wait after
  // one.
  uint32_t timeout_ms;
  // Default 4,096: the largest message to receive. For enrolment and renewal it is the largest credential,
  // and the default is 65,536. Memory is taken only for what arrives. Below 16,384, a gateway on a stream
  // is also asked for records of at most 1,024 bytes.
  uint32_t max_message_size;
} itls_device_config;

typedef struct {
  itls_bytes bytes;
  bool is_text; // UTF-8
  // For a first message: the gateway's application may be given it twice. That lets it go as early data on
  // datagrams, and go again if a gateway without acknowledged delivery declines it.
  bool is_idempotent;
  // In a message received: whether the gateway awaits itls_device_reply.
  bool is_request;
} itls_message;

// How the last connection went. It stays until the next itls_device_connect.
typedef struct {
  itls_mode mode;
  // ITLS_EARLY_DECLINED means that the first message had to be sent again.
  itls_early_data early_data;
  // Whether the gateway acknowledges messages. It does not on datagrams, or if it is of version 0.1.
  bool acknowledges;
  uint32_t sent;       // messages, the first included and replies aside
  uint32_t handled;    // how many of those, from the first on, the gateway's application is done with
  uint16_t close_code; // the gateway's, or 0
  // The fatal alert that the gateway sent, or 0. Anyone on the path can forge one that is not authenticated,
  // so give up for good only on one that is.
  uint8_t alert;
  bool is_alert_authenticated;
} itls_device_status;

// Loading the credential checks its authorities with pairings, so keep one device for many connections.
ITLS_API itls_fault itls_device_new(itls_device **out, itls_context *context,
                                    const itls_device_config *config);
// Drops any connection, without a word to the gateway and without acknowledging the last message.
ITLS_API void itls_device_free(itls_device *device);
ITLS_API itls_device_status itls_device_get_status(const itls_device *device);

// Makes a connection, in place of any earlier one, and returns once the gateway is authenticated. A gateway
// that then refuses this device makes the next call fail.
//
// `first` may be NULL. With a ticket it goes as early data, and otherwise after the handshake. If the gateway
// declines it, it goes again, and the gateway drops it if it has had it. A gateway without acknowledged
// delivery cannot do that, so the fault is then ITLS_FAULT_UNDELIVERED, unless the message is idempotent.
//
// From here on, a fault ends the connection and is returned by every later call, unless the function says
// otherwise or the fault is ITLS_FAULT_MISUSE.
ITLS_API itls_fault itls_device_connect(itls_device *device, const itls_message *first);
// Returns once the transport has taken the message, and keeps no copy. The connection goes on after
// ITLS_FAULT_BAD_TEXT, ITLS_FAULT_MESSAGE_TOO_LARGE for a datagram, and ITLS_FAULT_CLOSED. With 4 MiB
// unacknowledged it flushes first, and sends nothing if that fails.
ITLS_API itls_fault itls_device_send(itls_device *device, const itls_message *message);
// Acknowledges the last message, and waits for the next. Its bytes are valid until the next receive, close or
// connect. The connection goes on after ITLS_FAULT_TIMEOUT. ITLS_FAULT_CLOSED means that the gateway will
// send nothing more, and awaits the close. An idle device waits here, or the gateway's pings go unanswered.
ITLS_API itls_fault itls_device_receive(itls_device *device, itls_message *out, uint32_t wait_ms);
// Answers the last message received, which was a request.
ITLS_API itls_fault itls_device_reply(itls_device *device, const itls_message *answer);
// Waits until the gateway's application has handled all that was sent. The connection goes on after
// ITLS_FAULT_TIMEOUT, ITLS_FAULT_UNDELIVERED and ITLS_FAULT_NOT_ACKNOWLEDGED, which means that it cannot say.
ITLS_API itls_fault itls_device_flush(itls_device *device);
// Acknowledges the last message received, and closes with this code, or with 0 none. Call it after a fault
// too. If the gateway acknowledges, ITLS_OK means that its application has handled every message; otherwise
// the status says how many it is known to have handled. If it does not, ITLS_OK is no receipt.
ITLS_API itls_fault itls_device_close(itls_device *device, uint16_t code);

// ---- Keys (docs/protocol.md, section 13) ----

// For these two the transport leads to the authority service, and is a byte stream. Each passes the new
// credential to `save`, and no longer reads the old one by then. Free any device that does, first.

// Fetches the credential that a token stands for. The token is spent only once `save` has returned true.
ITLS_API itls_fault itls_device_enrol(itls_context *context, const itls_device_config *config,
                                      const char *token);
// Asks whether a renewal is due, with any clock or none. If it is not, it returns ITLS_OK and saves nothing.
// Call it about daily, and after ITLS_FAULT_KEYS_EXPIRED, ITLS_FAULT_NO_COMMON_EPOCH or
// ITLS_FAULT_UNKNOWN_AUTHORITY.
ITLS_API itls_fault itls_device_renew(itls_context *context, const itls_device_config *config);

// These two load a compact credential for the rest of the library. It must stay in place while they are in
// use.
ITLS_API itls_fault itls_keyring_load(itls_keyring **out, itls_context *context, itls_bytes compact);
// Only the keys of its newest authority, as one-pass messages need.
ITLS_API itls_fault itls_credential_load(itls_credential **out, itls_context *context, itls_bytes compact);

// Decodes the unpadded base64url of tokens and credential files, skipping white space. `size` holds the room
// in `out`, and is set to what was written. It returns false if the text is invalid or does not fit.
ITLS_API bool itls_decode_base64url(uint8_t *out, size_t *size, itls_bytes text);

#endif
