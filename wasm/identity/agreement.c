#include "identity/agreement.h"

#include "common/fault.h"
#include "identity/scheme.h"

_Static_assert(sizeof(agreement_job) == ITLS_AGREEMENT_JOB_SIZE, "a job has one size on every target");
_Static_assert(sizeof(agreement_result) == ITLS_AGREEMENT_RESULT_SIZE, "so has a result");

static bool is_for_server(const agreement_job *job) {
  return ITLS_WITH_SERVER && job->task >= TASK_SERVER_OPEN;
}

static span peer_share(const agreement_job *job) { return (span){job->peer_share, job->peer_share_size}; }

static pairing_factor factor_a(const agreement *run) {
  return is_for_server(run->job)
             ? with_private_key(&run->peer_g1, &run->job->key)
             : (pairing_factor){&run->partial->x_ppub1, &run->partial->server_public, LINES_PUBLIC};
}

// Under sck, the early key and the handshake's both have the factor A. This does its Miller loop once, for
// both. For a single key that costs a little more, but a client can do it while it waits.
static NOINLINE void keep_loop_of_a(const agreement *run, const key_scheme *scheme) {
  if (scheme->has_a && run->partial->has_a == A_UNKNOWN) {
    pairing_factor a = factor_a(run);
    run->partial->a = miller_loop(run->cache, &a, NULL);
    run->partial->has_a = A_AS_LOOP;
  }
}

// A hidden name needs A itself, before anything else. So does a server that multiplies it by powers.
static NOINLINE void keep_value_of_a(const agreement *run) {
  const agreement_job *job = run->job;
  partial_agreement *partial = run->partial;
  if (partial->has_a != A_AS_VALUE) {
    partial->a = is_for_server(job)
                     ? a_times(run, NULL)
                     : pairing_power(run->cache, &job->ppub1, &partial->server_public, &job->ephemeral);
    partial->has_a = A_AS_VALUE;
  }
}

gt a_times(const agreement *run, const pairing_factor *other) {
  const partial_agreement *partial = run->partial;
  if (partial->has_a == A_UNKNOWN) {
    pairing_factor a = factor_a(run);
    return pairing_of(run->cache, &a, other);
  }
  if (other == NULL) {
    return partial->has_a == A_AS_VALUE ? partial->a : pairing_finish(&partial->a, NULL);
  }
  gt factor = miller_loop(run->cache, other, NULL);
  if (partial->has_a == A_AS_LOOP) {
    return pairing_finish(&partial->a, &factor);
  }
  factor = pairing_finish(&factor, NULL);
  return gt_multiply(&partial->a, &factor);
}

static itls_fault append_gt(agreed_secret *out, const gt *value) {
  TRY(gt_encode(out->data + out->size, value));
  out->size += GT_SIZE;
  return ITLS_OK;
}

static NOINLINE void start_with_z(agreed_secret *out, const agreement *run, const scalar *ephemeral) {
  g1 z = g1_multiply(&run->peer_g1, ephemeral);
  g1_encode(out->data, &z);
  out->size = G1_SIZE;
}

// Z || K, with x, y or a ticket's r.
static NOINLINE itls_fault agree(agreed_secret *out, const agreement *run, const key_scheme *scheme,
                                 const scalar *ephemeral) {
  start_with_z(out, run, ephemeral);
  gt k = is_for_server(run->job) ? scheme->server_k(run, ephemeral) : scheme->client_k(run);
  return append_gt(out, &k);
}

// Z || A, which proves the server and needs no key of the client's.
static itls_fault agree_on_refusal(agreed_secret *out, const agreement *run) {
  start_with_z(out, run, &run->job->ephemeral);
  return append_gt(out, &run->partial->a);
}

// sigma = e(c1, S) = e(C1, sk) is the two names' long-term secret. A = e(x*ppub1, S) = e(X, sk) cannot be
// recomputed from c1 later. They stay two values: from their product e(X + C1, sk), X = z*P1 - C1 would
// cancel the client's name.
static NOINLINE itls_fault first_contact(agreed_secret *out, const agreement *run, const key_scheme *scheme,
                                         pairing_factor sigma) {
  gt value;
  if (scheme->has_a || run->job->hides_name) {
    value = a_times(run, NULL);
    TRY(append_gt(out, &value));
  }
  value = pairing_of(run->cache, &sigma, NULL);
  return append_gt(out, &value);
}

static NOINLINE void find_client_points(const agreement *run, const key_scheme *scheme) {
  if (!scheme->has_a || !run->job->hides_name) {
    run->partial->x_ppub1 = g1_multiply_fixed(run->cache, &run->job->ppub1, &run->job->ephemeral);
  }
  run->partial->server_public = server_public(run->cache, &run->job->peer);
  run->partial->has_points = true;
}

static itls_fault run_for_client(curve_cache *cache, const agreement_job *job, const key_scheme *scheme,
                                 agreement_result *out) {
  out->partial = job->partial;
  agreement run = {.cache = cache, .job = job, .partial = &out->partial};
  if (job->task == TASK_CLIENT_AGREE || job->task == TASK_CLIENT_TICKET || job->task == TASK_CLIENT_REFUSED) {
    TRY(server_share_decode(cache, &run.peer_g1, &run.peer_g2, scheme, peer_share(job)));
  }
  if (!run.partial->has_points) {
    find_client_points(&run, scheme);
  }
  if (job->hides_name) {
    keep_value_of_a(&run);
  } else if (job->task != TASK_CLIENT_AGREE) {
    keep_loop_of_a(&run, scheme);
  }
  switch (job->task) {
  case TASK_CLIENT_PREPARE:
    return ITLS_OK;
  case TASK_CLIENT_HIDE:
    return append_gt(&out->secret, &run.partial->a);
  case TASK_CLIENT_REFUSED:
    return agree_on_refusal(&out->secret, &run);
  case TASK_CLIENT_FIRST_CONTACT:
    return first_contact(&out->secret, &run, scheme,
                         (pairing_factor){&job->key.in_g1, &run.partial->server_public, LINES_PUBLIC});
  default:
    return agree(&out->secret, &run, scheme, &job->ephemeral);
  }
}

static NOINLINE itls_fault run_for_server(curve_cache *cache, const agreement_job *job,
                                          const key_scheme *scheme, agreement_result *out) {
  partial_agreement partial = job->partial;
  if (!partial.has_points) {
    count_curve_operation(cache);
    REQUIRE(g1_decode(&partial.client_share, peer_share(job)), BAD_POINT);
    partial.has_points = true;
  }
  agreement run = {.cache = cache, .job = job, .partial = &partial, .peer_g1 = partial.client_share};
  if (job->task == TASK_SERVER_OPEN) {
    keep_value_of_a(&run);
    out->partial = partial;
    return append_gt(&out->secret, &partial.a);
  }
  server_share_encode(cache, out->server.share, scheme, &job->ephemeral);
  if (job->task == TASK_SERVER_REFUSE) {
    return agree_on_refusal(&out->secret, &run);
  }
  if (job->task == TASK_SERVER_TICKET) {
    if (scheme->has_a) {
      keep_value_of_a(&run);
    }
    TRY(agree(&out->server.early, &run, scheme, &job->ticket_secret));
    out->server.client_base = partial.client_base;
  } else if (job->task == TASK_SERVER_FIRST_CONTACT) {
    keep_loop_of_a(&run, scheme);
    g1 client_public = client_public_g1(cache_for_client(&run), &job->peer);
    TRY(first_contact(&out->server.early, &run, scheme, with_private_key(&client_public, &job->key)));
  }
  return agree(&out->secret, &run, scheme, &job->ephemeral);
}

static itls_fault run_here(curve_cache *cache, const agreement_job *job, agreement_result *out) {
  const key_scheme *scheme = scheme_by_id(job->scheme);
  memset(out, 0, sizeof *out);
  return is_for_server(job) ? run_for_server(cache, job, scheme, out)
                            : run_for_client(cache, job, scheme, out);
}

itls_fault agreement_describe(agreement_job *job, agreement_task task, itls_scheme scheme,
                              const identity *peer, span share) {
  REQUIRE(share.size <= sizeof job->peer_share, BAD_POINT);
  job->version = AGREEMENT_VERSION;
  job->task = (uint8_t)task;
  job->scheme = (uint8_t)scheme;
  job->peer = identity_encode(peer);
  job->peer_share_size = (uint16_t)share.size;
  span_copy(job->peer_share, share);
  job->ppub1 = peer->authority->ppub1;
  job->ppub2 = peer->authority->ppub2;
  return ITLS_OK;
}

// With another connection's result, that connection's peer could pass for this one's.
static itls_fault check_result(const agreement_job *job, const agreement_result *result) {
  digest hash = hash_of(HASH_SHA256, BYTES_OF(job));
  REQUIRE(span_equal(SPAN_OF(result->job_hash), digest_span(&hash)), INTERNAL);
  // A handshake adds to its secret, so there must be room left.
  size_t most = job->task == TASK_CLIENT_FIRST_CONTACT ? sizeof result->secret.data : G1_SIZE + GT_SIZE;
  REQUIRE(result->secret.size <= most, INTERNAL);
  REQUIRE(job->task < TASK_SERVER_REFUSE || result->server.early.size <= sizeof result->server.early.data,
          INTERNAL);
  return ITLS_OK;
}

itls_fault agreement_accept(const agreement_job *job, span bytes, agreement_result *out) {
  REQUIRE(bytes.size == sizeof *out, INTERNAL);
  span_copy((uint8_t *)out, bytes);
  return check_result(job, out);
}

itls_fault agreement_run(itls_context *context, const agreement_job *job, agreement_result *out) {
  if (context->config.run_agreement == NULL) {
    return run_here(context->cache, job, out);
  }
  memset(out, 0, sizeof *out);
  TRY(context->config.run_agreement(context->config.user, (const uint8_t *)job, (uint8_t *)out));
  return check_result(job, out);
}

// The copies give the bytes their alignment.
static NOINLINE itls_fault run_bytes(curve_cache *cache, const uint8_t *job_bytes, uint8_t *result_bytes) {
  agreement_job job;
  agreement_result result;
  memcpy(&job, job_bytes, sizeof job);
  REQUIRE(job.version == AGREEMENT_VERSION && job.task <= TASK_SERVER_FIRST_CONTACT &&
              scheme_by_id(job.scheme) != NULL && job.peer.size <= IDENTITY_MAX_SIZE &&
              job.peer_share_size <= sizeof job.peer_share && job.key.lease > LINES_PUBLIC,
          MISUSE);
  REQUIRE(ITLS_WITH_SERVER || job.task < TASK_SERVER_OPEN, NOT_BUILT);
  lines_renew(cache, job.key.lease);
  TRY(run_here(cache, &job, &result));
  digest hash = hash_of(HASH_SHA256, BYTES_OF(&job));
  span_copy(result.job_hash, digest_span(&hash));
  memcpy(result_bytes, &result, sizeof result);
  return ITLS_OK;
}

itls_fault itls_agreement_run(itls_context *context, const uint8_t job[ITLS_AGREEMENT_JOB_SIZE],
                              uint8_t result[ITLS_AGREEMENT_RESULT_SIZE]) {
  itls_fault fault = run_bytes(context->cache, job, result);
  wipe_stack();
  return fault;
}

void itls_agreement_forget_keys(itls_context *context) { lines_release_all(context->cache); }
