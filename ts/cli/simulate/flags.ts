import type { Scheme, Suite } from "../../connection/facts.js";
import type { CarrierId, ContenderId, FigureNumber } from "../../lab/index.js";
import type { LinkFlags } from "../option-parts.js";

export const DEFAULT_SEEDS = 100;

export interface Flags extends LinkFlags {
  readonly contender?: ContenderId[];
  readonly scheme: Scheme;
  readonly suite: Suite;
  readonly carrier: CarrierId;
  readonly cpu: string;
  readonly clientSlowdown: number;
  readonly serverSlowdown: number;
  readonly paper?: true;
  readonly figure?: FigureNumber[];
  readonly seeds?: number;
  readonly eachSeed?: true;
  readonly json?: true;
}
