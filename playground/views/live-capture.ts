// What this side can see of a real connection: its traces, its bytes and when each came and went.
import type { HandshakeInfo, MessageTrace, RecordTrace, Trace } from "itls";
import type { Side, WireRecord } from "itls/lab";
import type { Lane } from "../diagram/lane.js";

const MAX_RECORD_CONTENT = 16_384;

interface TracedRecord {
  readonly trace: RecordTrace;
  readonly messages: MessageTrace[];
  readonly keys: WireRecord["keys"][number][];
}

export interface TimedRecord {
  readonly record: WireRecord;
  /** When its last byte was given to the carrier, or came from it. */
  readonly atMs: number;
}

function describe({ trace, messages }: TracedRecord, isMessage: boolean): Pick<WireRecord, "part" | "title"> {
  const title = messages.map(({ name }) => name).join(", ");
  if (trace.contentType === "application_data") {
    if (!isMessage) return { part: "ticket", title: "Control" };
    const request = trace.level === "early" ? "Request, early" : "Request";
    return { part: "data", title: trace.direction === "sent" ? request : "Reply" };
  }
  if (trace.contentType === "ack") return { part: "ticket", title: "ACK" };
  if (trace.contentType === "alert") return { part: "ticket", title: "Alert" };
  return { part: trace.level === "application" ? "ticket" : "handshake", title: title || trace.contentType };
}

/** Traces do not say what application data holds. A message is taken to be in the largest records that cover its size. */
function recordsHolding(size: number, candidates: readonly TracedRecord[]): TracedRecord[] {
  const largestFirst = candidates.toSorted((a, b) => b.trace.size - a.trace.size);
  return largestFirst.slice(0, Math.max(1, Math.ceil(size / MAX_RECORD_CONTENT)));
}

export class Capture {
  readonly #requestSize: number;
  #reply: readonly TracedRecord[] = [];
  readonly #startedAt = performance.now();
  readonly #seen: TracedRecord[] = [];
  readonly #chunks: Record<Side, { bytes: Uint8Array; atMs: number }[]> = { client: [], server: [] };
  #unsent: MessageTrace[] = [];
  #unplacedKeys: TracedRecord["keys"] = [];
  readonly busy: Lane["busy"][number][] = [];

  constructor(request: string) {
    this.#requestSize = new TextEncoder().encode(request).length;
  }

  get nowMs(): number {
    return performance.now() - this.#startedAt;
  }

  /** When the carrier took the hello. */
  get openMs(): number {
    return this.#chunks.client[0]?.atMs ?? 0;
  }

  /** `connect` asks for its URL when it is ready to dial. */
  noteDial(): void {
    this.busy.push({ side: "client", fromMs: 0, toMs: this.nowMs });
  }

  noteReply(size: number): void {
    this.#reply = recordsHolding(size, this.#applicationData("received"));
  }

  #applicationData(direction: RecordTrace["direction"]): TracedRecord[] {
    return this.#seen.filter(
      ({ trace }) => trace.direction === direction && trace.contentType === "application_data",
    );
  }

  /** The request is the first data, and goes once more after the handshake if it was declined as early data. */
  #request(earlyData: HandshakeInfo["earlyData"]): TracedRecord[] {
    const sent = this.#applicationData("sent");
    const early = sent.filter(({ trace }) => trace.level === "early");
    const late = sent.filter(({ trace }) => trace.level !== "early");
    const count =
      earlyData === "accepted" ? 0 : Math.max(1, Math.ceil(this.#requestSize / MAX_RECORD_CONTENT));
    return [...early, ...late.slice(0, count)];
  }

  tap(direction: "sent" | "received", bytes: Uint8Array): void {
    this.#chunks[direction === "sent" ? "client" : "server"].push({ bytes, atMs: this.nowMs });
  }

  /** A message is traced before the record that sends it, and after the record that brings it. */
  trace(trace: Trace): void {
    const isSent = trace.direction === "sent";
    if (trace.kind === "record") {
      this.#seen.push({
        trace,
        messages: isSent ? this.#unsent.splice(0) : [],
        keys: this.#unplacedKeys.splice(0),
      });
    } else if (isSent) {
      this.#unsent.push(trace);
    } else {
      this.#seen.findLast((seen) => seen.trace.direction === "received")?.messages.push(trace);
    }
    // The endpoint has been at work since these bytes came.
    const fromMs = this.#chunks.server.at(-1)?.atMs;
    if (!isSent && fromMs !== undefined && this.busy.at(-1)?.fromMs !== fromMs) {
      this.busy.push({ side: "client", fromMs, toMs: this.nowMs });
    }
  }

  keyLog(line: string): void {
    const [label = "", , secret = ""] = line.split(" ");
    (this.#seen.at(-1)?.keys ?? this.#unplacedKeys).push({ label, secret });
  }

  async records({ earlyData }: HandshakeInfo): Promise<TimedRecord[]> {
    const ofMessages = [...this.#request(earlyData), ...this.#reply];
    const joined = async (side: Side) =>
      new Uint8Array(await new Blob(this.#chunks[side].map(({ bytes }) => bytes.slice())).arrayBuffer());
    const streams = { client: await joined("client"), server: await joined("server") };
    return this.#seen.flatMap((seen) => {
      const { direction, offset, size, level } = seen.trace;
      const from = direction === "sent" ? "client" : "server";
      const atMs = this.#timeOfByte(from, offset + size - 1);
      const bytes = streams[from].subarray(offset, offset + size);
      const { messages, keys } = seen;
      const record: WireRecord = {
        from,
        offset,
        bytes,
        level,
        messages,
        keys,
        ...describe(seen, ofMessages.includes(seen)),
      };
      return atMs === undefined ? [] : { record, atMs };
    });
  }

  #timeOfByte(from: Side, offset: number): number | undefined {
    let passed = 0;
    for (const { bytes, atMs } of this.#chunks[from]) {
      passed += bytes.length;
      if (passed > offset) return atMs;
    }
    return undefined;
  }
}
