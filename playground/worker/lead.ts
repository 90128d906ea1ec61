// Finds who won a race, and why, by running it again with one cause of delay after another taken away.
import type { LinkModel, Race, RaceOptions } from "itls/lab";
import { factsOf, type Variant } from "../settings/variants.js";

type Cause = "loss" | "cpu" | "bytes" | "roundTrips";

interface Finisher {
  readonly variant: Variant;
  readonly race: Race;
}

export interface Gain {
  readonly cause: Cause;
  readonly savedMs: number;
}

export interface Lead {
  readonly winner: Variant;
  readonly winnerMs: number;
  /** The fastest on the other side of iTLS against standard TLS, or else the second. Undefined in a race of one. */
  readonly rival?: { readonly variant: Variant; readonly ms: number; readonly isSecond: boolean };
  /** The time that the winner gained from each cause, the largest first. Empty if that cannot be told. */
  readonly gains: readonly Gain[];
}

type TimeWith = (variant: Variant, changes: RaceOptions) => Promise<number>;

/** The four parts add up to the time to first reply. */
async function partsOf(
  { variant, race }: Finisher,
  link: LinkModel,
  timeWith: TimeWith,
): Promise<Record<Cause, number>> {
  const steady = { ...link, loss: 0, jitterMs: 0 };
  const instant = { clientSlowdown: 0, serverSlowdown: 0 };
  const withoutLoss = await timeWith(variant, { link: steady });
  const withoutCpu = await timeWith(variant, { link: steady, ...instant });
  const roundTrips = await timeWith(variant, { link: { ...steady, bitsPerSecond: Infinity }, ...instant });
  return {
    loss: race.firstReplyMs - withoutLoss,
    cpu: withoutLoss - withoutCpu,
    bytes: withoutCpu - roundTrips,
    roundTrips,
  };
}

export async function leadOf(
  runs: readonly Finisher[],
  link: LinkModel,
  timeWith: TimeWith,
): Promise<Lead | undefined> {
  const [first, ...others] = runs.toSorted((a, b) => a.race.firstReplyMs - b.race.firstReplyMs || 0);
  if (first === undefined || first.race.firstReplyMs === Infinity) return undefined;
  const isNamed = ({ variant }: Finisher): boolean => factsOf(variant).scheme !== undefined;
  const other = others.find((each) => isNamed(each) !== isNamed(first)) ?? others[0];
  const lead = { winner: first.variant, winnerMs: first.race.firstReplyMs, gains: [] };
  if (other === undefined) return lead;
  const rival = { variant: other.variant, ms: other.race.firstReplyMs, isSecond: other === others[0] };
  if (rival.ms === Infinity) return { ...lead, rival };
  const [own, theirs] = [await partsOf(first, link, timeWith), await partsOf(other, link, timeWith)];
  const savings = (Object.keys(own) as Cause[]).map((cause) => ({
    cause,
    savedMs: theirs[cause] - own[cause],
  }));
  const isKnown = savings.every(({ savedMs }) => Number.isFinite(savedMs));
  return { ...lead, rival, gains: isKnown ? savings.sort((a, b) => b.savedMs - a.savedMs) : [] };
}
