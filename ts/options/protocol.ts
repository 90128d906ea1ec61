// An Endpoint's options. settings.ts checks them.
import type { HostAead, Random } from "../engine/engine.js";
import type { Credentials, Trust } from "../keys/keyring.js";
import type { AuthorityParams } from "../keys/params.js";
import type { ResumptionKind, Scheme, Suite } from "./algorithms.js";
import type { DatagramOptions } from "./datagram.js";
import type { Data } from "./payload.js";
import type { CertificateOptions, FallbackOptions } from "./plain-tls.js";
import type { ClientPsk } from "./psk.js";

/** What both roles take, with or without a carrier. */
export interface ProtocolOptions {
  /** Required, unless only certificates or external PSKs are used. */
  credential?: Credentials | undefined;
  /** Other domains' authorities, and successors. */
  trust?: readonly Trust[] | undefined;
  /** With one agreed, the connection is a byte stream of that protocol. The gateway's order decides. */
  alpn?: string | readonly string[] | undefined;
  /** The client's order decides. Default: all five. */
  suites?: readonly Suite[] | undefined;
  /** In bytes, for sending and receiving. Default 16 MiB. */
  maxMessageSize?: number | undefined;
  /** How far into a neighbouring epoch a key is good. Default 300. */
  clockToleranceSeconds?: number | undefined;
  /** Replaces the sending key after this many records, if that is sooner than the suite's own limit. */
  keyUpdateAfterRecords?: number | undefined;
  /** The clock, in milliseconds. Default `Date.now`. */
  now?: (() => number) | undefined;
}

export interface EarlyData {
  data: Data;
  /**
   * What happens if it is declined. By default it is sent again, and the gateway drops it if it has had it. True
   * sends it again even so, and false drops it.
   */
  idempotent?: boolean | undefined;
  /** Sends it as a request, whose answer is `connection.earlyAnswer`. */
  request?: boolean | undefined;
}

export interface ResumptionOptions {
  /** The gateway's order decides. */
  kinds?: readonly ResumptionKind[] | undefined;
  /** How long a chain of resumptions may last. Default and most: a day. */
  lifetimeSeconds?: number | undefined;
}

export interface ClientProtocolOptions extends ProtocolOptions {
  /** The gateway's name, with its authority if that is not the credential's. */
  peer?: string | { name: string; authority?: AuthorityParams | undefined } | undefined;
  scheme?: Scheme | undefined;
  /** Encrypts the client's name to the gateway's. Default true, but false with client offload. */
  hideName?: boolean | undefined;
  /** Allows early data without a ticket, which is not forward secret. */
  firstContact?: boolean | undefined;
  clock?: "trusted" | "untrusted" | undefined;
  earlyData?: EarlyData | undefined;
  /** Reconnects with no pairing. `true` offers "compact" and "gateway-offload". */
  resumption?: boolean | ResumptionOptions | undefined;
  /** Allows a plain TLS 1.3 server with a certificate. Anyone on the path can then steer the client to one. */
  fallback?: FallbackOptions | undefined;
  /** An external PSK, in place of a credential. */
  psk?: ClientPsk | undefined;
  /** The hardest puzzle to take on, in bits: each doubles the work. Default 22. */
  maxPuzzleDifficulty?: number | undefined;
}

export interface TicketOptions {
  /** Default a day; at most a week. */
  lifetimeSeconds?: number | undefined;
  /** How late a first flight may arrive. Default 30. */
  windowSeconds?: number | undefined;
  /** In bytes. Default 16,384. */
  maxEarlyData?: number | undefined;
  /** The client holds the sealed state. It is then forward secret only once the rotating key is erased. */
  stateless?: boolean | undefined;
}

export interface FirstContactOptions {
  /** How far the client's clock may be from the gateway's. Default 30. */
  windowSeconds?: number | undefined;
  /** How far the clocks of gateways that share a store may be from each other. Default 0. */
  clockErrorSeconds?: number | undefined;
}

export interface ServerProtocolOptions extends ProtocolOptions {
  firstContact?: boolean | FirstContactOptions | undefined;
  tickets?: boolean | TicketOptions | undefined;
  /** Default: allowed, in any kind that the client offers. */
  resumption?: boolean | ResumptionOptions | undefined;
  /** Also serves plain TLS 1.3 clients, whose `peer` has no name. */
  certificate?: CertificateOptions | undefined;
}

export interface SansIoOptions {
  /** Default `crypto.getRandomValues`. */
  random?: Random | undefined;
  aead?: HostAead | undefined;
  /** Turns `keylog` events on. */
  keyLog?: boolean | undefined;
  /** Turns `trace` events on. */
  trace?: boolean | undefined;
  /**
   * 36 random bytes each. The first seals and all open. Without one, a server has no tickets, resumption or
   * puzzles, and a client does not offload.
   */
  sealingKeys?: readonly Uint8Array[] | undefined;
}

export interface ClientEndpointOptions extends ClientProtocolOptions, SansIoOptions {
  /** DTLS 1.3 in place of TLS. Messages may then be lost or reordered, and each must fit one datagram. */
  datagram?: boolean | DatagramOptions | undefined;
  /** From a `ticket` event. Pass each only once. */
  ticket?: Uint8Array | undefined;
  /** From the last `watermark` event for this peer. */
  watermark?: Uint8Array | undefined;
  /** The `redial` of the Endpoint that has just failed. */
  redial?: Uint8Array | undefined;
}

export interface ServerEndpointOptions extends ServerProtocolOptions, SansIoOptions {
  /** DTLS 1.3 in place of TLS. Messages may then be lost or reordered, and each must fit one datagram. */
  datagram?: boolean | DatagramOptions | undefined;
  /** Turns `find-psk` pauses on. */
  psk?: boolean | undefined;
}

const PROTOCOL_OPTIONS = [
  "credential",
  "trust",
  "alpn",
  "suites",
  "maxMessageSize",
  "clockToleranceSeconds",
  "keyUpdateAfterRecords",
  "now",
  "firstContact",
  "resumption",
] as const;
export const SANS_IO_OPTIONS = ["random", "aead", "keyLog", "trace", "sealingKeys"] as const;
export const CLIENT_PROTOCOL_OPTIONS = [
  ...PROTOCOL_OPTIONS,
  "peer",
  "scheme",
  "hideName",
  "clock",
  "earlyData",
  "fallback",
  "psk",
  "maxPuzzleDifficulty",
] as const;
export const SERVER_PROTOCOL_OPTIONS = [...PROTOCOL_OPTIONS, "tickets", "certificate"] as const;
