// One end of the TCP model: set-up, headers, reassembly and acknowledgements. It does not model the tear-down.
import type { VirtualClock } from "./clock.js";
import type { Path, Transit } from "./link.js";
import type { Side } from "./sides.js";
import { type Acknowledgement, TcpSender } from "./tcp-sender.js";
import { INITIAL_RTO_MS, MAX_RTO_MS } from "./tcp-timeout.js";

export interface TcpPacket extends Transit {
  readonly from: Side;
  readonly kind: "syn" | "syn-ack" | "ack" | "data";
  /** With the IP and TCP headers. */
  readonly size: number;
  /** Of the payload, in the sender's stream. */
  readonly offset: number;
  readonly payloadSize: number;
  readonly retransmission: boolean;
}

export interface TcpApplication {
  connected(): void;
  /** The stream has arrived up to here. */
  received(upTo: number): void;
  sent(packet: TcpPacket): void;
}

interface Header extends Acknowledgement {
  readonly kind: TcpPacket["kind"];
  readonly offset: number;
  readonly payloadSize: number;
  readonly stampMs: number;
}

/** IPv4, TCP and the timestamp option. */
export const TCP_HEADERS = 52;
const SYN_SIZE = 60;
const SACK_OPTION_SIZE = 12;

// The rest are Linux's.
/** The SYN's timeout begins to double only after this many tries (tcp_syn_linear_timeouts, plus one). */
const EVEN_SYN_TRIES = 5;
const QUICK_ACKS = 16;
const ACK_DELAY_MS = 40;
/** Behind a gap, acknowledgements after the third wait a moment and are merged (tcp_comp_sack_delay_ns). */
const PROMPT_DUPLICATE_ACKS = 3;
const SACK_DELAY_MS = 1;
/** The most that a receiver takes a full segment to be before it has seen a larger one. */
const DEFAULT_MSS = 536;

export class TcpSocket {
  peer!: TcpSocket;
  readonly #side: Side;
  readonly #clock: VirtualClock;
  readonly #path: Path;
  readonly #application: TcpApplication;
  readonly #sender: TcpSender;
  /** Sizes by offset, of what has come ahead of a gap. */
  readonly #ahead = new Map<number, number>();
  #upTo = 0;
  #acknowledgedUpTo = 0;
  #echoMs = 0;
  #isConnected = false;
  #greeting: { firstMs: number; tries: number; timeouts: number; cancel(): void } | undefined;
  #fullSegment: number;
  #lastDataMs = -Infinity;
  #quickAcks = 0;
  /** Whether this side answers what it gets so soon that acknowledgements can wait for the answer. */
  #isInteractive = false;
  #duplicateAcks = 0;
  #delayedAck: { atMs: number; cancel(): void } | undefined;

  constructor(side: Side, clock: VirtualClock, path: Path, mtu: number, application: TcpApplication) {
    this.#side = side;
    this.#clock = clock;
    this.#path = path;
    this.#application = application;
    this.#fullSegment = Math.min(DEFAULT_MSS, mtu - TCP_HEADERS);
    this.#sender = new TcpSender(clock, mtu - TCP_HEADERS, ({ offset, size, tries }) => {
      this.#isInteractive ||= clock.nowMs - this.#lastDataMs < ACK_DELAY_MS;
      this.#send("data", tries > 1, offset, size);
    });
  }

  connect(): void {
    this.#greet("syn", 0);
  }

  write(size: number): void {
    this.#sender.write(size);
  }

  #greet(kind: "syn" | "syn-ack", timeouts: number): void {
    const { firstMs = this.#clock.nowMs, tries = 0 } = this.#greeting ?? {};
    this.#send(kind, tries > 0);
    this.#greeting?.cancel();
    const doublings = kind === "syn" ? Math.max(0, timeouts + 1 - EVEN_SYN_TRIES) : timeouts;
    const timeoutMs = Math.min(MAX_RTO_MS, INITIAL_RTO_MS * 2 ** doublings);
    const cancel = this.#clock.at(this.#clock.nowMs + timeoutMs, () => this.#greet(kind, timeouts + 1));
    this.#greeting = { firstMs, tries: tries + 1, timeouts, cancel };
  }

  #send(kind: TcpPacket["kind"], retransmission = false, offset = 0, payloadSize = 0): void {
    const header: Header = {
      kind,
      offset,
      payloadSize,
      upTo: this.#upTo,
      selective: this.#ahead.size > 0 ? new Set(this.#ahead.keys()) : undefined,
      stampMs: this.#clock.nowMs,
      echoMs: this.#echoMs,
    };
    const options = kind === "ack" && this.#ahead.size > 0 ? SACK_OPTION_SIZE : 0;
    const size = kind === "syn" || kind === "syn-ack" ? SYN_SIZE : TCP_HEADERS + options + payloadSize;
    this.#delayedAck?.cancel();
    this.#delayedAck = undefined;
    this.#acknowledgedUpTo = this.#upTo;
    const { sentMs, arrivesMs, lost } = this.#path.send(size, () => this.peer.#receive(header));
    const from = this.#side;
    this.#application.sent({
      sentMs,
      arrivesMs,
      lost,
      from,
      kind,
      size,
      offset,
      payloadSize,
      retransmission,
    });
  }

  #receive(header: Header): void {
    if (header.kind === "syn") {
      this.#onSyn(header);
      return;
    }
    if (header.offset <= this.#acknowledgedUpTo && header.kind !== "ack") {
      this.#echoMs = header.stampMs;
    }
    if (header.kind === "syn-ack") {
      this.#send("ack");
    }
    if (!this.#isConnected) {
      this.#onConnected(header);
    }
    const before = this.#upTo;
    const ackDelayMs = header.kind === "data" ? this.#onData(header) : undefined;
    // Whatever this lets the sender send carries the acknowledgement.
    if (ackDelayMs !== undefined) {
      this.#acknowledgeWithin(ackDelayMs);
    }
    this.#sender.onAcknowledgement(header);
    if (ackDelayMs === 0 && this.#delayedAck !== undefined) {
      this.#send("ack");
    }
    if (this.#upTo > before) {
      this.#application.received(this.#upTo);
    }
  }

  #onSyn({ stampMs }: Header): void {
    if (this.#greeting === undefined) {
      this.#echoMs = stampMs;
    }
    if (!this.#isConnected) {
      this.#greet("syn-ack", this.#greeting?.timeouts ?? 0);
    }
  }

  #onConnected({ echoMs }: Header): void {
    const { firstMs = 0, tries = 0, timeouts = 0 } = this.#greeting ?? {};
    this.#isConnected = true;
    this.#greeting?.cancel();
    this.#sender.open(this.#clock.nowMs - echoMs, tries > 2 && timeouts > 0 && echoMs > firstMs);
    this.#application.connected();
  }

  /** Returns how long its acknowledgement may wait. */
  #onData({ offset, payloadSize }: Header): number {
    const isRepeat = offset < this.#upTo;
    const fillsGap = offset === this.#upTo && this.#ahead.size > 0;
    if (isRepeat || this.#lastDataMs === -Infinity) {
      this.#quickAcks = QUICK_ACKS;
      this.#isInteractive = false;
    }
    if (!isRepeat) {
      this.#ahead.set(offset, payloadSize);
      this.#lastDataMs = this.#clock.nowMs;
      this.#fullSegment = Math.max(this.#fullSegment, payloadSize);
    }
    for (let size = this.#ahead.get(this.#upTo); size !== undefined; size = this.#ahead.get(this.#upTo)) {
      this.#ahead.delete(this.#upTo);
      this.#upTo += size;
      this.#duplicateAcks = 0;
    }
    const isQuick = this.#quickAcks > 0 && !this.#isInteractive;
    this.#quickAcks = Math.max(0, this.#quickAcks - 1);
    if (isQuick || fillsGap || this.#upTo - this.#acknowledgedUpTo > this.#fullSegment) {
      return 0;
    }
    if (this.#ahead.size > 0) {
      return ++this.#duplicateAcks > PROMPT_DUPLICATE_ACKS ? SACK_DELAY_MS : 0;
    }
    return ACK_DELAY_MS;
  }

  #acknowledgeWithin(delayMs: number): void {
    const atMs = this.#clock.nowMs + delayMs;
    if (atMs < (this.#delayedAck?.atMs ?? Infinity)) {
      this.#delayedAck?.cancel();
      const cancel = this.#clock.at(atMs, () => {
        this.#isInteractive &&= delayMs < ACK_DELAY_MS;
        this.#send("ack");
      });
      this.#delayedAck = { atMs, cancel };
    }
  }
}
