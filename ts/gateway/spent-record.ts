import { toBase64Url } from "../util/bytes.js";
import { type QuotaOptions, SpendingQuota } from "./quotas.js";

interface Entry {
  readonly count: number;
  readonly expiry: number;
}

interface Ledger {
  readonly entries: Map<string, Entry>;
  sweptAt: number;
}

const MAX_ENTRIES = 200_000;
const SWEEP_INTERVAL_MS = 10_000;

/**
 * What is good once and is held by the client: a stateless ticket, a place in a chain of offloaded resumptions, or
 * a puzzle's solution. It is in this process, like the sealing keys that make them valid, so both are lost together.
 */
export class SpentRecord {
  readonly quota: SpendingQuota;
  // The three have ids of different lengths, and are kept apart so that none can crowd out another.
  readonly #ledgers = new Map<number, Ledger>();

  constructor(quotas: QuotaOptions = {}) {
    this.quota = new SpendingQuota(quotas);
  }

  has(id: Uint8Array): boolean {
    return this.#ledger(id.length, performance.now()).entries.has(toBase64Url(id));
  }

  /** False if it was spent before, or if there is no room to remember it. */
  spend(id: Uint8Array, count: number, lifetimeSeconds: number): boolean {
    const now = performance.now();
    const { entries } = this.#ledger(id.length, now);
    const key = toBase64Url(id);
    const before = entries.get(key);
    if (before === undefined ? entries.size >= MAX_ENTRIES : count <= before.count) {
      return false;
    }
    entries.set(key, { count, expiry: now + (lifetimeSeconds + 1) * 1000 });
    return true;
  }

  #ledger(kind: number, now: number): Ledger {
    const ledger = this.#ledgers.get(kind) ?? { entries: new Map(), sweptAt: now };
    this.#ledgers.set(kind, ledger);
    if (now - ledger.sweptAt >= SWEEP_INTERVAL_MS) {
      ledger.sweptAt = now;
      for (const [key, { expiry }] of ledger.entries) {
        if (expiry <= now) {
          ledger.entries.delete(key);
        }
      }
    }
    return ledger;
  }
}
