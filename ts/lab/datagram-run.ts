// One iDTLS handshake over a lossy link, for comparing the retransmission strategies.

import { Endpoint } from "../endpoint/endpoint.js";
import type { Retransmission } from "../options/datagram.js";
import { checkOptions, integerOption } from "../util/options.js";
import { VirtualClock } from "./clock.js";
import type { Cast } from "./contenders.js";
import { DatagramScene } from "./datagram-scene.js";
import { DatagramLink } from "./link.js";
import { numberOption } from "./options.js";
import { seededBytes } from "./random.js";
import type { Side } from "./sides.js";
import { asOnUdp } from "./udp.js";

export interface DatagramRunOptions {
  /** Default "adaptive". */
  retransmission?: Retransmission | undefined;
  /** Default 1. */
  seed?: number | undefined;
  /** Of the link, with IP and UDP headers. Default 127. */
  mtu?: number | undefined;
  /** Default 200. The Endpoints are not told. */
  rttMs?: number | undefined;
  /** This and the next two are shares of the datagrams, each way. Default 0. */
  loss?: number | undefined;
  /** The share of datagrams held back by up to a round trip. Default 0. */
  reorder?: number | undefined;
  /** The share of datagrams that arrive again, up to a round trip later. Default 0. */
  duplicate?: number | undefined;
  /** How long that side's key agreement takes. Default 0. A side that takes over 100 ms knows it is `slow`. */
  clientComputeMs?: number | undefined;
  serverComputeMs?: number | undefined;
  /** Default 120,000. */
  limitMs?: number | undefined;
}

export interface DatagramRun {
  /** Whether both sides were confirmed within the limit. */
  readonly confirmed: boolean;
  /** Until then, or the limit. */
  readonly timeMs: number;
  /** UDP payloads of both sides, lost ones too, until every message was acknowledged, the ticket included. */
  readonly bytes: number;
  readonly datagrams: number;
  readonly retransmissions: number;
  /** Retransmissions that held only what had arrived already, or was on its way. */
  readonly needless: number;
}

const KNOWN = "retransmission seed mtu rttMs loss reorder duplicate clientComputeMs serverComputeMs limitMs";
const SLOW_FROM_MS = 100;

/** As on UDP: the client's address is unproved, and its records carry a connection ID. `cast` is from `castFor`. */
export function runDatagramHandshake(cast: Cast, options: DatagramRunOptions = {}): DatagramRun {
  checkOptions(options, KNOWN.split(" "), "runDatagramHandshake");
  const read = (name: keyof DatagramRunOptions, usual: number, most: number): number =>
    numberOption(options[name] ?? usual, name, 0, most);
  const seed = integerOption(options.seed, "seed", 0, 2 ** 28) ?? 1;
  const limitMs = read("limitMs", 120_000, 3_600_000);
  const link = {
    mtu: options.mtu ?? 127,
    latencyMs: read("rttMs", 200, 120_000) / 2,
    loss: options.loss ?? 0,
  };
  const computeMs = {
    client: read("clientComputeMs", 0, 60_000),
    server: read("serverComputeMs", 0, 60_000),
  };
  const disorder = { reorder: read("reorder", 0, 1), duplicate: read("duplicate", 0, 1) };
  const clock = new VirtualClock();
  const mtu = new DatagramLink(link, clock, seed).maxDatagramSize;
  const onUdp = asOnUdp({ mtu, retransmission: options.retransmission, clock: () => clock.nowMs });
  const own = (side: Side) => ({
    random: seededBytes(2 * seed + Number(side === "server")),
    datagram: { ...onUdp[side], slow: computeMs[side] > SLOW_FROM_MS },
  });
  const ends = {
    client: Endpoint.client({ ...cast.client, ...own("client") }),
    server: Endpoint.server({ ...cast.server, ...own("server") }),
  };

  const run = { confirmed: false, timeMs: limitMs, bytes: 0, datagrams: 0, retransmissions: 0, needless: 0 };
  const delivered = { client: 0, server: 0 };
  let confirmations = 0;
  const scene = new DatagramScene(clock, ends, {
    link,
    seed,
    computeMs,
    ...disorder,
    onEvent(side, event) {
      if (event.type === "pause") {
        ends[side].proceed(event.question === "find-psk" ? cast.psk : undefined);
      } else if (event.type === "confirmed" && ++confirmations === 2) {
        Object.assign(run, { confirmed: true, timeMs: clock.nowMs });
      }
    },
    onSent(side, { bytes, pieces, isRetransmission }, lost) {
      run.bytes += bytes.length;
      run.datagrams++;
      run.retransmissions += Number(isRetransmission);
      run.needless += Number(isRetransmission && (pieces & ~delivered[side]) === 0);
      delivered[side] |= lost ? 0 : pieces;
    },
  });
  scene.attend("client");
  clock.run(limitMs);
  ends.client.destroy();
  ends.server.destroy();
  return run;
}
