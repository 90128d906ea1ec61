// What a handshake settled, in the API's words.
import { DELIVERIES, EARLY_DATA, EARLY_REASONS, MODES, RESUMPTIONS } from "../engine/abi.js";
import type { CertificateInfo } from "../engine/certificates.js";
import type { CoreConnection } from "../engine/connection.js";
import { parseWireName } from "../keys/name.js";
import { loadAuthority, type PublicAuthority } from "../keys/params.js";
import type { IdentityPeer, Peer } from "../keys/peer.js";
import {
  FIRST_SUITE_ID,
  type Mode,
  type ResumptionKind,
  SCHEMES,
  type Scheme,
  SUITES,
  type Suite,
} from "../options/algorithms.js";
import { fromUtf8, toBase64Url } from "../util/bytes.js";

export type EarlyDataReason = Exclude<(typeof EARLY_REASONS)[number], "none">;

export interface HandshakeInfo {
  readonly mode: Mode;
  /** What became of the first message (docs/connections.md#early-data). */
  readonly earlyData: "none" | "accepted" | "declined" | "resent";
  /** Why early data did not go in the first flight, or was declined. */
  readonly earlyDataReason: EarlyDataReason | undefined;
  /** Undefined with certificates or an external PSK. */
  readonly scheme: Scheme | undefined;
  readonly suite: Suite;
  /** In a resumed handshake, the kind of state it came from. */
  readonly resumption: ResumptionKind | undefined;
  /**
   * The keys rest on ML-KEM, in this handshake or in the one that began its chain of resumptions. Early data is
   * covered only if its ticket or state came from such a handshake, as it always has under "require".
   */
  readonly postQuantum: boolean;
}

/** The key that one end of a connection has used. */
export interface KeyInUse {
  readonly authority: PublicAuthority;
  readonly epoch: number;
}

export interface Facts {
  readonly peer: Peer;
  readonly handshake: HandshakeInfo;
  readonly alpn: string | undefined;
  /** Only between names. */
  readonly keys: Record<"own" | "peer", KeyInUse> | undefined;
  /** Only if both ends acknowledge messages. `helloId` names the first flight, and any copy of it. */
  readonly delivery: { readonly hasSession: boolean; readonly helloId: string } | undefined;
}

/** What the host knows of a peer without a name. */
export interface Proofs {
  readonly certificate: CertificateInfo | undefined;
  readonly pskIdentity: string | undefined;
}

export function modeOf(core: CoreConnection): Mode {
  return MODES[core.number("mode")] as Mode;
}

export function readName(core: CoreConnection): IdentityPeer {
  return {
    kind: "identity",
    ...parseWireName(core.bytes("peer-name")),
    domain: fromUtf8(core.bytes("peer-domain")) as string,
  };
}

function readPeer(core: CoreConnection, { certificate, pskIdentity }: Proofs): Peer {
  switch (modeOf(core)) {
    case "psk":
      return { kind: "psk", identity: pskIdentity as string };
    case "certificate":
      return certificate === undefined ? { kind: "anonymous" } : { kind: "certificate", ...certificate };
    default:
      return readName(core);
  }
}

function readKey(core: CoreConnection, whose: "own" | "peer"): KeyInUse {
  return {
    authority: loadAuthority(core.engine, core.bytes(`${whose}-authority`)),
    epoch: core.number(`${whose}-epoch`) >>> 0,
  };
}

export function readFacts(core: CoreConnection, proofs: Proofs): Facts {
  const resumption = RESUMPTIONS[core.number("resumption")];
  const earlyData = EARLY_DATA[core.number("early-data")];
  const reason = EARLY_REASONS[core.number("early-reason")];
  const delivery = DELIVERIES[core.number("delivery")];
  const peer = Object.freeze(readPeer(core, proofs));
  return {
    peer,
    keys: peer.kind === "identity" ? { own: readKey(core, "own"), peer: readKey(core, "peer") } : undefined,
    handshake: Object.freeze({
      mode: modeOf(core),
      earlyData: earlyData === "accepted" || earlyData === "declined" ? earlyData : "none",
      earlyDataReason: reason === "none" ? undefined : reason,
      scheme: SCHEMES[core.number("scheme") - 1],
      suite: SUITES[core.number("suite") - FIRST_SUITE_ID] as Suite,
      resumption: resumption === "none" ? undefined : resumption,
      postQuantum: core.flag("post-quantum"),
    }),
    delivery:
      delivery === "none"
        ? undefined
        : { hasSession: delivery === "session", helloId: toBase64Url(core.bytes("hello-id")) },
    alpn: fromUtf8(core.bytes("alpn")) || undefined,
  };
}
