// The input is the network between two honest sides on datagrams, and their applications. It loses, repeats,
// delays and reorders. That may wear out a side's patience, but causes no other fault and delivers nothing
// twice, and once the link is good the conversation reaches its end.
#include "../actor.h"
#include "../scene.h"
#include "../target.h"

enum { DELIVER = HARMLESS_VERBS, DELIVER_AGAIN, LOSE, LINK_VERBS };
enum { DATAGRAMS_KEPT = 64, SEED_TURNS = 10 };

typedef struct {
  span sent[DATAGRAMS_KEPT]; // the last ones
  size_t count;
  size_t passed; // delivered or lost
} direction;

static void collect(direction *way, actor *from) {
  for (span output = tape_take(&from->end.output); output.size > 0;) {
    way->sent[way->count++ % DATAGRAMS_KEPT] = actor_next_output(from, &output);
  }
}

static void carry(direction *way, actor *to, unsigned what, size_t number) {
  if (what == DELIVER_AGAIN) {
    actor_do(to, VERB_RECEIVE, way->sent[number % DATAGRAMS_KEPT]);
    return;
  }
  for (size_t end = min_size(way->count, way->passed + number + 1); way->passed < end; way->passed++) {
    if (what == DELIVER) {
      actor_do(to, VERB_RECEIVE, way->sent[way->passed % DATAGRAMS_KEPT]);
    }
  }
}

static void run(script input) {
  input.head.flags = (input.head.flags & ~(NOTHING_SPENT | SMALL_LIMITS)) | ON_DATAGRAMS;
  conversation talk = scene_of(input.head);
  actor both[2];
  direction ways[2] = {0};
  actors_start(both, &talk);
  for (step next; script_next(&input, &next);) {
    size_t who = next.verb % 2;
    unsigned what = next.verb / 2 % LINK_VERBS;
    if (what < HARMLESS_VERBS) {
      actor_do(&both[who], what, next.bytes);
    } else {
      collect(&ways[who], &both[who]);
      carry(&ways[who], &both[1 - who], what, step_number(next, 1));
    }
  }
  bool has_ended = actors_converse(both);
  bool has_given_up = false;
  for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
    const side *end = &both[i].end;
    note("the %s, with the fault %s", role_name(ROLES[i]), itls_fault_name(end->fault));
    CHECK(end->fault == ITLS_OK || end->fault == ITLS_FAULT_PEER_SILENT);
    CHECK(end->early_data.size + end->data.size <= both[1 - i].bytes_sent);
    has_given_up |= end->fault != ITLS_OK || end->ended;
  }
  CHECK(has_ended || has_given_up);
  actors_finish(both);
}

static void add_seed_of(script_head head) {
  tape seed = script_start(head);
  for (unsigned turn = 0; turn < SEED_TURNS; turn++) {
    script_add(&seed, (2 * VERB_SEND) + (turn % 2), itls_text("ping"));
    script_add(&seed, (2 * VERB_WAIT) + (turn % 2), from_hex("0064"));
    script_add(&seed, (2 * DELIVER) + (turn % 2), from_hex("ff"));
  }
  add_seed(&seed);
}

static void make_seeds(void) { for_each_scene(ON_DATAGRAMS, add_seed_of); }

const target LINK_TARGET = {"link", make_seeds, run};
