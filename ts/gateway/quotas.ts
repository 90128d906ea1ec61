// What one identity may make a gateway remember, so that a device in a loop crowds out only itself.
import type { Peer } from "../keys/peer.js";
import { integerOption } from "../util/options.js";

export interface QuotaOptions {
  /** How many stored tickets and resumption states one identity may have. Then its oldest goes. Default 128. */
  maxTicketsPerIdentity?: number | undefined;
  /**
   * How many uses of stateless tickets, offloaded state and PSK early data are remembered for one identity. More
   * are declined, until some expire. Default 10,000.
   */
  maxSpentPerIdentity?: number | undefined;
}

export const QUOTA_OPTIONS = ["maxTicketsPerIdentity", "maxSpentPerIdentity"] as const;

const MAX_TRACKED_TICKETS = 100_000;
const SWEEP_INTERVAL_MS = 10_000;

export function holderOf(peer: Peer | undefined): string {
  if (peer?.kind === "identity") {
    return JSON.stringify([peer.domain, peer.name]);
  }
  if (peer?.kind === "certificate") {
    return peer.fingerprint256;
  }
  return peer?.kind === "psk" ? JSON.stringify([peer.identity]) : "";
}

/** Whose the tickets are that this gateway has stored. One that it loses track of just expires. */
export class TicketQuota {
  readonly #limit: number;
  /** Oldest first, like each holder's keys. */
  readonly #tickets = new Map<string, { holder: string; expiry: number }>();
  readonly #keysOf = new Map<string, string[]>();

  constructor({ maxTicketsPerIdentity }: QuotaOptions) {
    // A client that offloads has two entries.
    this.#limit =
      integerOption(maxTicketsPerIdentity, "maxTicketsPerIdentity", 2, MAX_TRACKED_TICKETS) ?? 128;
  }

  /** Returns the key of the ticket that must give way, if any. */
  add(key: string, holder: string, ttlMs: number): string | undefined {
    this.remove(key);
    const held = this.#keysOf.get(holder) ?? [];
    const [displaced] = held.length >= this.#limit ? held : [];
    if (displaced !== undefined) {
      this.remove(displaced);
    }
    const now = performance.now();
    for (const [oldest, { expiry }] of this.#tickets) {
      if (expiry > now && this.#tickets.size < MAX_TRACKED_TICKETS) {
        break;
      }
      this.remove(oldest);
    }
    this.#tickets.set(key, { holder, expiry: now + ttlMs });
    // Most have one ticket, and `push` would make room for 17.
    held.length === 0 ? this.#keysOf.set(holder, [key]) : held.push(key);
    return displaced;
  }

  remove(key: string): void {
    const { holder } = this.#tickets.get(key) ?? {};
    if (holder === undefined) {
      return;
    }
    const held = this.#keysOf.get(holder) as string[];
    this.#tickets.delete(key);
    held.splice(held.indexOf(key), 1);
    if (held.length === 0) {
      this.#keysOf.delete(holder);
    }
  }
}

/** Counts entries that cannot be dropped early, since what they record could then be replayed. */
export class SpendingQuota {
  readonly #limit: number;
  readonly #expiriesOf = new Map<string, number[]>();
  #sweptAt = performance.now();

  constructor({ maxSpentPerIdentity }: QuotaOptions) {
    this.#limit = integerOption(maxSpentPerIdentity, "maxSpentPerIdentity", 1, 2 ** 24) ?? 10_000;
  }

  hasRoomFor(holder: string): boolean {
    this.#sweepSometimes();
    return (this.#expiriesOf.get(holder)?.length ?? 0) < this.#limit;
  }

  charge(holder: string, lifetimeSeconds: number): void {
    const expiries = this.#expiriesOf.get(holder) ?? [];
    expiries.push(performance.now() + lifetimeSeconds * 1000);
    this.#expiriesOf.set(holder, expiries);
  }

  #sweepSometimes(): void {
    const now = performance.now();
    if (now - this.#sweptAt < SWEEP_INTERVAL_MS) {
      return;
    }
    this.#sweptAt = now;
    for (const [holder, expiries] of this.#expiriesOf) {
      const live = expiries.filter((expiry) => expiry > now);
      if (live.length === 0) {
        this.#expiriesOf.delete(holder);
      } else {
        this.#expiriesOf.set(holder, live);
      }
    }
  }
}
