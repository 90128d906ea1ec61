// Who the other end of a connection is.
import type { CertificateInfo } from "../engine/certificates.js";

/** A name is an identity only together with its domain. */
export interface IdentityPeer {
  readonly kind: "identity";
  readonly name: string;
  /** Above 0 for a device that has replaced another of its name. A server's is always 0. */
  readonly generation: number;
  readonly domain: string;
}

/** So that no other kind can be taken for an identity. */
interface Nameless {
  readonly name?: undefined;
  readonly generation?: undefined;
  readonly domain?: undefined;
}

/** A plain TLS peer, whose chain led to a trusted root. */
export interface CertificatePeer extends Nameless, CertificateInfo {
  readonly kind: "certificate";
}

/** Someone who holds this external PSK. */
export interface PskPeer extends Nameless {
  readonly kind: "psk";
  readonly identity: string;
}

/** A plain TLS client that has proved nothing. */
export interface AnonymousPeer extends Nameless {
  readonly kind: "anonymous";
}

export type Peer = IdentityPeer | CertificatePeer | PskPeer | AnonymousPeer;
