import type { CarrierId, ContenderId, DatagramContenderId, DeviceId, FigureNumber } from "../../lab/index.js";
import type { Scheme, Suite } from "../../options/algorithms.js";
import type { Retransmission } from "../../options/datagram.js";
import type { LinkFlags } from "../option-parts.js";

export const DEFAULT_SEEDS = 100;

export interface Flags extends LinkFlags {
  readonly contender?: (ContenderId | DatagramContenderId)[];
  readonly retransmission?: Retransmission[];
  readonly expectedRtt?: number;
  readonly scheme: Scheme;
  readonly suite: Suite;
  readonly carrier: CarrierId;
  readonly cpu: string;
  readonly clientDevice?: DeviceId;
  readonly clientSlowdown: number;
  readonly serverSlowdown: number;
  readonly paper?: true;
  readonly figure?: FigureNumber[];
  readonly strategies?: true;
  readonly compute?: number;
  readonly reorder?: number;
  readonly duplicate?: number;
  readonly seeds?: number;
  readonly eachSeed?: true;
  readonly json?: true;
}
