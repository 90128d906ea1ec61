// The options that put an Endpoint on datagrams, checked and put in the core's terms.
import { RETRANSMISSIONS } from "../engine/abi.js";
import type { CoreOptions } from "../engine/connection.js";
import { invalidArgument } from "../errors.js";
import { type Bytes, NO_BYTES, toUtf8, viewOf } from "../util/bytes.js";
import { checkFunctions, checkOptions, choiceOption, flagOption, integerOption } from "../util/options.js";
import { suiteId } from "./algorithms.js";

/** "aggressive" repeats every 100 ms, and "doubling" after 1 s, 2 s and so on. Both are for comparison. */
export type Retransmission = (typeof RETRANSMISSIONS)[number];

export interface DatagramOptions {
  /**
   * The largest datagram to send, without IP and UDP headers, from 64 to 16,384. WebTransport allows at most 1,024.
   * Default 1,200.
   */
  mtu?: number | undefined;
  /** Default "adaptive". */
  retransmission?: Retransmission | undefined;
  /**
   * The longest round trip expected, until one is measured. On a slower link, raise it or every hello is sent
   * twice. Default 400.
   */
  rttMs?: number | undefined;
  /** How long a peer that has acknowledged a hello may work on it. Default 5,000. */
  peerComputeMs?: number | undefined;
  /**
   * Acknowledges a hello before working on it, for which a client pauses at `work` too. Default: if this
   * process was slow in its last handshake.
   */
  slow?: boolean | undefined;
  /** Up to 20 bytes for the peer to put in its records. Both sides must give one, which may be empty. */
  connectionId?: Uint8Array | undefined;
  /** On a server: the client's address, if it may be forged, as on UDP. It is then sent little until proved. */
  address?: Uint8Array | string | undefined;
  /** A steady clock for the timers, in milliseconds. Default `performance.now`. */
  clock?: (() => number) | undefined;
}

export interface DatagramSettings {
  readonly slow: boolean | undefined;
  readonly clock: (() => number) | undefined;
}

export const MAX_CONNECTION_ID_SIZE = 20;
const KNOWN = ["mtu", "retransmission", "rttMs", "peerComputeMs", "slow", "connectionId", "address", "clock"];

function shortBytes(value: unknown, name: string, most: number): Uint8Array | undefined {
  const bytes = viewOf(value);
  if (value !== undefined && (bytes === undefined || bytes.length > most)) {
    throw invalidArgument(`${name} must be at most ${most} bytes.`);
  }
  return bytes;
}

// RFC 9147, section 4.5.3: a forger may try again and again, which a tag of 8 bytes does not withstand.
function withoutShortTags({ suites = NO_BYTES, psk }: CoreOptions["bytes"]): Bytes {
  const [, shortTag] = suiteId("TLS_AES_128_CCM_8_SHA256", "suite");
  const rest = suites.filter((_, at) => suites[at | 1] !== shortTag);
  if (rest.length === 0 || psk?.[1] === shortTag) {
    throw invalidArgument("TLS_AES_128_CCM_8_SHA256 is not safe on datagrams. Use TLS_AES_128_CCM_SHA256.");
  }
  return rest;
}

/** For one connection, from settings that many may share. */
export function withDatagram<Settings extends { readonly core: CoreOptions }>(
  settings: Settings,
  option: boolean | DatagramOptions | undefined,
): Settings {
  if (option === undefined || option === false) {
    return settings;
  }
  const options = option === true ? {} : option;
  checkOptions(options, KNOWN, "datagram");
  checkFunctions(options, ["clock"]);
  const { address } = options;
  const connectionId = shortBytes(options.connectionId, "connectionId", MAX_CONNECTION_ID_SIZE);
  const strategy = choiceOption(options.retransmission, "retransmission", RETRANSMISSIONS) ?? "adaptive";
  const numbers = {
    ...settings.core.numbers,
    mtu: integerOption(options.mtu, "mtu", 64, 16_384) ?? 1200,
    retransmission: RETRANSMISSIONS.indexOf(strategy),
    "network-ms": integerOption(options.rttMs, "rttMs", 10, 60_000),
    "compute-ms": integerOption(options.peerComputeMs, "peerComputeMs", 10, 600_000),
    "connection-ids": connectionId !== undefined,
    "unproved-path": address !== undefined,
  };
  const bytes = {
    ...settings.core.bytes,
    suites: withoutShortTags(settings.core.bytes),
    "connection-id": connectionId,
    address: shortBytes(typeof address === "string" ? toUtf8(address, "address") : address, "address", 255),
  };
  const datagram: DatagramSettings = { slow: flagOption(options.slow, "slow"), clock: options.clock };
  return { ...settings, core: { numbers, bytes }, datagram };
}
