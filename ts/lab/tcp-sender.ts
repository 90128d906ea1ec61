// The sending half of the TCP model: slow start and Reno's congestion avoidance (RFC 5681), an initial window of
// ten (RFC 6928), loss found from selective acknowledgements and by a tail probe (RFC 8985), and the
// retransmission timeout (RFC 6298). Where those leave a choice, it is Linux's.
import type { VirtualClock } from "./clock.js";

export interface Segment {
  readonly offset: number;
  readonly size: number;
  sentMs: number;
  /** Its place among all transmissions. */
  order: number;
  tries: number;
  state: "unsent" | "in-flight" | "lost" | "received";
}

const INITIAL_WINDOW = 10;
export const INITIAL_RTO_MS = 1000;
const MIN_RTO_MS = 200;
const MAX_RTO_MS = 120_000;
const DUPLICATE_THRESHOLD = 3;
const PROBE_SLACK_MS = 2;

export class TcpSender {
  readonly #clock: VirtualClock;
  readonly #mss: number;
  readonly #transmit: (segment: Segment) => void;
  /** Those not yet acknowledged cumulatively. */
  #segments: Segment[] = [];
  #written = 0;
  #window = INITIAL_WINDOW;
  #threshold = Infinity;
  /** The most in flight at once; the window grows only to twice that. */
  #mostInFlight = 0;
  #recoverUpTo: number | undefined;
  #transmissions = 0;
  #newestReceived = 0;
  #rtt: { smoothedMs: number; variationMs: number } | undefined;
  #backoff = 1;
  #hasProbed = false;
  #cancelTimer = (): void => {};

  constructor(clock: VirtualClock, mss: number, transmit: (segment: Segment) => void) {
    this.#clock = clock;
    this.#mss = mss;
    this.#transmit = transmit;
  }

  noteRtt(sampleMs: number): void {
    const { smoothedMs, variationMs } = this.#rtt ?? {
      smoothedMs: sampleMs,
      variationMs: (2 * sampleMs) / 3,
    };
    this.#rtt = {
      smoothedMs: smoothedMs + (sampleMs - smoothedMs) / 8,
      variationMs: variationMs + (Math.abs(sampleMs - smoothedMs) - variationMs) / 4,
    };
  }

  /** Nagle's algorithm is off, as on this package's sockets. */
  write(size: number): void {
    const last = this.#segments.at(-1);
    let offset = last?.state === "unsent" ? (this.#segments.pop() as Segment).offset : this.#written;
    for (this.#written += size; offset < this.#written; offset += this.#mss) {
      const segmentSize = Math.min(this.#mss, this.#written - offset);
      this.#segments.push({ offset, size: segmentSize, sentMs: 0, order: 0, tries: 0, state: "unsent" });
    }
    this.#sendWhatFits();
    this.#armTimer();
  }

  /** All below `upTo` has arrived, and so have the segments at the `selective` offsets. */
  onAcknowledgement(upTo: number, selective: readonly number[]): void {
    const news = this.#segments.filter(
      ({ state, offset }) => state !== "received" && (offset < upTo || selective.includes(offset)),
    );
    for (const segment of news) {
      segment.state = "received";
      this.#newestReceived = Math.max(this.#newestReceived, segment.order);
    }
    this.#segments = this.#segments.filter(({ offset }) => offset >= upTo);
    if (news.length === 0) {
      return;
    }
    // With timestamps, a retransmission gives a sample too.
    this.noteRtt(this.#clock.nowMs - (news[0] as Segment).sentMs);
    this.#backoff = 1;
    this.#hasProbed = false;
    this.#grow(news.length);
    if (upTo >= (this.#recoverUpTo ?? Infinity)) {
      this.#recoverUpTo = undefined;
    }
    this.#findLosses();
    this.#sendWhatFits();
    this.#armTimer();
  }

  #inFlight(): Segment[] {
    return this.#segments.filter(({ state }) => state === "in-flight");
  }

  #grow(acknowledged: number): void {
    if (this.#window < this.#threshold && this.#window < 2 * this.#mostInFlight) {
      this.#window = Math.min(this.#window + acknowledged, this.#threshold);
    } else if (this.#recoverUpTo === undefined && this.#window <= this.#mostInFlight + 1) {
      this.#window += acknowledged / this.#window;
    }
  }

  /** When a segment that a later one has overtaken counts as lost. */
  #lostAtMs({ sentMs }: Segment): number {
    const received = this.#segments.filter(({ state }) => state === "received").length;
    const isCertain = received >= DUPLICATE_THRESHOLD || this.#recoverUpTo !== undefined;
    return isCertain ? 0 : sentMs + 1.25 * (this.#rtt?.smoothedMs ?? 0);
  }

  #overtaken(): Segment[] {
    return this.#inFlight().filter(({ order }) => order < this.#newestReceived);
  }

  #findLosses(): void {
    const lost = this.#overtaken().filter((segment) => this.#lostAtMs(segment) <= this.#clock.nowMs);
    if (lost.length > 0 && this.#recoverUpTo === undefined) {
      this.#beginRecovery();
      this.#window = this.#threshold;
      // The fast retransmit itself does not wait for the window.
      this.#send(lost.shift() as Segment);
    }
    for (const segment of lost) {
      segment.state = "lost";
    }
  }

  #beginRecovery(): void {
    this.#threshold = Math.max(2, Math.floor(this.#window / 2));
    this.#recoverUpTo = this.#segments.find(({ state }) => state === "unsent")?.offset ?? this.#written;
  }

  #send(segment: Segment): void {
    Object.assign(segment, { state: "in-flight", sentMs: this.#clock.nowMs, order: ++this.#transmissions });
    segment.tries++;
    this.#transmit(segment);
  }

  #sendWhatFits(): void {
    let inFlight = this.#inFlight().length;
    for (const segment of this.#segments) {
      if ((segment.state === "lost" || segment.state === "unsent") && inFlight + 1 <= this.#window) {
        this.#send(segment);
        inFlight++;
      }
    }
    this.#mostInFlight = Math.max(this.#mostInFlight, inFlight);
  }

  #armTimer(): void {
    this.#cancelTimer();
    const [overtaken] = this.#overtaken();
    const inFlight = this.#inFlight().length;
    if (inFlight === 0) {
      return;
    }
    const { smoothedMs = 0, variationMs = INITIAL_RTO_MS / 4 } = this.#rtt ?? {};
    const rtoMs = Math.min(MAX_RTO_MS, (smoothedMs + Math.max(4 * variationMs, MIN_RTO_MS)) * this.#backoff);
    const probeMs = 2 * smoothedMs + (inFlight === 1 ? MIN_RTO_MS : PROBE_SLACK_MS);
    const mayProbe = !this.#hasProbed && this.#recoverUpTo === undefined && this.#rtt !== undefined;
    if (overtaken !== undefined) {
      this.#after(this.#lostAtMs(overtaken), () => this.#findLosses());
    } else if (mayProbe) {
      this.#after(this.#clock.nowMs + Math.min(probeMs, rtoMs), () => this.#probe());
    } else {
      this.#after(this.#clock.nowMs + rtoMs, () => this.#onTimeout());
    }
  }

  #after(atMs: number, action: () => void): void {
    this.#cancelTimer = this.#clock.at(atMs, () => {
      action();
      this.#sendWhatFits();
      this.#armTimer();
    });
  }

  #probe(): void {
    this.#hasProbed = true;
    this.#send(
      this.#segments.find(({ state }) => state === "unsent") ?? (this.#inFlight().at(-1) as Segment),
    );
  }

  #onTimeout(): void {
    if (this.#backoff === 1) {
      this.#beginRecovery();
    }
    this.#window = 1;
    this.#backoff *= 2;
    for (const segment of this.#inFlight()) {
      segment.state = "lost";
    }
  }
}
