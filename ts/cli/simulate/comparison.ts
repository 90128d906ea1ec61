// Every contender on one link.
import {
  bytesOf,
  type CarrierId,
  CONTENDER_IDS,
  type ContenderId,
  type LinkModel,
  type Race,
  race,
  type Summary,
  scriptFor,
  summarize,
} from "../../lab/index.js";
import { describeLink, linkOf } from "../option-parts.js";
import { decimal, type Progress, table } from "../terminal.js";
import { DEFAULT_SEEDS, type Flags } from "./flags.js";
import { describeMethod, type Report, recordAll } from "./recordings.js";

interface Run {
  readonly seed: number;
  readonly packets: number;
  readonly wireBytes: number;
  readonly carrierSetUpMs: number;
  readonly firstReplyMs: number;
}

/** Packets, wire bytes and the carrier's set-up are medians. */
interface Result extends Omit<Run, "seed" | "firstReplyMs"> {
  readonly contender: ContenderId;
  readonly title: string;
  readonly handshakeBytes: number;
  readonly firstReplyMs: Summary;
  readonly runs: readonly Run[] | undefined;
}

export interface Comparison extends Report {
  readonly carrier: CarrierId;
  readonly link: LinkModel;
  readonly results: readonly Result[];
}

function runOf(seed: number, { packets, carrierOpenMs, firstReplyMs }: Race): Run {
  const wireBytes = packets.reduce((sum, { size }) => sum + size, 0);
  return { seed, packets: packets.length, wireBytes, carrierSetUpMs: carrierOpenMs, firstReplyMs };
}

export async function compare(flags: Flags, progress: Progress): Promise<Comparison> {
  const { contender: ids = CONTENDER_IDS, seeds = DEFAULT_SEEDS, carrier } = flags;
  const { clientSlowdown, serverSlowdown } = flags;
  const link = linkOf(flags);
  const { recordings, report } = await recordAll(ids, flags, { ...flags, seeds }, progress);
  const results: Result[] = [];
  for (const recording of recordings) {
    const { contender, title } = recording;
    progress.show(`racing ${contender}, ${results.length + 1} of ${recordings.length}`);
    const script = await scriptFor(recording, carrier);
    const runs = Array.from({ length: seeds }, (_, i) =>
      runOf(i + 1, race(script, { link, seed: i + 1, clientSlowdown, serverSlowdown })),
    );
    const summaryOf = (measure: keyof Run): Summary => summarize(runs.map((run) => run[measure]));
    results.push({
      contender,
      title,
      handshakeBytes: bytesOf(recording, "handshake"),
      wireBytes: summaryOf("wireBytes").median,
      packets: summaryOf("packets").median,
      carrierSetUpMs: summaryOf("carrierSetUpMs").median,
      firstReplyMs: summaryOf("firstReplyMs"),
      runs: flags.eachSeed ? runs : undefined,
    });
  }
  return { ...report, carrier, link, results };
}

export function describeComparison(comparison: Comparison): string {
  const { carrier, link, results } = comparison;
  const costs = {
    "wire B": ({ wireBytes }: Run | Result) => wireBytes,
    packets: ({ packets }: Run | Result) => packets,
    "carrier ms": ({ carrierSetUpMs }: Run | Result) => decimal(carrierSetUpMs),
  };
  const runs = results.flatMap(({ contender, runs = [] }) => runs.map((run) => ({ contender, ...run })));
  return [
    `${carrier} over ${describeLink(link)}\n${describeMethod(comparison)}`,
    table(results, {
      contender: ({ contender }) => contender,
      "handshake B": ({ handshakeBytes }) => handshakeBytes,
      ...costs,
      "first reply ms": ({ firstReplyMs }) => decimal(firstReplyMs.median),
      "p95 ms": ({ firstReplyMs }) => decimal(firstReplyMs.p95),
      unfinished: ({ firstReplyMs }) => firstReplyMs.unfinished || undefined,
    }),
    "Medians, but for p95. Times run from the first SYN, so a first reply includes the carrier's set-up.",
    table(runs, {
      contender: ({ contender }) => contender,
      seed: ({ seed }) => seed,
      ...costs,
      "first reply ms": ({ firstReplyMs }) => decimal(firstReplyMs),
    }),
  ]
    .filter(Boolean)
    .join("\n\n");
}
