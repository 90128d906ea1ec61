// A connection from start to end, as in the vectors: the handshake, the text "ping", the binary reply "PING"
// and the client's close_notify. Once written down, it can be played to either role alone.
#ifndef ITLS_TEST_CONVERSATION_H
#define ITLS_TEST_CONVERSATION_H

#include "cast.h"
#include "side.h"

enum { MAX_FLIGHTS = 12 };

typedef struct {
  itls_role from;
  span bytes;
} flight;

typedef struct {
  setup of[2]; // by itls_role
  size_t flight_count;
  flight flights[MAX_FLIGHTS];
} conversation;

extern const itls_role ROLES[2];
const char *role_name(itls_role role);

// `client` and the gateway at the vectors' time, with tickets on, names in the clear and no flights yet.
conversation conversation_between(member client, uint32_t scheme, uint16_t suite);
// Runs both sides and writes the flights down. The caller frees the sides.
void conversation_record(conversation *talk, side sides[2]);
// Runs both sides to the end of the handshake only.
void conversation_connect(const conversation *talk, side sides[2]);

// Gives a side one of its peer's flights.
typedef void (*courier)(side *to, size_t flight_index, span bytes);

// Starts a side and plays the peer's flights to it, whole if `deliver` is NULL. True if it wrote each of its
// own flights exactly and heard the conversation out. The caller frees the side.
bool conversation_replay(const conversation *talk, itls_role role, courier deliver, side *self);
// All the flights of one role, joined.
span conversation_bytes_from(const conversation *talk, itls_role role);

#endif
