// When to send again, and when to acknowledge.
//
// The adaptive strategy is that of Hummen et al., section IV-C. One timer is for the network, and a longer
// one for the peer's computation, which an ACK of the whole hello announces; neither runs out while fragments
// are arriving. The two baselines differ from it in their timers alone.
#include "record/dtls/parts.h"

enum {
  AGGRESSIVE_MS = 100,
  DOUBLING_MS = 1000,
  LONGEST_MS = 60000,
  LONGEST_HASTY_MS = 3000, // a timer that proves too short grows until it is past this
  LEAST_MARGIN_MS = 100,
  // On a radio, loss seldom means congestion, so the adaptive timer doubles only at every third expiry.
  TRIES_PER_DOUBLING = 3,
  // After this many expiries without an authentic record, a close stops waiting for ACKs, and then for a
  // reply.
  CLOSE_PATIENCE = 4,
  CLOSE_TRIES = 8,
  PATIENT_WAITS = 3,
  OLD_KEYS_MS = 5000,
};

static itls_retransmission strategy(const datagram *self) {
  return self->ctx->config.datagram.retransmission;
}

static bool adapts(const datagram *self) { return strategy(self) == ITLS_RETRANSMISSION_ADAPTIVE; }

static int64_t first_wait(const datagram *self) {
  if (adapts(self)) {
    return self->time.network_ms;
  }
  return strategy(self) == ITLS_RETRANSMISSION_AGGRESSIVE ? AGGRESSIVE_MS : DOUBLING_MS;
}

static int64_t present_wait(const datagram *self) {
  uint32_t doublings = self->time.expiries / (adapts(self) ? TRIES_PER_DOUBLING : 1);
  int64_t wait =
      first_wait(self) << (strategy(self) == ITLS_RETRANSMISSION_AGGRESSIVE ? 0 : min_size(doublings, 16));
  return wait < LONGEST_MS ? wait : LONGEST_MS;
}

// Until its handshake is over a client always has a timer, since a server may be unable to speak. A retry is
// sent again only when it is asked for.
static bool expects_answer(const datagram *self) {
  if (on_client(self) && !self->established) {
    return !waits_for_answer(self);
  }
  return (self->pieces != NULL && !awaits_second_hello(self)) || self->close == CLOSE_SENT;
}

// RFC 9147, section 5.8.2, from flights that were sent once.
static void measure_round_trip(timers *time, int64_t now) {
  int64_t sample = now - time->timing_since;
  if (time->timing_since != 0 && sample <= time->network_ms) {
    time->network_ms = (uint32_t)(sample + (sample / 2 > LEAST_MARGIN_MS ? sample / 2 : LEAST_MARGIN_MS));
  }
  time->timing_since = 0;
}

// Anyone can send what looks like progress, and must not keep this side silent with it.
static bool is_patient(const datagram *self, int64_t now) {
  return datagram_is_proved(self) || now < self->time.patient_until;
}

static void wait_until(datagram *self, int64_t deadline) {
  self->time.deadline = deadline;
  self->time.patient_until = deadline + (PATIENT_WAITS * first_wait(self));
}

static void restart_timer(datagram *self, int64_t now) {
  timers *time = &self->time;
  time->expiries = 0;
  time->waits_for_work =
      self->pending.peer_works && !time->has_waited_for_work && !self->pending.fresh_flight;
  time->has_waited_for_work =
      !self->pending.fresh_flight && (time->has_waited_for_work || time->waits_for_work);
  time->deadline = expects_answer(self) ? now + first_wait(self) : 0;
  if (time->waits_for_work && expects_answer(self)) {
    wait_until(self, now + self->ctx->config.datagram.compute_ms);
  }
}

static void take_in_events(datagram *self, int64_t now) {
  timers *time = &self->time;
  const pending_events *pending = &self->pending;
  if (pending->answer) {
    measure_round_trip(time, now);
  }
  if (pending->was_hasty && time->network_ms < LONGEST_HASTY_MS) {
    time->network_ms += time->network_ms / 2;
  }
  bool is_progress = pending->answer || (pending->fragment && !self->established);
  if (pending->fresh_flight || (adapts(self) && is_progress && is_patient(self, now))) {
    restart_timer(self, now);
  }
  // What was sent a moment ago cannot be known to be lost, and a further ACK may be just behind this one.
  int64_t soon = now + (first_wait(self) / 16);
  if (pending->loss && !pending->sent && self->pieces != NULL &&
      now - time->last_sent >= first_wait(self) / 2 && (time->deadline == 0 || soon < time->deadline)) {
    time->deadline = soon;
    time->waits_for_work = false;
  }
  if (pending->fragment && (time->ack_at == 0 || time->last_sent == 0 || is_patient(self, now))) {
    time->ack_at = now + (first_wait(self) / 4);
  }
}

// Plaintext may have lied about what has arrived, so it is not believed for long.
static itls_fault expire(datagram *self, int64_t now) {
  timers *time = &self->time;
  time->expiries++;
  time->unanswered++;
  if (time->waits_for_work || (adapts(self) && !is_patient(self, now)) ||
      time->expiries % TRIES_PER_DOUBLING == 0) {
    presume_hello_received(self, false);
  }
  time->waits_for_work = false;
  time->timing_since = 0;
  time->deadline = expects_answer(self) ? now + present_wait(self) : 0;
  allow_retransmission(self);
  if (!make_pieces_due(self) && on_client(self) && !self->established) {
    self->pending.ack_is_due = true;
  }
  TRY(send_due_pieces(self));
  return self->close == CLOSE_SENT && time->unanswered < CLOSE_TRIES ? send_close(self) : ITLS_OK;
}

// The ACK of a client's Finished tells it that it is accepted, and so waits for that. A pause that lasts is
// announced like slow work.
static itls_fault acknowledge_if_due(datagram *self, int64_t now) {
  timers *time = &self->time;
  if (!self->pending.ack_is_due && (time->ack_at == 0 || now < time->ack_at)) {
    return ITLS_OK;
  }
  time->ack_at = 0;
  bool is_premature = !self->established && self->reading >= ITLS_LEVEL_APPLICATION;
  return is_premature || (waits_for_answer(self) && !adapts(self)) ? ITLS_OK : send_ack(self);
}

// Keys that the peer has stopped using are kept a little, for stragglers. The handshake's stay until the
// first update, to answer a repeated Finished.
static void retire_old_keys(datagram *self, int64_t now) {
  bool is_first = self->reading == ITLS_LEVEL_APPLICATION;
  key_epoch **old = &self->read[(is_first ? ITLS_LEVEL_EARLY : self->reading - 1) % EPOCH_SLOTS];
  if (!self->established || *old == NULL || (!is_first && self->newest.epoch != self->reading)) {
    self->time.retire_at = 0;
  } else if (self->time.retire_at == 0) {
    self->time.retire_at = now + OLD_KEYS_MS;
  } else if (now >= self->time.retire_at) {
    self->time.retire_at = 0;
    epoch_free(self->ctx, old);
  }
}

static itls_fault transmit(datagram *self, int64_t now) {
  timers *time = &self->time;
  if (time->deadline != 0 && now >= time->deadline && (expects_answer(self) || awaits_second_hello(self))) {
    TRY(expire(self, now));
  }
  TRY(send_due_pieces(self));
  TRY(acknowledge_if_due(self, now));
  TRY(release_withheld(self));
  if (self->close == CLOSE_WANTED &&
      (!has_pieces(self, ITLS_LEVEL_APPLICATION) || time->unanswered >= CLOSE_PATIENCE)) {
    TRY(send_close(self));
  }
  return send_outgoing(self);
}

static int64_t sooner(int64_t a, int64_t b) { return a != 0 && (b == 0 || a < b) ? a : b; }

// A program takes a timer during a close to mean that the close is unfinished, so old keys then set none.
static void report(const datagram *self, int64_t now) {
  const timers *time = &self->time;
  int64_t next =
      sooner(sooner(time->ack_at, time->deadline), self->close == CLOSE_NONE ? time->retire_at : 0);
  bool ended = self->close == CLOSE_SENT && (self->read_closed || time->unanswered >= CLOSE_TRIES);
  uint32_t wait_ms = next == 0 ? 0 : (uint32_t)(next - now);
  emit(self->ctx, &(itls_event){ITLS_EVENT_TIMER,
                                .timer = {wait_ms, self->path.is_proved, self->pieces == NULL, ended}});
}

itls_fault datagram_advance(datagram *self, int64_t now) {
  timers *time = &self->time;
  TRY(advance_updates(self, now));
  retire_old_keys(self, now);
  take_in_events(self, now);
  TRY(transmit(self, now));
  if (self->pending.sent) {
    time->last_sent = now;
    time->timing_since = self->pending.fresh_flight && !self->pending.resent ? now : 0;
  }
  if (!expects_answer(self) && !(awaits_second_hello(self) && time->deadline > now)) {
    time->deadline = 0;
  } else if (expects_answer(self) && (self->pending.sent || time->deadline == 0)) {
    wait_until(self, now + present_wait(self));
  }
  self->pending = (pending_events){0};
  // A client that never got its Finished through has had nothing delivered either.
  bool never_arrived = self->pieces != NULL && self->pieces->epoch == ITLS_LEVEL_HANDSHAKE;
  REQUIRE(self->close != CLOSE_SENT || time->unanswered < CLOSE_TRIES || !never_arrived, PEER_SILENT);
  report(self, now);
  return ITLS_OK;
}
