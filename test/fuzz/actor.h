// One end of a connection that does what steps tell it, and checks what must hold after any of them.
#ifndef ITLS_FUZZ_ACTOR_H
#define ITLS_FUZZ_ACTOR_H

#include "../native/harness/conversation.h"
#include "script.h"

typedef enum {
  // What the application and its clock do.
  VERB_WAIT, // so many ms
  VERB_SEND,
  VERB_UPDATE_KEYS,
  VERB_EXPORT,
  VERB_SET_CLOSE_MESSAGE,
  VERB_CLOSE,
  VERB_WORK_AHEAD,

  VERB_RECEIVE,
  // A record's first byte and its plaintext. It gets a length, a sequence number and a good tag.
  VERB_RECEIVE_RECORD,
  VERB_RECEIVE_AND_PAUSE, // leaves the core's question open
  VERB_REFUSE,
  VERB_ABORT,
  VERB_SKIP_TIME, // the wall clock jumps so many seconds
  VERB_STARVE,    // an allocation to come fails
  VERB_COUNT,
} verb;

enum { HARMLESS_VERBS = VERB_RECEIVE };

typedef struct {
  side end;
  uint64_t steady_ms;
  uint16_t sequence; // of the records made for it
  size_t bytes_sent;
  tape *log; // gets each step, unless NULL
} actor;

void actor_start(actor *self, const setup *given);
// Does nothing once the connection has failed or ended.
void actor_do(actor *self, verb what, span bytes);
// Removes its next datagram or record from `output`.
span actor_next_output(const actor *self, span *output);
void actor_finish(actor *self);

void actors_start(actor both[2], const conversation *talk);
// Over a good link: a message each way, a key update and the close. False if it did not get that far.
bool actors_converse(actor both[2]);
void actors_finish(actor both[2]);

#endif
