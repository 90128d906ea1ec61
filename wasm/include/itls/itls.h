// libitls: TLS 1.3 and DTLS 1.3 with identity-based keys. This header states the contract and includes the
// rest of the API, except for one-pass messages, which are in itls/onepass.h.
//
// The library has no socket, timer or clock. Bytes and time go in through functions. Bytes and everything
// else come out as events, through a callback, while the call that caused them is still running.
//
// A program takes these steps:
// 1. It calls itls_init, and makes a context, which has the allocator, the randomness and the caches.
// 2. It loads an authority and a credential, and puts them in a keyring (keys.h).
// 3. It fills in an itls_config (config.h), makes a connection, sets its time and starts it (connection.h).
// 4. It gives the connection what arrives from the network, and acts on its events (events.h).
//
// Faults. A function that can fail returns an itls_fault (faults.h), and sets its `out` only on success.
//
// Bytes. Those passed in stay the caller's: the library copies what it keeps. Those in an event or passed to
// a callback are valid until the callback returns. Those from a getter are valid until the next call on that
// object.
//
// Objects. Each belongs to the context that it was made in, and must be freed before that context is.
// Authorities, credentials and keyrings are counted, so each may be released while other objects still use
// it. Every function that frees or releases accepts NULL.
//
// Callbacks. A callback must not call the library with the context that called it, or with any object of
// that context. It notes what is to be done, and the program does that when the library has returned.
//
// Threads. A context and its objects may be used by one thread at a time. Separate contexts share nothing
// that changes, and need no lock.
//
// Secrets. Every block that may hold one is wiped when it is freed. A call that works with a key also wipes
// ITLS_STACK_WIPE_SIZE bytes of stack before it returns (options.h), so the stack must have that much room.
#ifndef ITLS_H
#define ITLS_H

#include "itls/config.h"
#include "itls/connection.h"
#include "itls/context.h"
#include "itls/events.h"
#include "itls/faults.h"
#include "itls/keys.h"

#endif
