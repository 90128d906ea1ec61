// The input is what stores and files give back: tickets, resumption state, watermarks and authorities. Two
// honest sides then talk with it. The stand-in lets sealed state open however it has been changed.
#include "../actor.h"
#include "../scene.h"
#include "../target.h"

typedef enum {
  CLIENT_TICKET,
  WATERMARK,
  SERVER_TICKET,
  OFFLOADED_STATE,
  AUTHORITY,
  NAME,
  ELAPSED,
  PLACES
} place_kind;

static span *kept_in(conversation *talk, place_kind where) {
  setup *client = &talk->of[ITLS_ROLE_CLIENT];
  setup *server = &talk->of[ITLS_ROLE_SERVER];
  span *kept[] = {&client->config.client.ticket, &client->config.client.watermark, &server->stored_ticket,
                  &server->stored_offload};
  return kept[where];
}

static void load_authority(span params) {
  itls_authority *authority = NULL;
  if (itls_authority_load(&authority, library, params.data, params.size) == ITLS_OK) {
    CHECK_BYTES(itls_authority_params(authority), params);
    itls_authority_release(authority);
  }
}

static void load_name(span name) {
  itls_credential *credential = NULL;
  if (itls_credential_new(&credential, cast_authority(PLANT), name.data, name.size) == ITLS_OK) {
    itls_credential_release(credential);
  }
}

static void run(script input) {
  conversation talk = scene_of(input.head);
  for (step next; script_next(&input, &next);) {
    place_kind where = next.verb % PLACES;
    if (where == AUTHORITY) {
      load_authority(next.bytes);
    } else if (where == NAME) {
      load_name(next.bytes);
    } else if (where == ELAPSED) {
      talk.of[ITLS_ROLE_CLIENT].time += (int32_t)step_number(next, 4);
      span_take(&next.bytes, 4);
      talk.of[ITLS_ROLE_SERVER].time += (int32_t)step_number(next, 4);
    } else {
      *kept_in(&talk, where) = next.bytes;
    }
  }
  actor both[2];
  actors_start(both, &talk);
  actors_converse(both);
  actors_finish(both);
}

static void add_seed_of(script_head head) {
  conversation talk = scene_of(head);
  actor both[2];
  actors_start(both, &talk);
  CHECK(actors_converse(both));
  *kept_in(&talk, WATERMARK) = both[ITLS_ROLE_CLIENT].end.watermark;
  actors_finish(both);
  tape seed = script_start(head);
  for (place_kind where = 0; where < AUTHORITY; where++) {
    if (kept_in(&talk, where)->size > 0) {
      script_add(&seed, where, *kept_in(&talk, where));
    }
  }
  if (head.mode == MODE_FULL) {
    script_add(&seed, AUTHORITY, itls_authority_params(cast_authority(PLANT)));
    script_add(&seed, NAME, itls_text("größe-€-𝄞"));
  }
  script_add(&seed, ELAPSED, from_hex("0000000100000001"));
  add_seed(&seed);
}

static void make_seeds(void) {
  for_each_scene(0, add_seed_of);
  for_each_scene(ON_DATAGRAMS, add_seed_of);
}

const target STORED_TARGET = {"stored", make_seeds, run};
