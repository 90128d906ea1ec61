// iDTLS's retransmission strategies against loss.
import {
  type DatagramRun,
  type LossPoint,
  RETRANSMISSIONS,
  SWEEP_LOSSES,
  sweepLoss,
} from "../../lab/index.js";
import { decimal, type Progress, table } from "../terminal.js";
import { DEFAULT_SEEDS, type Flags } from "./flags.js";

export async function compareStrategies(flags: Flags, progress: Progress) {
  const {
    retransmission: strategies = RETRANSMISSIONS,
    seeds = DEFAULT_SEEDS,
    latency = 100,
    mtu = 127,
  } = flags;
  const { compute: computeMs = 0, reorder = 0, duplicate = 0 } = flags;
  const settings = {
    seeds,
    mtu,
    rttMs: 2 * latency,
    computeMs,
    reorder: reorder / 100,
    duplicate: duplicate / 100,
  };
  const points: (Omit<LossPoint, "runs"> & { runs: readonly DatagramRun[] | undefined })[] = [];
  for await (const point of sweepLoss({ ...settings, strategies })) {
    points.push({ ...point, runs: flags.eachSeed ? point.runs : undefined });
    progress.show(`${points.length} of ${strategies.length * SWEEP_LOSSES.length} points`);
  }
  return { format: "itls-strategies", version: 1, ...settings, points };
}

export function describeStrategies(report: Awaited<ReturnType<typeof compareStrategies>>): string {
  const { seeds, mtu, rttMs, computeMs, reorder, duplicate, points } = report;
  const percent = (share: number): string => `${Number((100 * share).toPrecision(12))}%`;
  const place = {
    strategy: ({ retransmission }: Pick<LossPoint, "retransmission">) => retransmission,
    loss: ({ loss }: Pick<LossPoint, "loss">) => percent(loss),
  };
  const runs = points.flatMap(({ retransmission, loss, runs = [] }) =>
    runs.map((run, i) => ({ retransmission, loss, seed: i + 1, ...run })),
  );
  return [
    `A full iDTLS handshake: round trip ${rttMs} ms, MTU ${mtu}, each side computing for ${computeMs} ms\n` +
      `${percent(reorder)} reordered, ${percent(duplicate)} duplicated, ${seeds} ${seeds === 1 ? "seed" : "seeds"}`,
    table(points, {
      ...place,
      "median ms": ({ timeMs }) => decimal(timeMs.median, 0),
      "p95 ms": ({ timeMs }) => decimal(timeMs.p95, 0),
      "median B": ({ bytes }) => bytes.median,
      "p95 B": ({ bytes }) => bytes.p95,
      "sent again": ({ retransmissions }) => decimal(retransmissions),
      needlessly: ({ needless }) => decimal(needless),
      unfinished: ({ timeMs }) => timeMs.unfinished || undefined,
    }),
    "Time is until both sides are confirmed. Bytes are UDP payloads, lost ones too. Datagrams sent again are means.",
    table(runs, {
      ...place,
      seed: ({ seed }) => seed,
      ms: ({ confirmed, timeMs }) => decimal(confirmed ? timeMs : Infinity, 0),
      B: ({ bytes }) => bytes,
      "sent again": ({ retransmissions }) => retransmissions,
      needlessly: ({ needless }) => needless,
    }),
  ]
    .filter(Boolean)
    .join("\n\n");
}
