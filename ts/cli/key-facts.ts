// What the commands say of authorities and epochs.

import { authorityId } from "../fleet/log-entry.js";
import { epochAt, type PublicAuthority } from "../keys/params.js";
import { DAY_SECONDS } from "../util/time.js";
import { type Cell, visible } from "./terminal.js";

const UNITS = Object.entries({ d: DAY_SECONDS, h: 3600, m: 60, s: 1 });

/** Null if that time never comes. */
export function startOfEpoch({ epochSeconds }: PublicAuthority, epoch: number): string | null {
  return epochSeconds === 0 ? null : new Date(epoch * epochSeconds * 1000).toJSON();
}

export function authorityFacts(authority: PublicAuthority) {
  const { domain, epochSeconds, params } = authority;
  return { domain, id: authorityId(authority), epochSeconds, epoch: epochAt(authority, Date.now()), params };
}

export function authorityLines(authority: PublicAuthority): Record<string, Cell> {
  const { domain, id, epochSeconds, epoch, params } = authorityFacts(authority);
  const [unit, seconds] = UNITS.find(([, size]) => epochSeconds % size === 0) as [string, number];
  const end = startOfEpoch(authority, epoch + 1);
  return {
    Domain: visible(domain),
    Authority: id,
    Epochs: end
      ? `${epochSeconds / seconds}${unit} each; epoch ${epoch} lasts until ${end}`
      : "none: keys never expire",
    Parameters: params,
  };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
