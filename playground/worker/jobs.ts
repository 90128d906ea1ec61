// All that the page asks of the emulator.
import {
  type AttackId,
  type AttackOptions,
  advise,
  attack,
  type ContenderId,
  type CostProgress,
  type Costs,
  type Delivery,
  datagramScriptFor,
  FIGURES,
  type FigureNumber,
  type LossOptions,
  type LossPoint,
  measureCosts,
  type Outcome,
  type Race,
  type RaceOptions,
  type RecordOptions,
  race,
  raceDatagrams,
  type Script,
  type Situation,
  type SweepPoint,
  summarize,
  sweep,
  sweepLoss,
} from "itls/lab";
import { type Entrant, factsOf } from "../settings/entrants.js";
import { linkOf, type Settings } from "../settings/settings.js";
import { type Prepared, prepare, remembered } from "./recordings.js";

/** On UDP each seed is a real handshake. */
const TYPICAL_SEEDS = { tcp: 25, udp: 9 };

export interface Run extends Prepared {
  readonly entrant: Entrant;
  readonly race: Race;
  /** The time to first reply over other seeds, since one seed may be lucky. */
  readonly typical: { readonly seeds: number; readonly medianMs: number };
}

/** Gives what differs from seed to seed. */
async function racerFor(entrant: Entrant, settings: Settings) {
  const { client: clientName, server: serverName, carrier, retransmission, expectedRtt: rttMs } = settings;
  const { contender, scheme, isOnUdp } = factsOf(entrant);
  const names = scheme === undefined ? {} : { clientName, serverName };
  const prepared = await prepare(contender, { scheme, ...names }, carrier, settings.cpu?.[entrant]);
  if (!isOnUdp) return (options: RaceOptions) => ({ ...prepared, race: race(prepared.script, options) });
  const key = ["datagrams", entrant, names, prepared.cpuTimes];
  const script = await remembered(key, () => datagramScriptFor(prepared.recording, names));
  return (options: RaceOptions) => {
    const { recording, ...race } = raceDatagrams(script, { ...options, retransmission, rttMs });
    const stretches = recording.records.map(({ from, offset, title, part }) => ({
      from,
      offset,
      size: 1,
      title,
      part,
    }));
    return { ...prepared, recording, script: { steps: [], stretches }, race };
  };
}

async function runAll(settings: Settings): Promise<Run[]> {
  const { clientSlowdown, serverSlowdown } = settings;
  const link = linkOf(settings);
  const runs: Run[] = [];
  for (const entrant of settings.contenders) {
    const racer = await racerFor(entrant, settings);
    const raceAt = (seed: number) => racer({ link, seed, clientSlowdown, serverSlowdown });
    const seeds = TYPICAL_SEEDS[factsOf(entrant).isOnUdp ? "udp" : "tcp"];
    const times = Array.from({ length: seeds }, (_, i) => raceAt(i + 1).race.firstReplyMs);
    runs.push({ ...raceAt(settings.seed), entrant, typical: { seeds, medianMs: summarize(times).median } });
  }
  return runs;
}

async function runLossSweep(options: LossOptions, report: (point: LossPoint) => void): Promise<void> {
  for await (const point of sweepLoss(options)) report({ ...point, runs: [] });
}

export interface SweepOrder {
  readonly figure: FigureNumber;
  readonly seeds: number;
  readonly options: RecordOptions;
}

async function runSweep(
  { figure, seeds, options }: SweepOrder,
  report: (point: SweepPoint) => void,
): Promise<void> {
  const scripts: Partial<Record<ContenderId, Script>> = {};
  for (const id of FIGURES[figure].contenders) {
    scripts[id] = (await prepare(id, options, "tcp")).script;
  }
  for (const point of sweep(figure, scripts, { seeds })) report(point);
}

function runAttack(order: [AttackId, ContenderId, AttackOptions]): Promise<Outcome> {
  return remembered(["attack", order], () => attack(...order));
}

export const JOBS = {
  race: runAll,
  sweep: runSweep,
  loss: runLossSweep,
  attack: runAttack,
  costs: ([delivery, runs]: [Delivery, number], onProgress: (progress: CostProgress) => void) =>
    measureCosts({ deliveries: [delivery], runs, onProgress }),
  advice: (order: [Costs, Situation]) => advise(...order),
};

export type Jobs = typeof JOBS;

export interface Request {
  readonly id: number;
  readonly job: keyof Jobs;
  readonly input: unknown;
}

export interface Answer {
  readonly id: number;
  readonly kind: "progress" | "result" | "error";
  readonly value: unknown;
}
