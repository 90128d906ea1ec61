// All that the page asks of the emulator.
import {
  type AttackId,
  type AttackOptions,
  advise,
  attack,
  type ContenderId,
  type CostProgress,
  type Costs,
  FIGURES,
  type FigureNumber,
  measureCosts,
  type Outcome,
  type Race,
  type RecordOptions,
  race,
  type Script,
  type Situation,
  type SweepPoint,
  summarize,
  sweep,
} from "itls/lab";
import { type Entrant, factsOf } from "../settings/entrants.js";
import { linkOf, type Settings } from "../settings/settings.js";
import { type Prepared, prepare, remembered } from "./recordings.js";

const TYPICAL_SEEDS = 25;

export interface Run extends Prepared {
  readonly entrant: Entrant;
  readonly race: Race;
  /** The time to first reply over other seeds, since one seed may be lucky. */
  readonly typical: { readonly seeds: number; readonly medianMs: number };
}

async function runAll(settings: Settings): Promise<Run[]> {
  const { client: clientName, server: serverName, carrier, clientSlowdown, serverSlowdown } = settings;
  const link = linkOf(settings);
  const runs: Run[] = [];
  for (const entrant of settings.contenders) {
    const { contender, scheme } = factsOf(entrant);
    const options = scheme === undefined ? {} : { scheme, clientName, serverName };
    const prepared = await prepare(contender, options, carrier, settings.cpu?.[entrant]);
    const raceAt = (seed: number) => race(prepared.script, { link, seed, clientSlowdown, serverSlowdown });
    const times = Array.from({ length: TYPICAL_SEEDS }, (_, i) => raceAt(i + 1).firstReplyMs);
    const typical = { seeds: TYPICAL_SEEDS, medianMs: summarize(times).median };
    runs.push({ ...prepared, entrant, race: raceAt(settings.seed), typical });
  }
  return runs;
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
  attack: runAttack,
  costs: (runs: number, onProgress: (progress: CostProgress) => void) => measureCosts({ runs, onProgress }),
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
