// The sending half of the TCP model: slow start, restart after idling and Reno's congestion avoidance (RFC 5681), an
// initial window of ten (RFC 6928), loss found from selective acknowledgements and by a tail probe (RFC 8985),
// proportional rate reduction (RFC 6937), and the retransmission timeout (RFC 6298), undone when it was spurious
// (RFC 3522). Where those leave a choice, it is Linux's.
import type { VirtualClock } from "./clock.js";
import { MAX_RTO_MS, MIN_RTO_MS, RoundTripTimes } from "./tcp-timeout.js";

export interface Segment {
  readonly offset: number;
  readonly size: number;
  sentMs: number;
  /** Its place among all transmissions. */
  order: number;
  tries: number;
  state: "unsent" | "in-flight" | "lost" | "received";
}

export interface Acknowledgement {
  /** All below this has arrived, and so have the segments at the `selective` offsets. */
  readonly upTo: number;
  readonly selective: ReadonlySet<number> | undefined;
  /** The timestamp option: when the packet that it answers was sent. */
  readonly echoMs: number;
}

/** From a loss until all that had been sent by then is acknowledged. */
interface Recovery {
  cause: "overtaken" | "timeout";
  upTo: number;
  readonly beganMs: number;
  readonly windowBefore: number;
  readonly thresholdBefore: number;
  delivered: number;
  sent: number;
}

type Timer = "probe" | "reordering" | "timeout";

const INITIAL_WINDOW = 10;
const DUPLICATE_THRESHOLD = 3;
const PROBE_SLACK_MS = 2;

export class TcpSender {
  readonly #clock: VirtualClock;
  readonly #mss: number;
  readonly #transmit: (segment: Segment) => void;
  readonly #rtt = new RoundTripTimes();
  /** Those not yet acknowledged cumulatively, and how many of them are in each state. */
  readonly #segments: Segment[] = [];
  readonly #count = { unsent: 0, "in-flight": 0, lost: 0, received: 0 };
  #written = 0;
  #sentUpTo = 0;
  #roundUpTo = 0;
  #lastSentMs = 0;
  #transmissions = 0;
  #window = INITIAL_WINDOW;
  #threshold = Infinity;
  /** The most in flight at once; the window grows only to twice that. */
  #mostInFlight = 0;
  #recovery: Recovery | undefined;
  #newestReceived = { order: 0, rttMs: 0 };
  #backoff = 1;
  /** There is no second probe until this much is acknowledged. */
  #probedUpTo: number | undefined;
  #timer: { kind: Timer; cancel(): void } | undefined;

  constructor(clock: VirtualClock, mss: number, transmit: (segment: Segment) => void) {
    this.#clock = clock;
    this.#mss = mss;
    this.#transmit = transmit;
  }

  /** A set-up that met congestion leaves a window of one. */
  open(rttMs: number, wasCongested: boolean): void {
    this.#rtt.note(rttMs);
    this.#window = wasCongested ? 1 : INITIAL_WINDOW;
    this.#lastSentMs = this.#clock.nowMs;
  }

  /** Nagle's algorithm is off, as on this package's sockets. */
  write(size: number): void {
    if (this.#segments.length === 0) {
      this.#restartAfterIdling();
    }
    let offset = this.#written;
    if (this.#count.unsent > 0) {
      offset = (this.#segments.pop() as Segment).offset;
      this.#count.unsent--;
    }
    for (this.#written += size; offset < this.#written; offset += this.#mss) {
      const segmentSize = Math.min(this.#mss, this.#written - offset);
      this.#segments.push({ offset, size: segmentSize, sentMs: 0, order: 0, tries: 0, state: "unsent" });
      this.#count.unsent++;
    }
    this.#sendWhatFits();
  }

  onAcknowledgement({ upTo, selective, echoMs }: Acknowledgement): void {
    const advances = upTo > (this.#segments[0]?.offset ?? Infinity);
    if (!advances && selective === undefined) {
      return;
    }
    const newlyAcked = this.#segments.filter(
      ({ state, offset }) => state !== "received" && (offset < upTo || selective?.has(offset)),
    );
    this.#measure(newlyAcked, advances ? echoMs : undefined);
    for (const segment of newlyAcked) {
      this.#mark(segment, "received");
    }
    while ((this.#segments[0]?.offset ?? Infinity) < upTo) {
      this.#segments.shift();
      this.#count.received--;
    }
    if (advances) {
      this.#onAdvance(upTo, echoMs);
    }
    const lost = this.#findLosses();
    if (this.#recovery?.cause === "overtaken") {
      this.#reduce(this.#recovery, newlyAcked.length, advances && lost === 0);
    } else if (advances) {
      this.#grow(newlyAcked.length);
    }
    this.#sendWhatFits();
  }

  get #timeoutMs(): number {
    return Math.min(MAX_RTO_MS, this.#rtt.timeoutMs * this.#backoff);
  }

  #mark(segment: Segment, state: Segment["state"]): void {
    this.#count[segment.state]--;
    this.#count[state]++;
    segment.state = state;
  }

  #restartAfterIdling(): void {
    const halvings = Math.ceil((this.#clock.nowMs - this.#lastSentMs) / this.#timeoutMs) - 1;
    if (halvings > 0) {
      this.#threshold = Math.max(this.#threshold, Math.floor(0.75 * this.#window));
      const least = Math.min(INITIAL_WINDOW, this.#window);
      this.#window = Math.max(least, Math.floor(this.#window / 2 ** halvings));
    }
  }

  /** Only the echoed timestamp can time a retransmission. */
  #measure(newlyAcked: readonly Segment[], echoMs: number | undefined): void {
    const { nowMs } = this.#clock;
    for (const { order, sentMs, tries } of newlyAcked) {
      const answersEarlierTry = tries > 1 && nowMs - sentMs < this.#rtt.leastMs - PROBE_SLACK_MS;
      if (order > this.#newestReceived.order && !answersEarlierTry) {
        this.#newestReceived = { order, rttMs: nowMs - sentMs };
      }
    }
    const sentMs = newlyAcked[0]?.tries === 1 ? newlyAcked[0].sentMs : echoMs;
    if (sentMs !== undefined) {
      this.#rtt.note(nowMs - sentMs);
      this.#backoff = 1;
    }
  }

  #onAdvance(upTo: number, echoMs: number): void {
    if (upTo > this.#roundUpTo) {
      this.#rtt.endRound();
      this.#roundUpTo = this.#sentUpTo;
    }
    if (upTo >= (this.#probedUpTo ?? Infinity)) {
      this.#probedUpTo = undefined;
    }
    const recovery = this.#recovery;
    if (recovery?.cause === "timeout" && echoMs < recovery.beganMs) {
      this.#undo(recovery);
    } else if (recovery !== undefined && upTo >= recovery.upTo) {
      this.#window = recovery.cause === "overtaken" ? this.#threshold : this.#window;
      this.#recovery = undefined;
    }
    if (!this.#armProbe(this.#clock.nowMs)) {
      this.#armTimeout();
    }
  }

  #undo({ windowBefore, thresholdBefore }: Recovery): void {
    this.#window = windowBefore;
    this.#threshold = thresholdBefore;
    this.#recovery = undefined;
    for (const segment of this.#segments.filter(({ state }) => state === "lost")) {
      this.#mark(segment, "in-flight");
    }
  }

  #grow(delivered: number): void {
    if (this.#window < this.#threshold && this.#window < 2 * this.#mostInFlight) {
      this.#window = Math.min(this.#window + delivered, this.#threshold);
    } else if (this.#window >= this.#threshold && this.#window < this.#mostInFlight + 1) {
      this.#window += delivered / Math.floor(this.#window);
    }
  }

  /** Brings what is in flight to the threshold, in step with what is delivered. */
  #reduce(recovery: Recovery, delivered: number, isSafe: boolean): void {
    if (delivered === 0) {
      return;
    }
    recovery.delivered += delivered;
    const room = this.#threshold - this.#count["in-flight"];
    const allowed =
      room < 0
        ? Math.ceil((this.#threshold * recovery.delivered) / recovery.windowBefore) - recovery.sent
        : Math.min(room, Math.max(recovery.delivered - recovery.sent, delivered) + Number(isSafe));
    // The fast retransmit itself does not wait.
    this.#window = this.#count["in-flight"] + Math.max(allowed, recovery.sent === 0 ? 1 : 0);
  }

  /** Marks what a later segment has overtaken for long enough, and returns how many. */
  #findLosses(): number {
    const isCertain = this.#count.received >= DUPLICATE_THRESHOLD || this.#recovery !== undefined;
    const graceMs = this.#newestReceived.rttMs + this.#rtt.leastMs / 4;
    let lost = 0;
    let dueMs: number | undefined;
    for (const segment of this.#segments) {
      if (segment.state !== "in-flight" || segment.order > this.#newestReceived.order) {
        continue;
      }
      if (isCertain || segment.sentMs + graceMs <= this.#clock.nowMs) {
        this.#mark(segment, "lost");
        lost++;
      } else {
        dueMs = segment.sentMs + graceMs;
      }
    }
    if (lost > 0 && this.#recovery === undefined) {
      this.#beginRecovery("overtaken");
    }
    if (dueMs !== undefined) {
      this.#arm("reordering", dueMs);
    }
    return lost;
  }

  #beginRecovery(cause: Recovery["cause"]): void {
    this.#recovery = {
      cause,
      upTo: this.#sentUpTo,
      beganMs: this.#clock.nowMs,
      windowBefore: Math.floor(this.#window),
      thresholdBefore: this.#threshold,
      delivered: 0,
      sent: 0,
    };
    this.#threshold = Math.max(2, Math.floor(this.#window / 2));
    this.#probedUpTo = undefined;
  }

  #send(segment: Segment): void {
    this.#mark(segment, "in-flight");
    segment.sentMs = this.#lastSentMs = this.#clock.nowMs;
    segment.order = ++this.#transmissions;
    segment.tries++;
    this.#sentUpTo = Math.max(this.#sentUpTo, segment.offset + segment.size);
    if (this.#recovery !== undefined) {
      this.#recovery.sent++;
    }
    this.#transmit(segment);
  }

  #sendWhatFits(): void {
    const sentBefore = this.#sentUpTo;
    for (const segment of this.#segments) {
      if (this.#count["in-flight"] + 1 > this.#window || this.#count.lost + this.#count.unsent === 0) {
        break;
      }
      if (segment.state === "lost" || segment.state === "unsent") {
        this.#send(segment);
        if (segment === this.#segments[0]) {
          this.#armTimeout();
        }
      }
    }
    this.#mostInFlight = Math.max(this.#mostInFlight, this.#count["in-flight"]);
    if (this.#sentUpTo > sentBefore && this.#timer?.kind !== "reordering") {
      this.#armProbe((this.#segments[0] as Segment).sentMs);
    }
  }

  #arm(kind: Timer, atMs: number): void {
    this.#timer?.cancel();
    this.#timer = { kind, cancel: this.#clock.at(atMs, () => this.#expire(kind)) };
  }

  #armTimeout(fromMs = this.#clock.nowMs): void {
    if (this.#segments.length > this.#count.unsent) {
      this.#arm("timeout", fromMs + this.#timeoutMs);
    } else {
      this.#timer?.cancel();
      this.#timer = undefined;
    }
  }

  /** Only while there is no sign of loss. It is never later than a timeout that began at `fromMs`. */
  #armProbe(fromMs: number): boolean {
    const inFlight = this.#count["in-flight"];
    if (inFlight === 0 || this.#recovery !== undefined || this.#count.received > 0) {
      return false;
    }
    const waitMs = 2 * this.#rtt.smoothedMs + (inFlight === 1 ? MIN_RTO_MS : PROBE_SLACK_MS);
    this.#arm("probe", Math.min(this.#clock.nowMs + waitMs, fromMs + this.#timeoutMs));
    return true;
  }

  #expire(kind: Timer): void {
    this.#timer = undefined;
    if (kind === "probe") {
      this.#probe();
    } else if (kind === "timeout") {
      this.#timeOut();
    } else {
      this.#armTimeout(this.#segments[0]?.sentMs);
      const wasRecovering = this.#recovery !== undefined;
      this.#findLosses();
      if (!wasRecovering && this.#recovery !== undefined) {
        this.#reduce(this.#recovery, 1, false);
      }
      this.#sendWhatFits();
    }
  }

  /** Sends a new segment if there is one, and else the last again. */
  #probe(): void {
    if (this.#probedUpTo === undefined) {
      this.#send(this.#segments.at(-Math.max(1, this.#count.unsent)) as Segment);
      this.#probedUpTo = this.#sentUpTo;
    }
    this.#armTimeout();
  }

  #timeOut(): void {
    if (this.#recovery === undefined || (this.#recovery.cause === "timeout" && this.#backoff === 1)) {
      this.#beginRecovery("timeout");
    } else {
      this.#recovery.cause = "timeout";
      this.#recovery.upTo = this.#sentUpTo;
    }
    for (const segment of this.#segments.filter(({ state }) => state === "in-flight")) {
      this.#mark(segment, "lost");
    }
    this.#window = 1;
    this.#backoff *= 2;
    this.#sendWhatFits();
  }
}
