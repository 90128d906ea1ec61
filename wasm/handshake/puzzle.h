// Client puzzles. A puzzle is a cookie that begins with PUZZLE_MARK and a difficulty d, so a client that
// knows nothing of puzzles just echoes it. Its solution is a nonce for which SHA-256(SHA-256(cookie) ||
// nonce) begins with d zero bits: about 2^d hashes to find, and two to check.
#ifndef ITLS_HANDSHAKE_PUZZLE_H
#define ITLS_HANDSHAKE_PUZZLE_H

#include "handshake/messages/messages.h"

#define PUZZLE_MARK "itls1 puzzle"

// 0 for a cookie that is no puzzle.
uint8_t puzzle_difficulty(span cookie);
bool puzzle_is_solved(span cookie, span solution);
// Tries a few milliseconds' worth of nonces from `nonce` on, and leaves it at the solution or the next to
// try.
bool puzzle_work(span cookie, uint64_t *nonce);

#endif
