// Key agreement between two names (protocol sections 3 and 5), as a job of plain bytes in and out.
//
// The client sends X = x*P1 and the server Y = y*P1. The shared secret is Z || K. Z = x*y*P1 is plain
// Diffie-Hellman, and keeps past connections secret even from the authority. K is a pairing value that the
// client can compute only with its private key, and the server only with its own.
//
// A job and its result hold no pointer, no size_t and no padding, so that a 32-bit module and a 64-bit thread
// read them alike. Points that this side has checked stay in mcl's form, which is the same on both. The
// peer's share is as it came, and the job checks it.
#ifndef ITLS_IDENTITY_AGREEMENT_H
#define ITLS_IDENTITY_AGREEMENT_H

#include "identity/credential.h"
#include "identity/name.h"

enum { AGREEMENT_VERSION = 4, SERVER_SHARE_MAX_SIZE = G1_SIZE + G2_SIZE };

// The input to the key schedule: Z || K, or a first-contact key.
typedef struct {
  uint8_t data[2 * GT_SIZE];
  uint64_t size;
} agreed_secret;

static inline span agreed_span(const agreed_secret *agreed) {
  return (span){agreed->data, (size_t)agreed->size};
}

typedef enum {
  TASK_CLIENT_PREPARE,       // only the work that needs no share
  TASK_CLIENT_AGREE,         // with the ServerHello's share
  TASK_CLIENT_TICKET,        // the early key, with a ticket's share
  TASK_CLIENT_FIRST_CONTACT, // the early key, from the names
  TASK_CLIENT_HIDE,          // A, for sealing the name
  TASK_CLIENT_REFUSED,       // Z || A, with the ServerHello's share
  TASK_SERVER_OPEN,          // A, for opening the name, which the job does not have yet
  // Each of these four makes Y and the handshake's secret.
  TASK_SERVER_REFUSE, // which is Z || A
  TASK_SERVER_AGREE,
  TASK_SERVER_TICKET,        // and the early key, with the ticket's r
  TASK_SERVER_FIRST_CONTACT, // and the early key, from the names
} agreement_task;

// How much is known of A = e(x*ppub1, S) = e(X, sk).
typedef enum { A_UNKNOWN, A_AS_LOOP, A_AS_VALUE } a_progress;

// What one job on a hello leaves for the next. All zeros means that nothing is done.
typedef struct {
  uint32_t has_points;
  uint16_t has_a; // an a_progress
  uint16_t has_client_base;
  union {
    g1 x_ppub1;      // a client's, with the server's authority, if anything needs it
    g1 client_share; // a server's X
  };
  union {
    g2 server_public; // a client's S
    gt client_base;   // a server's e(ppub1, C2), from a ticket's state. Only TASK_SERVER_TICKET reads it
  };
  gt a;
} partial_agreement;

typedef struct {
  uint16_t version;
  uint8_t task;
  uint8_t scheme;
  uint16_t peer_share_size;
  encoded_identity peer;
  uint8_t hides_name;
  uint8_t unused[3];
  uint8_t peer_share[SERVER_SHARE_MAX_SIZE];
  g1 ppub1; // of the peer's authority
  g2 ppub2;
  private_key key;
  scalar ephemeral;     // x or y
  scalar ticket_secret; // a server's r
  partial_agreement partial;
} agreement_job;

typedef struct {
  uint8_t job_hash[HASH_SHA256]; // set only for a job that was run elsewhere
  agreed_secret secret;          // on a client, the early key if that was the task
  union {
    partial_agreement partial; // a client's, and that of TASK_SERVER_OPEN
    struct {
      agreed_secret early; // empty if there is none
      uint8_t share[SERVER_SHARE_MAX_SIZE];
      gt client_base; // after TASK_SERVER_TICKET under sck, for the next ticket's state
    } server;
  };
} agreement_result;

// Fills in all but the private key, the scalars, `hides_name` and the partial agreement.
itls_fault agreement_describe(agreement_job *job, agreement_task task, itls_scheme scheme,
                              const identity *peer, span share);
// Runs it in this context, or through the context's `run_agreement`.
itls_fault agreement_run(itls_context *context, const agreement_job *job, agreement_result *out);
// Takes in a result that was computed elsewhere, if it is this job's.
itls_fault agreement_accept(const agreement_job *job, span bytes, agreement_result *out);

#endif
