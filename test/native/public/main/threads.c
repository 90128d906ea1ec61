// Runs the vectors on three threads at once, each with a context of its own, for ThreadSanitizer to watch.
// Their caches differ in size, and two of them hand their agreement jobs to further threads. Given an
// argument, two threads share one context instead, which the sanitizer must report.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "../vectors.h"

static atomic_int jobs_run;

static bool no_randomness(void *user, uint8_t *out, size_t size) {
  (void)user;
  memset(out, 0, size);
  return false;
}

typedef struct {
  const uint8_t *job;
  uint8_t *result;
  itls_fault fault;
} task;

static void *work(void *argument) {
  task *given = argument;
  itls_context *context = NULL;
  given->fault =
      itls_context_new(&context, &(itls_context_config){.random = no_randomness, .cached_lines = 2});
  if (given->fault == ITLS_OK) {
    given->fault = itls_agreement_run(context, given->job, given->result);
  }
  itls_context_free(context);
  return NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the other thread writes it
static itls_fault run_on_a_thread(const uint8_t *job, uint8_t *result) {
  task given = {job, result, ITLS_FAULT_INTERNAL};
  pthread_t worker;
  if (pthread_create(&worker, NULL, work, &given) != 0 || pthread_join(worker, NULL) != 0) {
    return ITLS_FAULT_INTERNAL;
  }
  // Relaxed, so that counting orders nothing between the threads, which would hide a race.
  atomic_fetch_add_explicit(&jobs_run, 1, memory_order_relaxed);
  return given.fault;
}

static itls_fault run_agreement(void *user, const uint8_t job[ITLS_AGREEMENT_JOB_SIZE],
                                uint8_t result[ITLS_AGREEMENT_RESULT_SIZE]) {
  (void)user;
  return run_on_a_thread(job, result);
}

static void report(const char *part, const char *title, const char *outcome) {
  if (strcmp(outcome, "ok") != 0) {
    printf("%s: %s: %s\n", part, title, outcome);
  }
}

static void *run(void *options) { return run_vectors(options) ? options : NULL; }

static void *allocate_in(void *context) {
  itls_release(context, itls_allocate(context, 1), 1);
  return context;
}

// Returns how many of the threads have succeeded.
static int run_together(void *(*start)(void *), void *const *arguments, int count) {
  pthread_t threads[3];
  int started = 0;
  int succeeded = 0;
  while (started < count && pthread_create(&threads[started], NULL, start, arguments[started]) == 0) {
    started++;
  }
  while (started > 0) {
    void *result = NULL;
    succeeded += pthread_join(threads[--started], &result) == 0 && result != NULL;
  }
  return succeeded;
}

int main(int count, char **arguments) {
  (void)arguments;
  itls_context *shared = NULL;
  if (itls_init() != ITLS_OK ||
      itls_context_new(&shared, &(itls_context_config){.random = no_randomness}) != ITLS_OK) {
    return 1;
  }
  vector_options options[] = {
      {{.cached_names = 16, .cached_lines = 12, .cached_tables = 4, .cached_bases = 2}, NULL, report},
      {{.cached_names = 1, .cached_lines = 1, .cached_tables = 1, .cached_bases = 1},
       run_on_a_thread,
       report},
      {{.run_agreement = run_agreement}, NULL, report},
  };
  int succeeded = count > 1 ? run_together(allocate_in, (void *[]){shared, shared}, 2)
                            : run_together(run, (void *[]){&options[0], &options[1], &options[2]}, 3);
  printf("%d threads succeeded, and %d jobs ran on others\n", succeeded, atomic_load(&jobs_run));
  itls_context_free(shared);
  return 0;
}
