import type { Scheme, Suite } from "../../connection/facts.js";
import type { CarrierId, ContenderId, FigureNumber, LINK_PRESETS, LinkChanges } from "../../lab/index.js";

export const DEFAULT_SEEDS = 100;

export interface Flags extends LinkChanges {
  readonly contender?: ContenderId[];
  readonly scheme: Scheme;
  readonly suite: Suite;
  readonly carrier: CarrierId;
  readonly preset: keyof typeof LINK_PRESETS | "ideal";
  readonly cpu: string;
  readonly clientSlowdown: number;
  readonly serverSlowdown: number;
  readonly paper?: true;
  readonly figure?: FigureNumber[];
  readonly seeds?: number;
  readonly eachSeed?: true;
  readonly json?: true;
}
