// Without an argument, lists the tests. Given a group, reads the vectors from stdin and runs it.
#include <stdio.h>
#include <string.h>

#include "cast.h"
#include "check.h"
#include "host.h"
#include "scratch.h"
#include "vectors.h"

enum { MAX_TESTS = 512 };

static struct {
  const char *group;
  const char *name;
  void (*run)(void);
} tests[MAX_TESTS];
static size_t test_count;

void test_register(const char *file, const char *name, void (*run)(void)) {
  const char *slash = strrchr(file, '/');
  CHECK(test_count < MAX_TESTS);
  tests[test_count].group = slash == NULL ? file : slash + 1;
  tests[test_count].name = name;
  tests[test_count++].run = run;
}

static void list_tests(void) {
  for (size_t i = 0; i < test_count; i++) {
    printf("%s %s\n", tests[i].group, tests[i].name);
  }
}

static void run_group(const char *group) {
  host_start();
  vectors_load();
  for (size_t i = 0; i < test_count; i++) {
    if (strcmp(tests[i].group, group) == 0) {
      note("%s", tests[i].name);
      host_reset();
      tests[i].run();
      printf("ok %s\n", tests[i].name);
      (void)fflush(stdout);
    }
  }
  note("the end of the group");
  cast_release();
  CHECK_NUMBER(live_blocks(), 0);
  itls_context_free(library);
  CHECK_NUMBER(host.bytes_held, 0); // so each block was released with its own size
  scratch_release();
}

int main(int count, char **arguments) {
  if (count < 2) {
    list_tests();
  } else {
    run_group(arguments[1]);
  }
  return 0;
}
