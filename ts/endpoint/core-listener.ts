import type { MessageKind } from "../engine/abi.js";
import type { Host, HostAead, Random } from "../engine/engine.js";
import type { CoreEvent, CoreEventOf } from "../engine/events.js";
import { Tracer } from "../engine/trace.js";
import { GroupHost } from "../options/groups.js";
import type { CertificateSession } from "../options/plain-tls.js";
import type { Settings } from "../options/settings.js";
import { type Bytes, fromUtf8, NO_BYTES } from "../util/bytes.js";
import { ByteQueue, Queue } from "../util/queue.js";
import type { Datagrams } from "./datagrams.js";
import type { EndpointEvent, Pause } from "./events.js";

/** What the core has said, which the Endpoint acts on once the call has returned. */
export type CoreReport =
  | Exclude<EndpointEvent, { type: "message" | "control" | "close" | "leave" | "error" }>
  | { readonly type: "payload"; readonly kind: MessageKind; readonly bytes: Bytes; readonly early: boolean }
  | { readonly type: "unverified-fault"; readonly fault: number }
  | { readonly type: "agreement"; readonly job: Bytes }
  | { readonly type: "peer-closed" };

const RECORD_SIZE = 16384;
// A header, a type and a tag, and a share of the message's prefix.
const RECORD_OVERHEAD = 24;

const newBytes = (size: number): Bytes => new Uint8Array(size);

/** Copies the core's events out of its memory while it runs. It must not call the core. */
export class CoreListener extends GroupHost implements Host {
  readonly random: Random | undefined;
  readonly aead: HostAead | undefined;
  readonly certificates: CertificateSession | undefined;
  /** The last one asked for, which is the one in use if any is. */
  pskIdentity: string | undefined;
  readonly output = new ByteQueue();
  readonly reports = new Queue<CoreReport>();
  peerAlert: { alert: number; authenticated: boolean } | undefined;
  sentAlert: number | undefined;
  allocate = newBytes;
  readonly #datagrams: Datagrams | undefined;
  readonly #now: () => number;
  #room = NO_BYTES;
  #tracer: Tracer | undefined;
  #partial: { kind: MessageKind; bytes: Bytes; filled: number } | undefined;

  constructor(settings: Settings, datagrams: Datagrams | undefined) {
    super();
    this.#datagrams = datagrams;
    this.random = settings.random;
    this.aead = settings.aead;
    this.certificates = settings.plainTls?.newSession(settings.now, settings.random);
    this.pskIdentity = settings.pskIdentity;
    this.#now = settings.now;
  }

  get partialSize(): number {
    return this.#partial?.bytes.length ?? 0;
  }

  onEvent(event: CoreEvent): void {
    const report = this.#read(event);
    if (report !== undefined) {
      this.reports.push(report);
    }
  }

  #read(event: CoreEvent): CoreReport | undefined {
    switch (event.type) {
      case "output":
        return this.#datagrams === undefined
          ? void this.#keepOutput(event.bytes)
          : void this.#datagrams.onOutput({
              bytes: event.bytes.slice(),
              pieces: event.pieces,
              isRetransmission: event.isRetransmission,
            });
      case "authentic":
        return void this.#datagrams?.onAuthentic(event.isNewest);
      case "timer":
        return void this.#datagrams?.onTimer(event);
      case "unverified-failure":
        return { type: "unverified-fault", fault: event.fault };
      case "message":
        this.#partial = { kind: event.kind, bytes: new Uint8Array(event.size), filled: 0 };
        return undefined;
      case "data":
        return this.#data(event.bytes, event.isEarly);
      case "message-end":
        return this.#endMessage(event.isEarly);
      case "peer-alert":
        this.peerAlert = { alert: event.alert, authenticated: event.isAuthenticated };
        return undefined;
      case "alert-sent":
        this.sentAlert = event.alert;
        return undefined;
      case "ticket":
        return { ...event, id: event.id.slice(), state: event.state.slice() };
      case "watermark":
        return { ...event, state: event.state.slice() };
      case "agreement":
        return { ...event, job: event.job.slice() };
      case "open":
      case "confirmed":
      case "peer-closed":
        return event;
      case "key-log":
        return { type: "keylog", line: fromUtf8(event.line) as string };
      case "trace-message":
      case "trace-field":
      case "trace-record":
        return this.#trace(event);
      default:
        return this.#pause(event);
    }
  }

  #pause(event: CoreEventOf<Pause["question"]>): CoreReport {
    const type = "pause";
    switch (event.type) {
      case "admit":
        return { type, question: event.type, canChallenge: event.canChallenge };
      case "take-ticket":
        return { type, question: event.type, id: event.id.slice() };
      case "find-psk":
        this.pskIdentity = fromUtf8(event.identity);
        return { type, question: event.type, identity: this.pskIdentity };
      case "spend":
        return { ...event, type, question: event.type, id: event.id.slice() };
      case "check-replay": {
        const now = Math.floor(this.#now() / 1000);
        return {
          type,
          question: event.type,
          share: event.share.slice(),
          time: now + ((event.time - now) | 0),
        };
      }
      case "work":
        return {
          type,
          question: event.type,
          proof: event.proof,
          solvedDifficulty: event.solvedDifficulty,
        };
      case "solve":
        return { type, question: event.type, difficulty: event.difficulty };
      default:
        return { type, question: event.type };
    }
  }

  /** The records that `write` makes of `size` bytes go into one buffer, and not into one each. */
  gatherOutput(size: number, write: () => void): void {
    if (size > RECORD_SIZE && this.#datagrams === undefined) {
      this.#room = this.allocate(size + Math.ceil(size / RECORD_SIZE + 1) * RECORD_OVERHEAD);
    }
    write();
    this.#room = NO_BYTES;
  }

  #keepOutput(bytes: Bytes): void {
    if (bytes.length > this.#room.length) {
      const copy = this.allocate(bytes.length);
      copy.set(bytes);
      this.output.push(copy);
      return;
    }
    this.#room.set(bytes);
    this.output.extend(this.#room.subarray(0, bytes.length));
    this.#room = this.#room.subarray(bytes.length);
  }

  #data(bytes: Bytes, early: boolean): CoreReport | undefined {
    if (this.#partial === undefined) {
      return { type: "payload", kind: "binary", bytes: bytes.slice(), early };
    }
    this.#partial.bytes.set(bytes, this.#partial.filled);
    this.#partial.filled += bytes.length;
    return undefined;
  }

  #endMessage(early: boolean): CoreReport {
    const { kind = "binary", bytes = NO_BYTES } = this.#partial ?? {};
    this.#partial = undefined;
    return { type: "payload", kind, bytes, early };
  }

  #trace(event: CoreEventOf<`trace-${"message" | "field" | "record"}`>): CoreReport | undefined {
    this.#tracer ??= new Tracer();
    if (event.type === "trace-field") {
      return void this.#tracer.field(event);
    }
    const trace = event.type === "trace-message" ? this.#tracer.message(event) : this.#tracer.record(event);
    return { type: "trace", trace };
  }
}
