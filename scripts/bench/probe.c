// Single operations of the core, exported for the benchmarks and the timing test. No package holds this.
#include "probe.h"
#include "crypto/curve.h"
#include "crypto/field/fp.h"
#include "identity/agreement.h"

// The host writes `input` and calls probe_set. Each operation then works on what that has made.
static uint8_t input[PROBE_INPUT_SIZE];
static scalar secret;
static g1 p;
static g2 q;
static g1 p_times_secret;
static g2 q_times_secret;
static uint8_t encoded[G2_SIZE];
static uint32_t names;
// Not static, or the work that goes into it could be left out.
union {
  g1 in_g1;
  g2 in_g2;
  gt in_gt;
  fp number;
  scalar reduced;
  uint8_t bytes[GT_SIZE];
} probe_result;

uint8_t *probe_input(void) { return input; }

PROBE(set) {
  p = *g1_generator();
  q = *g2_generator();
  scalar_reduce(&secret, SPAN_OF(input));
}

PROBE(set_points) {
  p_times_secret = g1_multiply(&p, &secret);
  q_times_secret = g2_multiply(&q, &secret);
  g1_encode(encoded, &p_times_secret);
}

PROBE(reduce) { scalar_reduce(&probe_result.reduced, SPAN_OF(input)); }
PROBE(invert) { fp_invert(&probe_result.number, (const fp *)(input + sizeof input - sizeof(fp))); }
PROBE(g1_multiply) { probe_result.in_g1 = g1_multiply(&p, &secret); }
PROBE(g1_multiply_fixed) { probe_result.in_g1 = g1_multiply_fixed(port_context->cache, &p, &secret); }
PROBE(g2_multiply) { probe_result.in_g2 = g2_multiply(&q, &secret); }
PROBE(g1_encode) { g1_encode(probe_result.bytes, &p_times_secret); }
PROBE(g1_decode) { g1_decode(&probe_result.in_g1, (span){encoded, G1_SIZE}); }
PROBE(pairing) { probe_result.in_gt = pairing(&p_times_secret, &q_times_secret); }
PROBE(gt_power) { probe_result.in_gt = pairing_power(port_context->cache, &p, &q, &secret); }

static agreement_job job;
static agreement_result result;

// A gateway's work for a client whose name is one half of the input. Its key's lines are kept.
static void describe(agreement_task task, size_t half, bool hides_name) {
  job = (agreement_job){.task = (uint8_t)task,
                        .scheme = ITLS_SCHEME_SCK,
                        .peer_share_size = G1_SIZE,
                        .peer.size = sizeof input / 2,
                        .hides_name = hides_name,
                        .ppub1 = p,
                        .key = {.in_g2 = q, .lease = LINES_PUBLIC},
                        .ephemeral = secret,
                        .ticket_secret = secret};
  memcpy(job.peer.data, input + (half * job.peer.size), job.peer.size);
  g1_encode(job.peer_share, &p);
}

static void run_job(void) {
  if (agreement_run(port_context, &job, &result) != ITLS_OK) {
    __builtin_trap();
  }
}

static void serve(size_t half, bool hides_name) {
  describe(TASK_SERVER_AGREE, half, hides_name);
  run_job();
}

PROBE(hidden_visit) { serve(0, true); }
PROBE(hidden_guess) { serve(1, true); }
PROBE(clear_visit) { serve(0, false); }
PROBE(clear_guess) { serve(1, false); }

// Both jobs of a hidden handshake. `base` is what a ticket's state may hold.
static void open_and_serve(agreement_task task, const gt *base) {
  describe(TASK_SERVER_OPEN, 0, true);
  run_job();
  job.task = (uint8_t)task;
  job.partial = result.partial;
  if (base != NULL) {
    job.partial.client_base = *base;
    job.partial.has_client_base = true;
  }
  run_job();
}

PROBE(gateway_full) { open_and_serve(TASK_SERVER_AGREE, NULL); }
PROBE(gateway_first_ticket) { open_and_serve(TASK_SERVER_TICKET, NULL); }
// Any pairing value will do for the base, and the first job leaves A there.
PROBE(gateway_later_ticket) { open_and_serve(TASK_SERVER_TICKET, &result.partial.a); }

PROBE(product) {
  pairing_factor first = {&p_times_secret, &q, LINES_PUBLIC};
  probe_result.in_gt =
      pairing_of(port_context->cache, &first, &(pairing_factor){&p, &q_times_secret, LINES_PUBLIC});
}

PROBE(g2_hash) {
  names++;
  probe_result.in_g2 = g2_hash(port_context->cache, BYTES_OF(&names), "probe");
}

// Doubling and adding, whose time depends on the scalar: the timing test must see that it does.
PROBE(leaky_multiply) {
  uint8_t bytes[SCALAR_SIZE];
  scalar_encode(bytes, &secret);
  mclBnG1_clear(&probe_result.in_g1);
  for (int bit = 0; bit < 8 * SCALAR_SIZE; bit++) {
    mclBnG1_dbl(&probe_result.in_g1, &probe_result.in_g1);
    if (bytes[bit / 8] << (bit % 8) & 0x80) {
      mclBnG1_add(&probe_result.in_g1, &probe_result.in_g1, &p);
    }
  }
}
