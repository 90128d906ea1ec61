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
  FIGURES,
  type FigureNumber,
  type LossOptions,
  type LossPoint,
  measureCosts,
  type Outcome,
  type RecordOptions,
  type Script,
  type Situation,
  type SweepPoint,
  sweep,
  sweepLoss,
} from "itls/lab";
import { runRaces } from "./races.js";
import { cached, prepare } from "./recordings.js";

async function runLossSweep(options: LossOptions, report: (point: LossPoint) => void): Promise<void> {
  for await (const point of sweepLoss(options)) report({ ...point, runs: [] });
}

export interface SweepRequest {
  readonly figure: FigureNumber;
  readonly seeds: number;
  readonly options: RecordOptions;
}

async function runSweep(
  { figure, seeds, options }: SweepRequest,
  report: (point: SweepPoint) => void,
): Promise<void> {
  const scripts: Partial<Record<ContenderId, Script>> = {};
  for (const id of FIGURES[figure].contenders) {
    scripts[id] = (await prepare(id, options, "tcp")).script;
  }
  for (const point of sweep(figure, scripts, { seeds })) report(point);
}

function runAttack(request: [AttackId, ContenderId, AttackOptions]): Promise<Outcome> {
  return cached(["attack", request], () => attack(...request));
}

export const JOBS = {
  race: runRaces,
  sweep: runSweep,
  loss: runLossSweep,
  attack: runAttack,
  costs: ([delivery, runs]: [Delivery, number], onProgress: (progress: CostProgress) => void) =>
    measureCosts({ deliveries: [delivery], runs, onProgress }),
  advice: (request: [Costs, Situation]) => advise(...request),
};

export type Jobs = typeof JOBS;

export interface Request {
  readonly id: number;
  readonly job: keyof Jobs;
  readonly input: unknown;
}

export interface Answer {
  readonly id: number;
  readonly kind: "progress" | "result" | "abandoned" | "error";
  readonly value: unknown;
}
