// iDTLS's retransmission strategies against loss, as in figures 6 and 7 of Hummen et al.

import { RETRANSMISSIONS } from "../engine/abi.js";
import type { Retransmission } from "../options/datagram.js";
import { checkOptions, integerOption } from "../util/options.js";
import { castFor } from "./contenders.js";
import { type DatagramRun, type DatagramRunOptions, runDatagramHandshake } from "./datagram-run.js";
import { numberOption, subsetOption } from "./options.js";
import { type Summary, summarize } from "./statistics.js";

export const SWEEP_LOSSES = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3] as const;

export interface LossOptions extends Pick<DatagramRunOptions, "mtu" | "rttMs" | "reorder" | "duplicate"> {
  /** Default: all three. */
  strategies?: readonly Retransmission[] | undefined;
  /** How long each side's key agreement takes. Default 0. */
  computeMs?: number | undefined;
  /** Default 100. */
  seeds?: number | undefined;
}

export interface LossPoint {
  readonly retransmission: Retransmission;
  /** A share, each way. */
  readonly loss: number;
  /** Until both sides are confirmed. A run that takes over two minutes is unfinished. */
  readonly timeMs: Summary;
  /** UDP payloads of both sides, lost ones too. */
  readonly bytes: Summary;
  /** The mean number of datagrams sent again, and of those that held nothing that was missing. */
  readonly retransmissions: number;
  readonly needless: number;
  /** For seeds 1, 2 and so on. */
  readonly runs: readonly DatagramRun[];
}

/** Runs a real full handshake for each seed, and yields each point as it is done. */
export async function* sweepLoss(options: LossOptions = {}): AsyncGenerator<LossPoint> {
  checkOptions(
    options,
    ["strategies", "computeMs", "seeds", "mtu", "rttMs", "reorder", "duplicate"],
    "sweepLoss",
  );
  const { strategies, computeMs = 0, seeds, ...link } = options;
  const chosen = subsetOption(strategies, "strategies", RETRANSMISSIONS);
  const length = integerOption(seeds, "seeds", 1, 100_000) ?? 100;
  numberOption(computeMs, "computeMs", 0, 60_000);
  const cast = await castFor("itls-full", {});
  for (const loss of SWEEP_LOSSES) {
    for (const retransmission of chosen) {
      const common = {
        ...link,
        loss,
        retransmission,
        clientComputeMs: computeMs,
        serverComputeMs: computeMs,
      };
      const runAt = (seed: number): DatagramRun => runDatagramHandshake(cast, { ...common, seed });
      const runs: DatagramRun[] =
        loss || link.reorder || link.duplicate
          ? Array.from({ length }, (_, i) => runAt(i + 1))
          : Array(length).fill(runAt(1));
      const summaryOf = (read: (run: DatagramRun) => number): Summary => summarize(runs.map(read));
      yield {
        retransmission,
        loss,
        timeMs: summaryOf(({ confirmed, timeMs }) => (confirmed ? timeMs : Infinity)),
        bytes: summaryOf(({ bytes }) => bytes),
        retransmissions: summaryOf(({ retransmissions }) => retransmissions).mean,
        needless: summaryOf(({ needless }) => needless).mean,
        runs,
      };
    }
  }
}
