// What a handshake settled, in the API's words.
import { EARLY_DATA, EARLY_REASONS, MODES } from "../engine/abi.js";
import type { CoreConnection } from "../engine/connection.js";
import { fromUtf8 } from "../util/bytes.js";

/** In the order of their code points, from 0x1301. */
export const SUITES = [
  "TLS_AES_128_GCM_SHA256",
  "TLS_AES_256_GCM_SHA384",
  "TLS_CHACHA20_POLY1305_SHA256",
  "TLS_AES_128_CCM_SHA256",
  "TLS_AES_128_CCM_8_SHA256",
] as const;
export const FIRST_SUITE_ID = 0x1301;

/** In the order of their code points, from 1. */
export const SCHEMES = ["sck", "yuan-li"] as const;

export type Suite = (typeof SUITES)[number];
export type Scheme = (typeof SCHEMES)[number];
export type Mode = (typeof MODES)[number];
export type EarlyDataReason = Exclude<(typeof EARLY_REASONS)[number], "none">;

/** A name is an identity only together with its domain. */
export interface IdentityPeer {
  readonly kind: "identity";
  readonly name: string;
  readonly domain: string;
}

export type Peer = IdentityPeer;

export interface HandshakeInfo {
  readonly mode: Mode;
  readonly earlyData: "none" | "accepted" | "declined";
  /** Why early data did not go in the first flight, or was declined. */
  readonly earlyDataReason: EarlyDataReason | undefined;
  readonly scheme: Scheme;
  readonly suite: Suite;
}

export interface Facts {
  readonly peer: Peer;
  readonly handshake: HandshakeInfo;
  readonly alpn: string | undefined;
}

export function readFacts(core: CoreConnection): Facts {
  const earlyData = EARLY_DATA[core.number("early-data")];
  const reason = EARLY_REASONS[core.number("early-reason")];
  return {
    peer: Object.freeze({
      kind: "identity",
      name: fromUtf8(core.bytes("peer-name")) as string,
      domain: fromUtf8(core.bytes("peer-domain")) as string,
    }),
    handshake: Object.freeze({
      mode: MODES[core.number("mode")] as Mode,
      earlyData: earlyData === "accepted" || earlyData === "declined" ? earlyData : "none",
      earlyDataReason: reason === "none" ? undefined : reason,
      scheme: SCHEMES[core.number("scheme") - 1] as Scheme,
      suite: SUITES[core.number("suite") - FIRST_SUITE_ID] as Suite,
    }),
    alpn: fromUtf8(core.bytes("alpn")) || undefined,
  };
}
