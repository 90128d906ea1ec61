// What the entry points pump in: ways to move bytes, and a place to keep tickets.
import type { AgreementThreads } from "../engine/agreement.js";
import type { HostAead } from "../engine/engine.js";
import type { ItlsError } from "../errors.js";
import type { DatagramOptions } from "../options/datagram.js";
import type { Store } from "../options/store.js";
import { ignore } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";

export interface CarrierSink {
  /** `follow` is called if this datagram proves that the peer is now where it came from, which is `source`. */
  data(bytes: Uint8Array, follow?: () => void, source?: string): void;
  /** The carrier holds this much of a message of its own, which it passes on only when whole. */
  buffering?(size: number): void;
  /** The carrier has become writable. */
  drain(): void;
  /** No more input. Writing may still work. */
  end(): void;
  /** Both directions are finished. */
  gone(error?: ItlsError): void;
  /** The carrier will end soon, so the connection should close. */
  leave(reason: string): void;
}

/** "stream" is any that the application supplied, other than a WebSocket. */
export type CarrierName = "websocket" | "webtransport" | "tcp" | "udp" | "stream";

export const DATAGRAM_TUNING = ["mtu", "rttMs", "peerComputeMs"] as const;

/** What an application may say about its path. */
export type DatagramTuning = Pick<DatagramOptions, (typeof DATAGRAM_TUNING)[number]>;

export interface DatagramPath {
  readonly options: DatagramOptions;
  /** Whether so many clients have not proved their addresses that the next must do so first. */
  isCrowded?(): boolean;
  /** Called once this one has proved its address, or else its name or a ticket, and perhaps again. */
  proved?(what: "address" | "client"): void;
}

/**
 * A reliable byte stream or, with a `path`, datagrams: one to each `write` and `data`. It calls its sink only after
 * `start` has returned, and never from `write`.
 */
export interface Carrier {
  readonly name: CarrierName;
  readonly path?: DatagramPath | undefined;
  /** In Node, what keeps the process running for it. */
  readonly socket?: { ref?(): unknown; unref?(): unknown } | undefined;
  /** False while it is opening or its buffer is full. */
  readonly writable: boolean;
  /** Makes room for output in the form that `write` takes fastest. It need not be zeroed. */
  readonly allocate?: ((size: number) => Bytes) | undefined;
  start(sink: CarrierSink): void;
  write(bytes: Bytes): void;
  /** A wish: a browser's WebSocket cannot stop its input. */
  pause(): void;
  resume(): void;
  /** Ends it once what was written has gone. Datagrams may still be repeated, until `gone` or `abort`. */
  close(): void;
  abort(): void;
}

/** Ends a carrier that will not be used. */
export function discard(carrier: Carrier): void {
  carrier.start({ data: ignore, drain: ignore, end: ignore, gone: ignore, leave: ignore });
  carrier.abort();
}

export interface WebStreamPair {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
}

/** The part of a Node Duplex that is used, so that these types need no Node. */
export interface DuplexLike {
  readonly destroyed: boolean;
  readonly writableNeedDrain: boolean;
  write(chunk: Uint8Array): boolean;
  end(): unknown;
  destroy(): unknown;
  pause(): unknown;
  resume(): unknown;
  on(event: string, listener: (value: unknown) => void): unknown;
}

// The values of a WebSocket's readyState.
export const CONNECTING = 0;
export const OPEN = 1;
export const CLOSING = 2;
export const CLOSED = 3;

/** The platform's WebSocket, or one from `ws`. */
export interface WebSocketLike {
  readonly readyState: number;
  readonly bufferedAmount: number;
  binaryType: string;
  send(data: Bytes): void;
  close(code?: number): void;
  addEventListener(type: "open" | "message" | "error" | "close", listener: (event: unknown) => void): void;
}

/** A pair of Web Streams, a Node Duplex or a WebSocket. */
export type ByteStream = WebStreamPair | DuplexLike | WebSocketLike;

export interface DialOptions {
  readonly maxMessageSize: number;
  readonly webSocket: object | undefined;
  readonly webTransport: object | undefined;
  /** Undefined if the application needs a stream. */
  readonly datagrams: DatagramTuning | undefined;
  /** In Node, the open socket then does not keep the process running. */
  readonly background?: boolean;
  /** Stops a dial that has not returned its carrier yet. */
  readonly signal: AbortSignal;
}

export type WakeCause = "online" | "visible" | "sleep";

export interface Platform {
  /** The carrier may still be opening; a failure to connect then comes through the sink. */
  dial(url: URL, options: DialOptions): Carrier | Promise<Carrier>;
  adopt(stream: ByteStream | Carrier): Carrier;
  newStore(): Store & { clear(): void };
  aead?(): HostAead;
  /** For a gateway's agreement jobs. `most` defaults to what suits the machine. */
  newThreads?(most: number | undefined, onFailure: (cause: unknown) => void): AgreementThreads;
  /** Resolves after the event loop has had a turn. Unlike a timer, it is not slowed in a background tab. */
  nextTurn(): Promise<void>;
  /** How many of the process's file descriptors are for its gateways' clients, and how many their handlers hold. */
  descriptors?(): { readonly forClients: number; readonly heldByHandlers: number };
  /** Counts a stream against those descriptors, if it is a socket. `accepted` gives its connection, if it gets one. */
  countStream?(stream: unknown, accepted: Promise<{ readonly closed: Promise<unknown> } | undefined>): void;
  /** Listens for a page's return to the network or to view. Returns a function that stops listening. */
  onWake?(listener: (cause: WakeCause) => void): () => void;
  defaultRoots?(): readonly string[];
  addressMatcher?(ranges: string | readonly string[], name: string): (address: string) => boolean;
}
