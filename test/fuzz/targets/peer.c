// The input is the peer: one side hears whatever it says, before the handshake's end and after.
#include "../actor.h"
#include "../scene.h"
#include "../target.h"
#include "connection/connection.h"
#include "record/dtls/record.h"

static itls_role role_of(script_head head) {
  return head.flags & OF_THE_SERVER ? ITLS_ROLE_SERVER : ITLS_ROLE_CLIENT;
}

static void play(script input, uint16_t cleared, uint16_t set) {
  input.head.flags = (input.head.flags & ~cleared) | set;
  conversation talk = scene_of(input.head);
  actor self;
  actor_start(&self, &talk.of[role_of(input.head)]);
  for (step next; script_next(&input, &next);) {
    actor_do(&self, next.verb % VERB_COUNT, next.bytes);
  }
  actor_finish(&self);
}

static void add_record(tape *to, uint8_t first, span body, size_t tag_size) {
  tape bare = {0};
  tape_add(&bare, (span){&first, 1});
  tape_add(&bare, (span){body.data, body.size - tag_size});
  script_add(to, VERB_RECEIVE_RECORD, tape_span(&bare));
}

// The same script without lengths and tags, where a change of size does less harm.
static tape with_bare_records(script from, const side *end) {
  tape out = script_start(from.head);
  size_t tag_size = end->connection->settled.suite->tag_size;
  for (step next; script_next(&from, &next);) {
    span rest = next.bytes;
    if (next.verb != VERB_RECEIVE) {
      script_add(&out, next.verb, rest);
    } else if (from.head.flags & ON_DATAGRAMS) {
      for (wire_record record; rest.size > 0;) {
        CHECK(record_split(&rest, end->given.config.datagram.connection_id.size, &record));
        add_record(&out, record.whole.data[0], record.body, record.is_protected ? tag_size : 0);
      }
    } else {
      uint8_t type = span_take(&rest, RECORD_HEADER_SIZE).data[0];
      add_record(&out, type, rest, type == APPLICATION_DATA ? tag_size : 0);
    }
  }
  return out;
}

static void add_seeds_of(script_head head) {
  conversation talk = scene_of(head);
  tape log = script_start(head);
  actor both[2];
  actors_start(both, &talk);
  both[role_of(head)].log = &log;
  CHECK(actors_converse(both));
  tape bare = with_bare_records(script_of(tape_span(&log)), &both[role_of(head)].end);
  actors_finish(both);
  add_seed(&log);
  add_seed(&bare);
}

static void seed_client(void) { for_each_scene(0, add_seeds_of); }

static void seed_server(void) { for_each_scene(OF_THE_SERVER, add_seeds_of); }

static void seed_datagrams(void) {
  for_each_scene(ON_DATAGRAMS, add_seeds_of);
  for_each_scene(ON_DATAGRAMS | OF_THE_SERVER, add_seeds_of);
}

static void run_client(script input) { play(input, ON_DATAGRAMS | OF_THE_SERVER, 0); }

static void run_server(script input) { play(input, ON_DATAGRAMS, OF_THE_SERVER); }

static void run_datagrams(script input) { play(input, 0, ON_DATAGRAMS); }

const target CLIENT_TARGET = {"client", seed_client, run_client};
const target SERVER_TARGET = {"server", seed_server, run_server};
const target DATAGRAMS_TARGET = {"datagrams", seed_datagrams, run_datagrams};
