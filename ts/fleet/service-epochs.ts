// The epochs in which the service takes a handshake.
import { epochAt, type PublicAuthority } from "../keys/params.js";
import { epochsFrom } from "../keys/validity.js";

export interface ServiceEpochs {
  /** Those that the service needs a key for. */
  readonly held: readonly number[];
  /** Its handshakes take the clock to show at least this time. */
  readonly earliestMs: number;
  /** How long after an epoch's end its handshakes take that epoch. */
  readonly graceSeconds: number;
}

/** By the clock alone, with two epochs in hand. Only these are renewed. */
export function epochsByClock(
  authority: PublicAuthority,
  graceSeconds: number,
  nowMs: number,
): { first: number; last: number } {
  return {
    first: Math.max(0, epochAt(authority, nowMs - graceSeconds * 1000)),
    last: epochAt(authority, nowMs + 2 * authority.epochSeconds * 1000),
  };
}

/**
 * `gatewayEpoch` is the epoch in which the log last shows a server key being issued. If the clock disagrees with it,
 * the clock may be wrong, and gateways must still be able to follow. That epoch and the next are then taken too.
 */
export function serviceEpochs(
  authority: PublicAuthority,
  graceSeconds: number,
  nowMs: number,
  gatewayEpoch: number | undefined,
): ServiceEpochs {
  const { first, last } = epochsByClock(authority, graceSeconds, nowMs);
  const held = epochsFrom(first, last - first + 1);
  if (gatewayEpoch === undefined || (gatewayEpoch >= first && gatewayEpoch <= epochAt(authority, nowMs))) {
    return { held, earliestMs: 0, graceSeconds };
  }
  const epochMs = authority.epochSeconds * 1000;
  return {
    held: [...new Set([...held, gatewayEpoch, gatewayEpoch + 1])].sort((a, b) => a - b),
    earliestMs: (gatewayEpoch + 1) * epochMs,
    // The keys that are held are then the only limit.
    graceSeconds: 2 ** 32 - 1,
  };
}
