// Names what one side's datagrams hold, from its trace.
import type { EndpointEvent } from "../endpoint/events.js";
import type { MessageTrace, RecordTrace } from "../engine/trace.js";
import { concat } from "../util/bytes.js";
import type { Packet } from "./race.js";
import { describeRecord, keysIn, type WireRecord } from "./recording.js";
import type { Side } from "./sides.js";
import { recordsIn } from "./udp.js";

type Growing = { -readonly [K in keyof WireRecord]: WireRecord[K] };

const PARTS = ["data", "handshake", "ticket"] as const;

/** A flight's records under one key count as one, since its messages may be cut anywhere. Repeats are left out. */
export class UdpCapture {
  readonly #from: Side;
  readonly #records: WireRecord[];
  readonly #traced: RecordTrace[] = [];
  readonly #latest = new Map<RecordTrace["level"], Growing>();
  #unsent: MessageTrace[] = [];
  #keys: WireRecord["keys"] = [];
  #offset = 0;
  #hasSentData = false;

  /** Adds to `records`, which both sides share. */
  constructor(from: Side, records: WireRecord[]) {
    this.#from = from;
    this.#records = records;
  }

  note(event: EndpointEvent): void {
    this.#keys = [...this.#keys, ...keysIn([event])];
    if (event.type === "trace" && event.trace.direction === "sent") {
      const { trace } = event;
      trace.kind === "message" ? this.#unsent.push(trace) : this.#traced.push(trace);
    }
  }

  /** Call it after each batch of datagrams. */
  endStep(): void {
    this.#keys = this.#unsent.length > 0 ? this.#keys : [];
  }

  describe(
    datagram: Uint8Array,
    isResent: boolean,
  ): Pick<Packet, "kind" | "offset" | "payloadSize" | "retransmission" | "titles" | "part"> {
    const offset = this.#offset;
    const hadSentData = this.#hasSentData;
    const held: Pick<WireRecord, "part" | "title">[] = [];
    for (const bytes of recordsIn(datagram)) {
      // By size, since the amplification limit may hold a traced record back, or drop it.
      const index = this.#traced.findIndex(({ size }) => size === bytes.length);
      const [trace] = index < 0 ? [] : this.#traced.splice(index, 1);
      if (trace !== undefined && trace.contentType !== "ack") {
        held.push(this.#add({ ...trace, offset: this.#offset }, bytes, isResent));
      }
      this.#offset += bytes.length;
    }
    const part = PARTS.find((each) => held.some(({ part }) => part === each));
    return {
      kind: part === undefined ? "ack" : "data",
      offset,
      payloadSize: datagram.length,
      retransmission: isResent || (part === "data" && hadSentData),
      titles: [...new Set(held.map(({ title }) => title))],
      part,
    };
  }

  #add(trace: RecordTrace, bytes: Uint8Array, isResent: boolean): Pick<WireRecord, "part" | "title"> {
    const { level, offset, contentType } = trace;
    const isHandshake = contentType === "handshake";
    const messages = isHandshake ? this.#unsent.filter((message) => message.level === level) : [];
    const latest = this.#latest.get(level);
    if (isHandshake && messages.length === 0 && latest !== undefined) {
      latest.bytes = isResent ? latest.bytes : concat([latest.bytes, bytes]);
      return latest;
    }
    const about = describeRecord(this.#from, trace, messages, bytes.length);
    const record = { from: this.#from, offset, bytes, level, ...about, messages, keys: this.#keys };
    if (about.part !== "data" || !this.#hasSentData) {
      this.#records.push(record);
    }
    this.#hasSentData ||= about.part === "data";
    if (isHandshake) {
      this.#unsent = this.#unsent.filter((message) => !messages.includes(message));
      this.#latest.set(level, record);
    }
    return about;
  }
}
