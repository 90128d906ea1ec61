// How both sides are set up: a mode of the C tests, varied by the flags of a script's head.
#ifndef ITLS_FUZZ_SCENE_H
#define ITLS_FUZZ_SCENE_H

#include "../native/harness/modes.h"
#include "script.h"

enum {
  ON_DATAGRAMS = 1 << 0,
  STATELESS_TICKETS = 1 << 1,
  SMALL_MTU = 1 << 2,
  WITH_COOKIE = 1 << 3,
  WITH_CONNECTION_IDS = 1 << 4,
  SLOW = 1 << 5,
  SHORT_LIVED_KEYS = 1 << 6,
  TRACED = 1 << 7,
  SMALL_LIMITS = 1 << 8,
  NOTHING_SPENT = 1 << 9, // the server's host refuses every SPEND
  WITH_GRACE = 1 << 10,
  AGGRESSIVE = 1 << 11,
  DOUBLING = 1 << 12,
  EVERY_MODE = 1 << 13, // each side allows more than the scene's own
  EVERY_SUITE = 1 << 14,
  OF_THE_SERVER = 1 << 15, // for a target that can take either role
};

// Runs each mode's earlier connection, which leaves its tickets.
void scenes_prepare(void);
conversation scene_of(script_head head);
// Calls `visit` with heads that between them have every mode and nearly every flag, besides `flags`.
void for_each_scene(uint16_t flags, void (*visit)(script_head head));

#endif
