#include "crypto/lines.h"

#include "common/memory.h"
#include "crypto/curve.h"
#include "crypto/recency.h"

enum { ENTRIES = 12 };

typedef struct {
  lines_lease lease;
  g2 point; // if it is public
  bool filled;
  mcl_line lines[MCL_LINES];
} entry;

static entry entries[ENTRIES];
static uint64_t used_at[ENTRIES];
static uint64_t now = LINES_PUBLIC;

static entry *find(lines_lease lease, const g2 *point) {
  for (size_t i = 0; i < ENTRIES && lease != LINES_NOT_KEPT; i++) {
    if (entries[i].lease == lease &&
        (point == NULL || span_equal(BYTES_OF(&entries[i].point), BYTES_OF(point)))) {
      used_at[i] = ++now;
      return &entries[i];
    }
  }
  return NULL;
}

static void empty(entry *kept) {
  if (kept->filled && kept->lease != LINES_PUBLIC) {
    wipe(kept->lines, sizeof kept->lines);
  }
  kept->lease = LINES_NOT_KEPT;
  kept->filled = false;
}

static entry *take_oldest(void) {
  size_t at = least_recent(used_at, ENTRIES);
  empty(&entries[at]);
  used_at[at] = ++now;
  return &entries[at];
}

lines_lease lines_renew(lines_lease held) {
  entry *kept = find(held, NULL);
  if (kept == NULL) {
    kept = take_oldest();
    kept->lease = now;
  }
  return kept->lease;
}

void lines_release(lines_lease held) {
  entry *kept = find(held, NULL);
  if (kept != NULL) {
    empty(kept);
    used_at[kept - entries] = 0;
  }
}

const mcl_line *lines_of(const g2 *q, lines_lease lease) {
  entry *kept = find(lease, lease == LINES_PUBLIC ? q : NULL);
  if (kept == NULL && lease == LINES_PUBLIC) {
    kept = take_oldest();
    kept->lease = lease;
    kept->point = *q;
  }
  if (kept == NULL) {
    return NULL;
  }
  if (!kept->filled) {
    mcl_lines(kept->lines, q);
    kept->filled = true;
  }
  return kept->lines;
}
