// Every contender on one link.

import { invalidArgument } from "../../errors.js";
import {
  bytesOf,
  type CarrierId,
  CONTENDER_IDS,
  type ContenderId,
  type DatagramContenderId,
  datagramScriptFor,
  type LinkModel,
  type Race,
  type RaceOptions,
  type Recording,
  race,
  raceDatagrams,
  type Summary,
  scriptFor,
  streamContender,
  summarize,
} from "../../lab/index.js";
import type { Retransmission } from "../../options/datagram.js";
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
  readonly contender: ContenderId | DatagramContenderId;
  /** Only over UDP. */
  readonly retransmission: Retransmission | undefined;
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

/** One row's connections. */
interface Entry extends Pick<Result, "retransmission" | "title" | "handshakeBytes"> {
  race(options: RaceOptions): Race;
}

async function overTcp(recording: Recording, { carrier }: Flags): Promise<Entry[]> {
  const script = await scriptFor(recording, carrier);
  const about = {
    retransmission: undefined,
    title: recording.title,
    handshakeBytes: bytesOf(recording, "handshake"),
  };
  return [{ ...about, race: (options) => race(script, options) }];
}

async function overUdp(
  recording: Recording,
  { retransmission: strategies, expectedRtt: rttMs }: Flags,
  mtu: number,
): Promise<Entry[]> {
  const script = await datagramScriptFor(recording);
  const lossless = raceDatagrams(script, { link: { mtu }, clientSlowdown: 0, serverSlowdown: 0 });
  return (strategies ?? (["adaptive"] as const)).map((retransmission) => ({
    retransmission,
    title: lossless.recording.title,
    handshakeBytes: bytesOf(lossless.recording, "handshake"),
    race: (options) => raceDatagrams(script, { ...options, retransmission, rttMs }),
  }));
}

export async function compare(flags: Flags, progress: Progress): Promise<Comparison> {
  const { contender: ids = CONTENDER_IDS, seeds = DEFAULT_SEEDS, carrier } = flags;
  const { clientSlowdown, serverSlowdown } = flags;
  if (
    (flags.retransmission ?? flags.expectedRtt) !== undefined &&
    ids.every((id) => streamContender(id) === id)
  ) {
    throw invalidArgument(
      "--retransmission and --expected-rtt are for datagrams. Add a contender such as idtls-full.",
    );
  }
  const link = linkOf(flags);
  const recorded = [...new Set(ids.map(streamContender))];
  const { recordings, report } = await recordAll(recorded, flags, { ...flags, seeds }, progress);
  const results: Result[] = [];
  for (const [index, contender] of ids.entries()) {
    const recording = recordings[recorded.indexOf(streamContender(contender))] as Recording;
    const entries = await (contender === recording.contender ? overTcp : overUdp)(recording, flags, link.mtu);
    for (const { race, ...about } of entries) {
      progress.show(`racing ${contender}, ${index + 1} of ${ids.length}`);
      const runs = Array.from({ length: seeds }, (_, i) =>
        runOf(i + 1, race({ link, seed: i + 1, clientSlowdown, serverSlowdown })),
      );
      const summaryOf = (measure: keyof Run): Summary => summarize(runs.map((run) => run[measure]));
      results.push({
        contender,
        ...about,
        wireBytes: summaryOf("wireBytes").median,
        packets: summaryOf("packets").median,
        carrierSetUpMs: summaryOf("carrierSetUpMs").median,
        firstReplyMs: summaryOf("firstReplyMs"),
        runs: flags.eachSeed ? runs : undefined,
      });
    }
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
  const runs = results.flatMap(({ contender, retransmission, runs = [] }) =>
    runs.map((run) => ({ contender, retransmission, ...run })),
  );
  return [
    `${carrier}${results.some(({ retransmission }) => retransmission) ? " and udp" : ""} over ${describeLink(link)}\n${describeMethod(comparison)}`,
    table(results, {
      contender: ({ contender }) => contender,
      "on UDP": ({ retransmission }) => retransmission,
      "handshake B": ({ handshakeBytes }) => handshakeBytes,
      ...costs,
      "first reply ms": ({ firstReplyMs }) => decimal(firstReplyMs.median),
      "p95 ms": ({ firstReplyMs }) => decimal(firstReplyMs.p95),
      unfinished: ({ firstReplyMs }) => firstReplyMs.unfinished || undefined,
    }),
    "Medians, but for p95. Times run from the first SYN, so a first reply includes the carrier's set-up.",
    table(runs, {
      contender: ({ contender }) => contender,
      "on UDP": ({ retransmission }) => retransmission,
      seed: ({ seed }) => seed,
      ...costs,
      "first reply ms": ({ firstReplyMs }) => decimal(firstReplyMs),
    }),
  ]
    .filter(Boolean)
    .join("\n\n");
}
