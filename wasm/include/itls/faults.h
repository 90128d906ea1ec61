// Every way a call can fail, with the TLS alert that tells the peer. The numbers may change between
// versions, so store or show a fault by its name.
#ifndef ITLS_FAULTS_H
#define ITLS_FAULTS_H

#include "itls/base.h"

enum {
  ITLS_ALERT_CLOSE_NOTIFY = 0,
  ITLS_ALERT_UNEXPECTED_MESSAGE = 10,
  ITLS_ALERT_BAD_RECORD_MAC = 20,
  ITLS_ALERT_RECORD_OVERFLOW = 22,
  ITLS_ALERT_HANDSHAKE_FAILURE = 40,
  ITLS_ALERT_BAD_CERTIFICATE = 42,
  ITLS_ALERT_UNSUPPORTED_CERTIFICATE = 43,
  ITLS_ALERT_CERTIFICATE_REVOKED = 44,
  ITLS_ALERT_CERTIFICATE_EXPIRED = 45,
  ITLS_ALERT_ILLEGAL_PARAMETER = 47,
  ITLS_ALERT_UNKNOWN_CA = 48,
  ITLS_ALERT_ACCESS_DENIED = 49,
  ITLS_ALERT_DECODE_ERROR = 50,
  ITLS_ALERT_DECRYPT_ERROR = 51,
  ITLS_ALERT_PROTOCOL_VERSION = 70,
  ITLS_ALERT_INSUFFICIENT_SECURITY = 71,
  ITLS_ALERT_INTERNAL_ERROR = 80,
  ITLS_ALERT_USER_CANCELED = 90,
  ITLS_ALERT_MISSING_EXTENSION = 109,
  ITLS_ALERT_UNSUPPORTED_EXTENSION = 110,
  ITLS_ALERT_UNKNOWN_PSK_IDENTITY = 115,
  ITLS_ALERT_CERTIFICATE_REQUIRED = 116,
  ITLS_ALERT_NO_APPLICATION_PROTOCOL = 120,
  ITLS_ALERT_NONE = 255,
};

#define ITLS_FAULTS(X)                                                                                       \
  /* This side */                                                                                            \
  X(MISUSE, NONE)                                                                                            \
  X(NOT_BUILT, INTERNAL_ERROR)                                                                               \
  X(INTERNAL, INTERNAL_ERROR)                                                                                \
  X(OUT_OF_MEMORY, INTERNAL_ERROR)                                                                           \
  X(NO_RANDOMNESS, INTERNAL_ERROR)                                                                           \
  X(OVERLOADED, INTERNAL_ERROR)                                                                              \
  /* Keys and configuration */                                                                               \
  X(BAD_NAME, ILLEGAL_PARAMETER)                                                                             \
  X(BAD_PARAMS, INTERNAL_ERROR)                                                                              \
  X(BAD_MASTER_SECRET, INTERNAL_ERROR)                                                                       \
  X(BAD_KEY, INTERNAL_ERROR)                                                                                 \
  X(DUPLICATE_KEY, INTERNAL_ERROR)                                                                           \
  X(KEY_ERASED, INTERNAL_ERROR)                                                                              \
  X(NO_KEY_FOR_ROLE, INTERNAL_ERROR)                                                                         \
  X(KEYS_EXPIRED, CERTIFICATE_EXPIRED)                                                                       \
  X(KEYS_NOT_YET_VALID, CERTIFICATE_EXPIRED)                                                                 \
  X(MIXED_CREDENTIALS, INTERNAL_ERROR)                                                                       \
  X(AUTHORITY_ID_CLASH, INTERNAL_ERROR)                                                                      \
  X(DOMAIN_CLASH, INTERNAL_ERROR)                                                                            \
  X(BAD_SUCCESSION, INTERNAL_ERROR)                                                                          \
  X(BAD_WATERMARK, INTERNAL_ERROR)                                                                           \
  X(AUTHORITY_SUPERSEDED, UNKNOWN_CA)                                                                        \
  /* Refusals (protocol section 4) */                                                                        \
  X(UNKNOWN_AUTHORITY, UNKNOWN_CA)                                                                           \
  X(NO_COMMON_EPOCH, CERTIFICATE_EXPIRED)                                                                    \
  X(EPOCH_AGAINST_CLOCK, CERTIFICATE_EXPIRED)                                                                \
  X(REVOKED, CERTIFICATE_REVOKED)                                                                            \
  X(ACCESS_DENIED, ACCESS_DENIED)                                                                            \
  X(WRONG_SERVER_NAME, BAD_CERTIFICATE)                                                                      \
  X(HELLO_NOT_OPENED, DECRYPT_ERROR)                                                                         \
  X(OTHER_KEY_WANTED, NONE)                                                                                  \
  X(UNSUPPORTED_SCHEME, HANDSHAKE_FAILURE)                                                                   \
  X(SCHEME_NEEDS_ONE_AUTHORITY, HANDSHAKE_FAILURE)                                                           \
  X(NOT_POST_QUANTUM, INSUFFICIENT_SECURITY)                                                                 \
  X(NO_COMMON_SUITE, HANDSHAKE_FAILURE)                                                                      \
  X(NO_COMMON_PROTOCOL, NO_APPLICATION_PROTOCOL)                                                             \
  X(NO_COMMON_VERSION, PROTOCOL_VERSION)                                                                     \
  X(NO_IDENTITY_SHARE, MISSING_EXTENSION)                                                                    \
  /* Plain TLS, PSKs and puzzles */                                                                          \
  X(NO_COMMON_GROUP, HANDSHAKE_FAILURE)                                                                      \
  X(NO_COMMON_SIGNATURE, HANDSHAKE_FAILURE)                                                                  \
  X(BAD_KEY_SHARE, ILLEGAL_PARAMETER)                                                                        \
  X(FALLBACK_AFTER_RETRY, ILLEGAL_PARAMETER)                                                                 \
  X(CERTIFICATE_REQUIRED, CERTIFICATE_REQUIRED)                                                              \
  X(CERTIFICATE_EXPIRED, CERTIFICATE_EXPIRED)                                                                \
  X(CERTIFICATE_NOT_YET_VALID, CERTIFICATE_EXPIRED)                                                          \
  X(CERTIFICATE_SELF_SIGNED, UNKNOWN_CA)                                                                     \
  X(CERTIFICATE_UNTRUSTED, UNKNOWN_CA)                                                                       \
  X(CERTIFICATE_WRONG_HOST, BAD_CERTIFICATE)                                                                 \
  X(CERTIFICATE_WRONG_PURPOSE, UNSUPPORTED_CERTIFICATE)                                                      \
  X(CERTIFICATE_WEAK, BAD_CERTIFICATE)                                                                       \
  X(CERTIFICATE_INVALID, BAD_CERTIFICATE)                                                                    \
  X(BAD_SIGNATURE, DECRYPT_ERROR)                                                                            \
  X(UNKNOWN_PSK, UNKNOWN_PSK_IDENTITY)                                                                       \
  X(PSK_REFUSED, HANDSHAKE_FAILURE)                                                                          \
  X(BAD_BINDER, DECRYPT_ERROR)                                                                               \
  X(BAD_COOKIE, ILLEGAL_PARAMETER)                                                                           \
  X(BAD_SOLUTION, ILLEGAL_PARAMETER)                                                                         \
  X(SOLUTION_REUSED, ILLEGAL_PARAMETER)                                                                      \
  X(PUZZLE_TOO_HARD, HANDSHAKE_FAILURE)                                                                      \
  /* The peer's handshake */                                                                                 \
  X(PEER_ALERT, NONE)                                                                                        \
  X(MALFORMED_MESSAGE, DECODE_ERROR)                                                                         \
  X(UNEXPECTED_MESSAGE, UNEXPECTED_MESSAGE)                                                                  \
  X(HANDSHAKE_TOO_LARGE, ILLEGAL_PARAMETER)                                                                  \
  X(DUPLICATE_EXTENSION, ILLEGAL_PARAMETER)                                                                  \
  X(MISPLACED_EXTENSION, ILLEGAL_PARAMETER)                                                                  \
  X(UNSOLICITED_EXTENSION, UNSUPPORTED_EXTENSION)                                                            \
  X(MISSING_EXTENSION, MISSING_EXTENSION)                                                                    \
  X(BAD_LEGACY_FIELD, ILLEGAL_PARAMETER)                                                                     \
  X(NOT_AS_OFFERED, ILLEGAL_PARAMETER)                                                                       \
  X(BAD_POINT, ILLEGAL_PARAMETER)                                                                            \
  X(INCONSISTENT_SHARE, ILLEGAL_PARAMETER)                                                                   \
  X(DEGENERATE_SECRET, ILLEGAL_PARAMETER)                                                                    \
  X(EARLY_SIGNALS_DISAGREE, ILLEGAL_PARAMETER)                                                               \
  X(POINTLESS_RETRY, ILLEGAL_PARAMETER)                                                                      \
  X(HELLO_CHANGED, ILLEGAL_PARAMETER)                                                                        \
  X(BAD_FINISHED, DECRYPT_ERROR)                                                                             \
  X(BAD_TICKET, ILLEGAL_PARAMETER)                                                                           \
  X(BAD_RECORD_LIMIT, ILLEGAL_PARAMETER)                                                                     \
  X(BAD_KEY_UPDATE, ILLEGAL_PARAMETER)                                                                       \
  /* The peer's records and messages */                                                                      \
  X(NOT_TLS, UNEXPECTED_MESSAGE)                                                                             \
  X(UNEXPECTED_RECORD, UNEXPECTED_MESSAGE)                                                                   \
  X(RECORD_TOO_LARGE, RECORD_OVERFLOW)                                                                       \
  X(BAD_RECORD_MAC, BAD_RECORD_MAC)                                                                          \
  X(MALFORMED_ALERT, DECODE_ERROR)                                                                           \
  X(DATA_ACROSS_KEY_CHANGE, UNEXPECTED_MESSAGE)                                                              \
  X(TOO_MUCH_EARLY_DATA, UNEXPECTED_MESSAGE)                                                                 \
  X(TOO_MANY_IDLE_RECORDS, UNEXPECTED_MESSAGE)                                                               \
  X(MESSAGE_TOO_LARGE, RECORD_OVERFLOW)                                                                      \
  X(MESSAGE_CUT_SHORT, DECODE_ERROR)                                                                         \
  X(BAD_TEXT, DECODE_ERROR)                                                                                  \
  /* Datagrams */                                                                                            \
  X(FRAGMENTS_DISAGREE, ILLEGAL_PARAMETER)                                                                   \
  X(CONNECTION_ID_TOO_LONG, ILLEGAL_PARAMETER)                                                               \
  X(KEY_WORN_OUT, INTERNAL_ERROR)                                                                            \
  X(PEER_SILENT, NONE)                                                                                       \
  /* Devices (itls/device.h) */                                                                              \
  X(BAD_CREDENTIAL, NONE)                                                                                    \
  X(LATER_VERSION, NONE)                                                                                     \
  X(UNREACHABLE, NONE)                                                                                       \
  X(CONNECTION_LOST, NONE)                                                                                   \
  X(TIMEOUT, NONE)                                                                                           \
  X(CLOSED, NONE)                                                                                            \
  X(UNDELIVERED, NONE)                                                                                       \
  X(NOT_ACKNOWLEDGED, NONE)                                                                                  \
  X(BAD_TOKEN, NONE)                                                                                         \
  X(TOKEN_ENDED, NONE)                                                                                       \
  X(SERVICE_FAILED, NONE)                                                                                    \
  X(NOT_SAVED, NONE)

#define ITLS_FAULT_CONSTANT(name, alert) ITLS_FAULT_##name,
typedef enum { ITLS_OK = 0, ITLS_FAULTS(ITLS_FAULT_CONSTANT) ITLS_FAULT_COUNT } itls_fault;
#undef ITLS_FAULT_CONSTANT

// Returns a name such as "BAD_KEY", or NULL if there is no such fault.
ITLS_API const char *itls_fault_name(itls_fault fault);

#endif
