import type { Scheme, Suite } from "../../connection/facts.js";
import type { CarrierId, ContenderId, FigureNumber, LINK_PRESETS } from "../../lab/index.js";

export const DEFAULT_SEEDS = 100;

export interface Flags {
  readonly contender?: ContenderId[];
  readonly scheme: Scheme;
  readonly suite: Suite;
  readonly carrier: CarrierId;
  readonly preset: keyof typeof LINK_PRESETS | "ideal";
  readonly latency?: number;
  readonly jitter?: number;
  readonly loss?: number;
  readonly burst?: number;
  readonly bandwidth?: number;
  readonly mtu?: number;
  readonly cpu: string;
  readonly clientSlowdown: number;
  readonly serverSlowdown: number;
  readonly paper?: true;
  readonly figure?: FigureNumber[];
  readonly seeds?: number;
  readonly eachSeed?: true;
  readonly json?: true;
}
