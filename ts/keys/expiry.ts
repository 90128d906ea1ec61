import type { Role } from "../engine/abi.js";
import { ItlsError } from "../errors.js";
import { quote } from "../util/options.js";
import { DAY_MS } from "../util/time.js";
import type { KeySet } from "./credential.js";

const lastWarned = /* @__PURE__ */ new WeakMap<KeySet, number>();

function longestLived(sets: readonly KeySet[], role: Role): KeySet {
  return sets.reduce((a, b) => (b.endMs([role]) > a.endMs([role]) ? b : a));
}

export function endOf(sets: readonly KeySet[], role: Role): number {
  return longestLived(sets, role).endMs([role]);
}

/** In the last eighth of the credential's life, and at least the last half epoch of one that spans several. */
export function isExpiring(sets: readonly KeySet[], role: Role, nowMs: number): boolean {
  const keys = longestLived(sets, role);
  const { length } = keys.epochs[role];
  const noticeEpochs = Math.max(length > 1 ? 0.5 : 0, length / 8);
  return keys.endMs([role]) - nowMs < noticeEpochs * keys.authority.epochSeconds * 1000;
}

function sentence(keys: KeySet, role: Role, nowMs: number): string {
  const end = keys.endMs([role]);
  const [verb, orElse] = end > nowMs ? ["ends", ""] : ["ended", ", or check the clock"];
  return `The last ${role} key of ${quote(keys.name)} ${verb} at ${new Date(end).toISOString()}. Issue a new credential${orElse}.`;
}

/** What to warn of, at most once a day for each credential. */
export function expiryWarning(sets: readonly KeySet[], role: Role, nowMs: number): string | undefined {
  const keys = longestLived(sets, role);
  if (!isExpiring(sets, role, nowMs) || Math.abs(nowMs - (lastWarned.get(keys) ?? -Infinity)) < DAY_MS) {
    return undefined;
  }
  lastWarned.set(keys, nowMs);
  return sentence(keys, role, nowMs);
}

export function checkNotExpired(sets: readonly KeySet[], role: Role, nowMs: number): void {
  const keys = longestLived(sets, role);
  if (keys.endMs([role]) <= nowMs) {
    throw new ItlsError("credential-expired", sentence(keys, role, nowMs));
  }
}
