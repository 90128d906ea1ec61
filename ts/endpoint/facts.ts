// What a handshake settled, in the API's words.
import { DELIVERIES, EARLY_DATA, EARLY_REASONS, MODES, RESUMPTIONS } from "../engine/abi.js";
import type { CertificateInfo } from "../engine/certificates.js";
import type { CoreConnection, CoreInfo } from "../engine/connection.js";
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

export function readName(info: CoreInfo): IdentityPeer {
  const { name, generation } = parseWireName(info["peer-name"]);
  return { kind: "identity", name, generation, domain: fromUtf8(info["peer-domain"]) as string };
}

function readPeer(info: CoreInfo, { certificate, pskIdentity }: Proofs): Peer {
  switch (MODES[info.mode]) {
    case "psk":
      return { kind: "psk", identity: pskIdentity as string };
    case "certificate":
      return certificate === undefined ? { kind: "anonymous" } : { kind: "certificate", ...certificate };
    default:
      return readName(info);
  }
}

function readKey({ engine }: CoreConnection, info: CoreInfo, whose: "own" | "peer"): KeyInUse {
  return {
    authority: loadAuthority(engine, info[`${whose}-authority`]),
    epoch: info[`${whose}-epoch`],
  };
}

export function readFacts(core: CoreConnection, proofs: Proofs): Facts {
  const info = core.info();
  const resumption = RESUMPTIONS[info.resumption];
  const earlyData = EARLY_DATA[info["early-data"]];
  const reason = EARLY_REASONS[info["early-reason"]];
  const delivery = DELIVERIES[info.delivery];
  const peer = Object.freeze(readPeer(info, proofs));
  return {
    peer,
    keys:
      peer.kind === "identity"
        ? { own: readKey(core, info, "own"), peer: readKey(core, info, "peer") }
        : undefined,
    handshake: Object.freeze({
      mode: MODES[info.mode] as Mode,
      earlyData: earlyData === "accepted" || earlyData === "declined" ? earlyData : "none",
      earlyDataReason: reason === "none" ? undefined : reason,
      scheme: SCHEMES[info.scheme - 1],
      suite: SUITES[info.suite - FIRST_SUITE_ID] as Suite,
      resumption: resumption === "none" ? undefined : resumption,
      postQuantum: info["post-quantum"],
    }),
    delivery:
      delivery === "none"
        ? undefined
        : { hasSession: delivery === "session", helloId: toBase64Url(info["hello-id"]) },
    alpn: fromUtf8(info.alpn) || undefined,
  };
}
