// One end of the TCP model: set-up, headers, reassembly and acknowledgements. It does not model the tear-down.
import type { VirtualClock } from "./clock.js";
import type { Path, Side, Transit } from "./link.js";
import { INITIAL_RTO_MS, TcpSender } from "./tcp-sender.js";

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

interface Header {
  readonly kind: TcpPacket["kind"];
  readonly offset: number;
  readonly payloadSize: number;
  readonly upTo: number;
  readonly selective: readonly number[];
}

/** IPv4, TCP and the timestamp option. */
export const TCP_HEADERS = 52;
const SYN_SIZE = 60;
const SACK_OPTION_SIZE = 12;
// As in Linux: the first segments are acknowledged at once, and later every second one, or after a delay.
const QUICK_ACKS = 16;
const ACK_DELAY_MS = 40;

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
  #isConnected = false;
  #greeting: { sentMs: number; cancel(): void } | undefined;
  #segmentsSeen = 0;
  #cancelDelayedAck: (() => void) | undefined;

  constructor(side: Side, clock: VirtualClock, path: Path, mtu: number, application: TcpApplication) {
    this.#side = side;
    this.#clock = clock;
    this.#path = path;
    this.#application = application;
    this.#sender = new TcpSender(clock, mtu - TCP_HEADERS, ({ offset, size, tries }) =>
      this.#send("data", tries > 1, offset, size),
    );
  }

  connect(): void {
    this.#greet("syn", INITIAL_RTO_MS);
  }

  write(size: number): void {
    this.#sender.write(size);
  }

  #greet(kind: "syn" | "syn-ack", timeoutMs: number): void {
    this.#send(kind, this.#greeting !== undefined);
    this.#greeting?.cancel();
    const cancel = this.#clock.at(this.#clock.nowMs + timeoutMs, () => this.#greet(kind, 2 * timeoutMs));
    this.#greeting = { sentMs: this.#clock.nowMs, cancel };
  }

  #send(kind: TcpPacket["kind"], retransmission = false, offset = 0, payloadSize = 0): void {
    const header: Header = {
      kind,
      offset,
      payloadSize,
      upTo: this.#upTo,
      selective: [...this.#ahead.keys()],
    };
    const options = kind === "ack" && this.#ahead.size > 0 ? SACK_OPTION_SIZE : 0;
    const size = kind === "syn" || kind === "syn-ack" ? SYN_SIZE : TCP_HEADERS + options + payloadSize;
    this.#cancelDelayedAck?.();
    this.#cancelDelayedAck = undefined;
    const transit = this.#path.send(size, () => this.peer.#receive(header));
    this.#application.sent({ ...transit, from: this.#side, kind, size, offset, payloadSize, retransmission });
  }

  #receive(header: Header): void {
    if (header.kind === "syn") {
      if (!this.#isConnected) {
        this.#greet("syn-ack", INITIAL_RTO_MS);
      }
      return;
    }
    if (header.kind === "syn-ack") {
      this.#send("ack");
    }
    if (!this.#isConnected) {
      this.#isConnected = true;
      this.#greeting?.cancel();
      this.#sender.noteRtt(this.#clock.nowMs - (this.#greeting?.sentMs ?? 0));
      this.#application.connected();
    }
    const before = this.#upTo;
    if (header.kind === "data") {
      this.#onData(header);
    }
    this.#sender.onAcknowledgement(header.upTo, header.selective);
    if (this.#upTo > before) {
      this.#application.received(this.#upTo);
    }
  }

  #onData({ offset, payloadSize }: Header): void {
    const isInOrder = offset === this.#upTo && this.#ahead.size === 0;
    if (offset >= this.#upTo) {
      this.#ahead.set(offset, payloadSize);
    }
    for (let size = this.#ahead.get(this.#upTo); size !== undefined; size = this.#ahead.get(this.#upTo)) {
      this.#ahead.delete(this.#upTo);
      this.#upTo += size;
    }
    if (!isInOrder || ++this.#segmentsSeen <= QUICK_ACKS || this.#cancelDelayedAck !== undefined) {
      this.#send("ack");
    } else {
      this.#cancelDelayedAck = this.#clock.at(this.#clock.nowMs + ACK_DELAY_MS, () => this.#send("ack"));
    }
  }
}
