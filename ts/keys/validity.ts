// Which epochs a credential is issued for.

import type { Role } from "../engine/abi.js";
import { invalidArgument } from "../errors.js";
import { quote } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";
import { epochAt, type PublicAuthority } from "./params.js";

/** Seconds, or a number with a unit: "90s", "15m", "12h", "30d", "2w", "1y". */
export type Duration = number | `${number}${"s" | "m" | "h" | "d" | "w" | "y"}`;

export const YEAR = 365 * DAY_SECONDS;
// A year of daily epochs fits; with shorter epochs a default is cut to this many.
export const MAX_DEFAULT_EPOCHS = 400;
export const MAX_EPOCHS = 10_000;

const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: DAY_SECONDS, w: 7 * DAY_SECONDS, y: YEAR };

export function secondsOf(duration: unknown, name: string, { orNone = false } = {}): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([smhdwy])$/.exec(String(duration)) ?? [];
  const seconds =
    typeof duration === "number"
      ? duration
      : Number(amount) * UNIT_SECONDS[unit as keyof typeof UNIT_SECONDS];
  if (!(Number.isFinite(seconds) && (seconds > 0 || (orNone && seconds === 0)))) {
    throw invalidArgument(
      `${name} must be seconds ${orNone ? "from" : "above"} 0 or a string such as "90d", not ${quote(duration)}.`,
    );
  }
  return seconds;
}

export function epochsFrom(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, i) => first + i);
}

export function epochsToIssue(
  authority: PublicAuthority,
  role: Role,
  validFor: unknown,
  nowMs: number,
): number[] {
  const first = epochAt(authority, nowMs);
  const countFor = (seconds: number): number => epochAt(authority, nowMs + seconds * 1000) - first + 1;
  let count = Math.min(countFor(role === "server" ? authority.epochSeconds : YEAR), MAX_DEFAULT_EPOCHS);
  if (validFor !== undefined) {
    if (authority.epochSeconds === 0) {
      throw invalidArgument(
        "validFor cannot be kept: this authority has no epochs, so its keys never expire.",
      );
    }
    count = countFor(secondsOf(validFor, "validFor"));
  }
  if (!(count <= MAX_EPOCHS && first >= 0 && first + count <= 2 ** 32)) {
    throw invalidArgument(
      `validFor spans ${count} epochs from epoch ${first}; a credential holds at most ${MAX_EPOCHS}.`,
    );
  }
  return epochsFrom(first, count);
}
