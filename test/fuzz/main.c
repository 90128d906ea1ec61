// libFuzzer's entry points. ITLS_FUZZ_TARGET names the target, and ITLS_FUZZ_SEEDS a folder to write seeds
// to.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scene.h"
#include "target.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const target *const TARGETS[] = {&CLIENT_TARGET, &SERVER_TARGET, &DATAGRAMS_TARGET,
                                        &LINK_TARGET,   &STORED_TARGET, &ONEPASS_TARGET};

static const target *chosen;
static const char *seed_folder;
static size_t outcomes[ITLS_FAULT_COUNT];

void note_outcome(itls_fault fault) {
  note("the fault %s", itls_fault_name(fault));
  CHECK(fault != ITLS_FAULT_INTERNAL && fault != ITLS_FAULT_MISUSE);
  CHECK(fault != ITLS_FAULT_OUT_OF_MEMORY || was_tripped(&host.allocations));
  outcomes[fault]++;
}

static void print_outcomes(void) {
  for (itls_fault fault = ITLS_OK; fault < ITLS_FAULT_COUNT; fault++) {
    if (outcomes[fault] > 0) {
      printf("outcome %s %zu\n", fault == ITLS_OK ? "ACCEPTED" : itls_fault_name(fault), outcomes[fault]);
    }
  }
}

void add_seed(const tape *seed) {
  static unsigned count;
  char path[4096];
  CHECK(snprintf(path, sizeof path, "%s/%u", seed_folder, count++) < (int)sizeof path);
  FILE *file = fopen(path, "wb");
  CHECK(file != NULL);
  CHECK_NUMBER(fwrite(seed->data, 1, seed->size, file), seed->size);
  CHECK(fclose(file) == 0);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
  (void)count;
  (void)arguments;
  const char *name = getenv("ITLS_FUZZ_TARGET");
  for (size_t i = 0; name != NULL && i < COUNT_OF(TARGETS); i++) {
    chosen = strcmp(name, TARGETS[i]->name) == 0 ? TARGETS[i] : chosen;
  }
  note("choosing a target; scripts/fuzz.mjs runs this program");
  CHECK(chosen != NULL);
  host_start();
  scenes_prepare();
  seed_folder = getenv("ITLS_FUZZ_SEEDS");
  if (seed_folder != NULL) {
    chosen->make_seeds();
  }
  memset(outcomes, 0, sizeof outcomes);
  CHECK(atexit(print_outcomes) == 0);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const void *mark = scratch_mark();
  size_t blocks = live_blocks();
  host_reset();
  chosen->run(script_of((span){data, size}));
  CHECK_NUMBER(live_blocks(), blocks);
  scratch_release_since(mark);
  return 0;
}
