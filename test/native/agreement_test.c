// A server that defers its agreement, and a program that gets the answer wrong.
#include "harness/check.h"
#include "harness/modes.h"

static span last_job;
static span last_result;

static itls_answer run_job(span job) {
  itls_answer answer = side_run_job(job);
  last_job = job;
  last_result = answer.bytes;
  return answer;
}

static itls_fault serve(mode which, itls_answer (*run)(span job)) {
  conversation talk = *mode_conversation(which);
  talk.of[ITLS_ROLE_SERVER].config.server.defers_agreement = true;
  talk.of[ITLS_ROLE_SERVER].run_job = run;
  size_t blocks = live_blocks();
  side self;
  bool exact = conversation_replay(&talk, ITLS_ROLE_SERVER, NULL, &self);
  CHECK(self.fault == ITLS_OK ? exact : !self.open);
  side_free(&self);
  CHECK_NUMBER(live_blocks(), blocks);
  return self.fault;
}

TEST(a_deferred_agreement_gives_the_same_bytes_and_comes_only_with_a_pairing) {
  for (mode which = 0; which < MODE_COUNT; which++) {
    note("%s", mode_name(which));
    mode_conversation(which);
    last_job = NO_BYTES;
    CHECK_OK(serve(which, run_job));
    CHECK((last_job.size > 0) == (which < MODE_HIDDEN_FALLBACK));
  }
}

static itls_answer fixed_answer;

static itls_answer give_fixed_answer(span job) {
  (void)job;
  return fixed_answer;
}

TEST(no_result_but_the_jobs_own_is_taken) {
  CHECK_OK(serve(MODE_TICKET_DECLINED, run_job));
  const span wrong[] = {
      last_result, {scratch(last_result.size), last_result.size}, {last_result.data, 1}, NO_BYTES};
  for (size_t i = 0; i < COUNT_OF(wrong); i++) {
    note("the answer %zu", i);
    fixed_answer = (itls_answer){.bytes = wrong[i]};
    CHECK_FAULT(serve(MODE_FULL, give_fixed_answer), INTERNAL);
  }
  fixed_answer = (itls_answer){.refusal = ITLS_FAULT_OVERLOADED};
  CHECK_FAULT(serve(MODE_FULL, give_fixed_answer), OVERLOADED);
}

static itls_fault run_with(size_t offset, uint8_t value) {
  uint8_t *job = scratch_copy(last_job);
  job[offset] = value;
  return itls_agreement_run(library, job, scratch(ITLS_AGREEMENT_RESULT_SIZE));
}

TEST(a_job_of_another_version_or_with_wrong_sizes_is_refused) {
  CHECK_OK(serve(MODE_FULL, run_job));
  CHECK_FAULT(run_with(offsetof(agreement_job, version), AGREEMENT_VERSION + 1), MISUSE);
  CHECK_FAULT(run_with(offsetof(agreement_job, task), 0xff), MISUSE);
  CHECK_FAULT(run_with(offsetof(agreement_job, scheme), 0), MISUSE);
  CHECK_FAULT(run_with(offsetof(agreement_job, peer.size) + 1, 0xff), MISUSE);
  CHECK_FAULT(run_with(offsetof(agreement_job, peer_share_size), 0xff), MISUSE);
  CHECK_FAULT(run_with(offsetof(agreement_job, peer_share), 0), BAD_POINT);
}
