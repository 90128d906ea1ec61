// What an Endpoint on datagrams has besides: a timer, counters, and a way to route.

import { inspectDatagram } from "../engine/connection.js";
import type { CoreEventOf } from "../engine/events.js";
import { loadedEngine } from "../engine/load.js";
import { type ItlsError, invalidArgument } from "../errors.js";
import { type DatagramSettings, MAX_CONNECTION_ID_SIZE } from "../options/datagram.js";
import { type Bytes, toUtf8, viewOf } from "../util/bytes.js";
import { integerOption } from "../util/options.js";
import { Queue } from "../util/queue.js";

export interface DatagramState {
  /** How long until `handleTimeout` is due, if it ever is. Any call on the Endpoint may change it. */
  readonly timeoutMs: number | undefined;
  /** Sends what is due. Harmless when early. */
  handleTimeout(): void;
  /** @internal On a server that follows its client: the datagrams that come next are from this address. */
  setSource(address: string): void;
  /** How many records have decrypted and were no replay. */
  readonly authentic: number;
  /** How many of those were the newest yet. If a datagram raises it, replies belong at that datagram's source. */
  readonly newest: number;
  /** How many datagrams have held part of a handshake message for a second time. */
  readonly retransmissions: number;
  /** False while a server's client has not proved its `address`. */
  readonly pathValidated: boolean;
  /** Whether every handshake message sent has been acknowledged. */
  readonly settled: boolean;
  /** Why the handshake would have ended, had a refusal or a bad hello in plaintext been believed. */
  readonly unverifiedError: ItlsError | undefined;
}

export type DatagramRoute =
  | { readonly kind: "connection-id"; readonly connectionId: Bytes }
  /** A fragment of a ClientHello. Only the first has its random. */
  | { readonly kind: "hello"; readonly random: Bytes | undefined }
  | { readonly kind: "other" };

export interface SentDatagram {
  readonly bytes: Bytes;
  /** A bit for each piece of the handshake that it holds. */
  readonly pieces: number;
  readonly isRetransmission: boolean;
}

export const MAX_DATAGRAM_SIZE = 65_535;
const SLOW_MS = 200;

let lastHandshakeWasSlow = false;

export function routeOf(datagram: unknown, connectionIdSize: number): DatagramRoute {
  const bytes = viewOf(datagram);
  if (bytes === undefined) {
    throw invalidArgument("inspectDatagram takes bytes.");
  }
  const idSize = integerOption(connectionIdSize, "connectionIdSize", 0, MAX_CONNECTION_ID_SIZE) ?? 0;
  const found = inspectDatagram(loadedEngine(), bytes.subarray(0, MAX_DATAGRAM_SIZE), idSize);
  if (found === undefined) {
    return { kind: "other" };
  }
  return found.kind === "connection-id"
    ? { kind: "connection-id", connectionId: found.bytes }
    : { kind: "hello", random: found.bytes.length > 0 ? found.bytes : undefined };
}

/** Follows the core's reports. */
export class Datagrams implements DatagramState {
  authentic = 0;
  newest = 0;
  retransmissions = 0;
  unverifiedError: ItlsError | undefined;
  outputSize = 0;
  messageLimit = 0;
  readonly slow: boolean;
  readonly handleTimeout: () => void;
  readonly #output = new Queue<SentDatagram>();
  readonly #clock: () => number;
  readonly #usesRealTime: boolean;
  readonly #setSource: (address: Bytes) => void;
  #source: string | undefined;
  /** The address that the queued output was made for. */
  #destination: string | undefined;
  #timer: CoreEventOf<"timer"> | undefined;
  #advancedAt = 0;
  #dueAt: number | undefined;
  #longestCallMs = 0;

  constructor({ slow, clock }: DatagramSettings, core: { advance(): void; setSource(address: Bytes): void }) {
    this.#usesRealTime = clock === undefined;
    this.#clock = clock ?? (() => performance.now());
    this.slow = slow ?? (this.#usesRealTime && lastHandshakeWasSlow);
    this.handleTimeout = core.advance;
    this.#setSource = core.setSource;
  }

  setSource(address: string): void {
    if (address !== this.#source) {
      this.#source = address;
      this.#destination ??= address;
      this.#setSource(toUtf8(address, "address"));
    }
  }

  get timeoutMs(): number | undefined {
    return this.#dueAt === undefined ? undefined : Math.max(0, this.#dueAt - this.#clock());
  }

  get pathValidated(): boolean {
    return this.#timer?.isPathProved === true;
  }

  get settled(): boolean {
    return this.#timer?.isSettled === true;
  }

  get ended(): boolean {
    return this.#timer?.hasEnded === true;
  }

  /** The time for the core, which counts in whole milliseconds. */
  tick(): number {
    this.#advancedAt = Math.floor(this.#clock());
    return this.#advancedAt;
  }

  /** Times a call of the handshake, to learn whether this process is slow. */
  timed<T>(call: () => T): T {
    const startedAt = performance.now();
    const result = call();
    this.#longestCallMs = Math.max(this.#longestCallMs, performance.now() - startedAt);
    return result;
  }

  onOpen(): void {
    this.unverifiedError = undefined;
    if (this.#usesRealTime) {
      lastHandshakeWasSlow = this.#longestCallMs > SLOW_MS;
    }
  }

  onAuthentic(isNewest: boolean): void {
    this.authentic++;
    this.newest += Number(isNewest);
    if (isNewest && this.#destination !== this.#source) {
      // The core has not counted this output against the new address.
      this.#destination = this.#source;
      this.#output.drain();
      this.outputSize = 0;
    }
  }

  onTimer(timer: CoreEventOf<"timer">): void {
    this.#dueAt = timer.waitMs === 0 ? undefined : this.#advancedAt + timer.waitMs;
    this.#timer = timer;
  }

  onOutput(datagram: SentDatagram): void {
    this.#output.push(datagram);
    this.outputSize += datagram.bytes.length;
    this.retransmissions += Number(datagram.isRetransmission);
  }

  take(): SentDatagram | undefined {
    const datagram = this.#output.shift();
    this.outputSize -= datagram?.bytes.length ?? 0;
    return datagram;
  }

  stop(): void {
    this.#dueAt = undefined;
  }
}
