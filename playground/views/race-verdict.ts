// One sentence that says who won a race, by how much and why.
import { factsOf, type Variant } from "../settings/variants.js";
import { counted, duration } from "../ui/format.js";
import type { Gain, Lead } from "../worker/lead.js";

/** A margin under this share of the winner's time does not show in three digits. */
const TIE = 0.005;
/** A cause is named if it gave this share of the margin. Of four causes, one always does. */
const NOTABLE = 0.25;

function nameOf(variant: Variant): string {
  const { protocol, mode, scheme } = factsOf(variant);
  return `${protocol} (${scheme === "yuan-li" ? `${mode}, ${scheme}` : mode})`;
}

function because({ cause, savedMs }: Gain, latencyMs: number): string {
  const roundTrips = Math.round(savedMs / (2 * latencyMs));
  return {
    roundTrips: roundTrips >= 1 ? `saves ${counted(roundTrips, "round trip")}` : "waits less for answers",
    bytes: "sends fewer bytes",
    cpu: "computes less",
    loss: "meets less delay from loss and jitter with this seed",
  }[cause];
}

export function verdictOf(lead: Lead | undefined, latencyMs: number): string {
  if (lead === undefined) return "Nobody wins: no contender had its reply when the race ended.";
  const { winner, winnerMs, rival, gains } = lead;
  const [name, time] = [nameOf(winner), duration(winnerMs)];
  if (rival === undefined) return `${name} has its reply in ${time}, with nobody to race.`;
  const kind = factsOf(rival.variant).scheme ? "the fastest iTLS here" : "the fastest standard TLS here";
  const other = rival.isSecond ? nameOf(rival.variant) : `${kind}, ${nameOf(rival.variant)},`;
  const marginMs = rival.ms - winnerMs;
  if (marginMs === Infinity) return `${name} wins in ${time}, and ${other} had no reply when its race ended.`;
  if (marginMs <= TIE * winnerMs) return `${name} and ${other} tie at ${time}.`;
  const reasons = gains.filter(({ savedMs }) => savedMs >= NOTABLE * marginMs).slice(0, 2);
  const why =
    reasons.length > 0 ? `, because it ${reasons.map((gain) => because(gain, latencyMs)).join(" and ")}` : "";
  return `${name} wins in ${time}, ${duration(marginMs)} ahead of ${other.replace(/,$/, "")}${why}.`;
}
