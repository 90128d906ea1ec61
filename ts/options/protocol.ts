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
  /**
   * This side's keys: a credential, a renewer, or during a rotation one credential from each authority. It is
   * required unless only certificates or external PSKs are used.
   */
  credential?: Credentials | undefined;
  /** The authorities of other domains to accept, and the successors of known authorities. */
  trust?: readonly Trust[] | undefined;
  /** Application protocols. If one is agreed, the connection is a byte stream. The gateway's order decides. */
  alpn?: string | readonly string[] | undefined;
  /**
   * The cipher suites to allow. The client's order decides. Default: all five, with AES-128-GCM first in Node and
   * ChaCha20 first in browsers.
   */
  suites?: readonly Suite[] | undefined;
  /**
   * The largest message to send or receive, in bytes. A larger incoming one ends the connection at its header.
   * Default 16 MiB; at most 1 GiB.
   */
  maxMessageSize?: number | undefined;
  /** Asks the peer for records of at most this many bytes, from 64 to 16,384 (RFC 8449). */
  maxRecordSize?: number | undefined;
  /** How far into a neighbouring epoch a key is accepted. Default 300. */
  clockToleranceSeconds?: number | undefined;
  /**
   * Replaces the sending key after this many records. Without it, keys are replaced after 2^24 records under GCM
   * and 2^22 under CCM.
   */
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
  /** The kinds of resumption to allow. The gateway's order decides. */
  kinds?: readonly ResumptionKind[] | undefined;
  /** How long a chain of resumptions may last. The default and the maximum are a day. */
  lifetimeSeconds?: number | undefined;
}

export interface ClientProtocolOptions extends ProtocolOptions {
  /** The gateway's name. Add its `authority` if the gateway is in another domain. */
  peer?: string | { name: string; authority?: AuthorityParams | undefined } | undefined;
  /** The key agreement. Default "sck". "yuan-li" is the iTLS paper's, and needs both sides under one authority. */
  scheme?: Scheme | undefined;
  /** Encrypts the client's name to the gateway's. Default true, but false with client offload. */
  hideName?: boolean | undefined;
  /** Allows early data without a ticket. Such data is not forward secret. Default false. */
  firstContact?: boolean | undefined;
  /**
   * Adds ML-KEM, which keeps recorded traffic from a later quantum computer, for 2.4 kB in each handshake but a
   * resumed one. "prefer" goes on with a gateway that lacks it (docs/post-quantum.md).
   */
  postQuantum?: "prefer" | "require" | undefined;
  /** "untrusted" is for a device that keeps no time (docs/connections.md#epochs-and-clocks). Default "trusted". */
  clock?: "trusted" | "untrusted" | undefined;
  /** The connection's first message, which goes in the first flight if it can (docs/connections.md#early-data). */
  earlyData?: EarlyData | undefined;
  /**
   * Reconnects with no pairing (docs/load.md#resumption). `true` offers "compact" and "gateway-offload". Default
   * false.
   */
  resumption?: boolean | ResumptionOptions | undefined;
  /** Allows a plain TLS 1.3 server with a certificate. Anyone on the path can then steer the client to one. */
  fallback?: FallbackOptions | undefined;
  /** An external pre-shared key, in place of a credential (docs/plain-tls.md). */
  psk?: ClientPsk | undefined;
  /** The hardest puzzle to solve, in bits. Each bit doubles the work. Default 22; at most 40. */
  maxPuzzleDifficulty?: number | undefined;
}

export interface TicketOptions {
  /** Default a day; at most a week. */
  lifetimeSeconds?: number | undefined;
  /** How late a first flight may arrive. Default 30. */
  windowSeconds?: number | undefined;
  /** The most early data to accept, in bytes. Default 16,384; at most 256 KiB. */
  maxEarlyData?: number | undefined;
  /**
   * Gives the client the ticket's sealed state, so that the gateway stores none. Early data is then forward secret
   * only once the rotating key is erased. Default false.
   */
  stateless?: boolean | undefined;
}

export interface FirstContactOptions {
  /** How far the client's clock may be from the gateway's. Default 30. */
  windowSeconds?: number | undefined;
  /** How far the clocks of gateways that share a store may be from each other. Default 0. */
  clockErrorSeconds?: number | undefined;
}

export interface ServerProtocolOptions extends ProtocolOptions {
  /** Accepts early data without a ticket. Such data is not forward secret. Default false. */
  firstContact?: boolean | FirstContactOptions | undefined;
  /** Refuses a client without post-quantum secrecy. By default both kinds are served. */
  postQuantum?: "require" | undefined;
  /**
   * Issues tickets, with which a returning client sends early data. `false` also turns off early data on
   * resumption. Default true.
   */
  tickets?: boolean | TicketOptions | undefined;
  /** Lets clients reconnect with no pairing. Default: allowed, in any kind that the client offers. */
  resumption?: boolean | ResumptionOptions | undefined;
  /** Also serves plain TLS 1.3 clients, whose `peer` has no name (docs/plain-tls.md). */
  certificate?: CertificateOptions | undefined;
}

export interface SansIoOptions {
  /** Default `crypto.getRandomValues`. */
  random?: Random | undefined;
  /** A faster AES-GCM, such as `nodeAead`. */
  aead?: HostAead | undefined;
  /** Turns `keylog` events on. */
  keyLog?: boolean | undefined;
  /** Turns `trace` events on. */
  trace?: boolean | undefined;
  /**
   * Keys of 36 random bytes each. The first seals state, and all of them open it. Without one, a server has no
   * tickets, resumption or puzzles, and a client does not offload.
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
  "maxRecordSize",
  "clockToleranceSeconds",
  "keyUpdateAfterRecords",
  "now",
  "firstContact",
  "resumption",
  "postQuantum",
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
