import { type CoreEvent, MESSAGE_KINDS, type MessageKind, STANDINGS, TICKET_ID_SIZE } from "../engine/abi.js";
import type { Host, HostAead, Random } from "../engine/engine.js";
import { Tracer } from "../engine/trace.js";
import type { CertificateSession } from "../options/plain-tls.js";
import type { Settings } from "../options/settings.js";
import { type Bytes, fromUtf8, NO_BYTES } from "../util/bytes.js";
import { ByteQueue, Queue } from "../util/queue.js";
import type { Datagrams } from "./datagrams.js";
import type { EndpointEvent, Standing } from "./events.js";

/** What the core has said, which the Endpoint acts on once the call has returned. */
export type CoreReport =
  | Exclude<EndpointEvent, { type: "message" | "close" | "leave" | "error" }>
  | { readonly type: "payload"; readonly kind: MessageKind; readonly bytes: Bytes; readonly early: boolean }
  | { readonly type: "unverified-fault"; readonly fault: number }
  | { readonly type: "peer-closed" };

const RECORD_SIZE = 16384;
// A header, a type and a tag, and a share of the message's prefix.
const RECORD_OVERHEAD = 24;

/** Copies the core's events out of its memory while it runs. It must not call the core. */
export class CoreListener implements Host {
  readonly random: Random | undefined;
  readonly aead: HostAead | undefined;
  readonly certificates: CertificateSession | undefined;
  /** The last one asked for, which is the one in use if any is. */
  pskIdentity: string | undefined;
  readonly output = new ByteQueue();
  readonly reports = new Queue<CoreReport>();
  peerAlert: { alert: number; authenticated: boolean } | undefined;
  sentAlert: number | undefined;
  readonly #datagrams: Datagrams | undefined;
  readonly #isServer: boolean;
  readonly #now: () => number;
  #room = NO_BYTES;
  #tracer: Tracer | undefined;
  #partial: { kind: MessageKind; bytes: Bytes; filled: number } | undefined;

  constructor(settings: Settings, datagrams: Datagrams | undefined) {
    this.#datagrams = datagrams;
    this.random = settings.random;
    this.aead = settings.aead;
    this.certificates = settings.plainTls?.newSession(settings.now, settings.random);
    this.pskIdentity = settings.pskIdentity;
    this.#isServer = settings.role === "server";
    this.#now = settings.now;
  }

  onEvent(event: CoreEvent, a: number, b: number, bytes: Bytes): void {
    const report = this.#read(event, a, b, bytes);
    if (report !== undefined) {
      this.reports.push(report);
    }
  }

  #read(event: CoreEvent, a: number, b: number, bytes: Bytes): CoreReport | undefined {
    switch (event) {
      case "output":
        return this.#datagrams === undefined
          ? void this.#keepOutput(bytes)
          : void this.#datagrams.onOutput({ bytes: bytes.slice(), pieces: a, isRetransmission: b === 1 });
      case "authentic":
        return void this.#datagrams?.onAuthentic(a === 1);
      case "timer":
        return void this.#datagrams?.onTimer(a, b);
      case "doubt":
        return { type: "unverified-fault", fault: a };
      case "route":
        return undefined;
      case "message":
        this.#partial = { kind: MESSAGE_KINDS[a] as MessageKind, bytes: new Uint8Array(b), filled: 0 };
        return undefined;
      case "data":
        return this.#data(bytes, a === 1);
      case "message-end":
        return this.#endMessage(a === 1);
      case "peer-alert":
        this.peerAlert = { alert: a, authenticated: b === 1 };
        return undefined;
      case "alert-sent":
        this.sentAlert = a;
        return undefined;
      case "ticket": {
        const idSize = this.#isServer ? TICKET_ID_SIZE : 0;
        return { type: event, id: bytes.slice(0, idSize), state: bytes.slice(idSize), lifetimeSeconds: a };
      }
      case "watermark":
        return { type: event, state: bytes.slice() };
      case "open":
      case "confirmed":
      case "peer-closed":
        return { type: event };
      case "admit":
        return { type: "pause", question: event, canChallenge: a === 1 };
      case "work":
        return { type: "pause", question: event, standing: STANDINGS[a] as Standing, solvedDifficulty: b };
      case "authorize":
        return { type: "pause", question: event };
      case "find-psk":
        this.pskIdentity = fromUtf8(bytes);
        return { type: "pause", question: event, identity: this.pskIdentity };
      case "spend":
        return { type: "pause", question: event, id: bytes.slice(), count: a, lifetimeSeconds: b };
      case "solve":
        return { type: "pause", question: event, difficulty: a };
      case "peer-certificate":
        return void this.certificates?.addToChain(bytes.slice());
      case "take-ticket":
        return { type: "pause", question: event, id: bytes.slice() };
      case "check-replay": {
        const now = Math.floor(this.#now() / 1000);
        return { type: "pause", question: event, share: bytes.slice(), time: now + ((a - now) | 0) };
      }
      case "key-log":
        return { type: "keylog", line: fromUtf8(bytes) as string };
      default:
        return this.#trace(event, a, b, bytes);
    }
  }

  /** The records that `write` makes of `size` bytes go into one buffer, and not into one each. */
  gatherOutput(size: number, write: () => void): void {
    if (size > RECORD_SIZE && this.#datagrams === undefined) {
      this.#room = new Uint8Array(size + Math.ceil(size / RECORD_SIZE + 1) * RECORD_OVERHEAD);
    }
    write();
    this.#room = NO_BYTES;
  }

  #keepOutput(bytes: Bytes): void {
    if (bytes.length > this.#room.length) {
      this.output.push(bytes.slice());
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

  #trace(event: CoreEvent & `trace-${string}`, a: number, b: number, bytes: Bytes): CoreReport | undefined {
    this.#tracer ??= new Tracer();
    if (event === "trace-field") {
      return void this.#tracer.field(a, b, bytes);
    }
    const trace = event === "trace-message" ? this.#tracer.message(a, b, bytes) : this.#tracer.record(a, b);
    return { type: "trace", trace };
  }
}
