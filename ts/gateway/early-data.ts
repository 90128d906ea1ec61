import { describe } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import type { Settings } from "../options/settings.js";
import type { Store } from "../options/store.js";
import { NO_BYTES, toBase64Url } from "../util/bytes.js";
import { within } from "../util/timer.js";
import type { ClusterKeys } from "./cluster-keys.js";
import type { Observe } from "./observation.js";
import { type QuotaOptions, TicketQuota } from "./quotas.js";
import { ReplayRecord } from "./replay-record.js";

// A store that hangs must cost a round trip, not the handshake.
const STORE_PATIENCE_MS = 2000;
const WARNING_INTERVAL_MS = 60_000;
// A gateway whose clock is behind still honours what has expired here.
const CLOCK_ERROR_SECONDS = 600;

/** A gateway's tickets and replay record. When the store fails, early data is declined and nothing else. */
export class EarlyDataState {
  readonly #store: Store;
  readonly #replays: ReplayRecord;
  readonly #quota: TicketQuota;
  readonly #warn: ConnectionSettings["warn"];
  readonly #observe: Observe;
  #warnedAt = -Infinity;

  constructor(
    store: Store,
    { core, now, clockErrorSeconds = 0 }: Settings,
    warn: ConnectionSettings["warn"],
    observe: Observe,
    quotas: QuotaOptions = {},
  ) {
    this.#quota = new TicketQuota(quotas);
    this.#observe = observe;
    this.#store = store;
    this.#warn = warn;
    this.#replays = new ReplayRecord(
      store,
      { windowSeconds: Number(core.numbers["contact-window"]), clockErrorSeconds },
      now,
    );
    if (core.numbers["first-contact"]) {
      this.#try(() => this.#replays.start());
    }
  }

  async keepTicket(
    { id, state, lifetimeSeconds }: { id: Uint8Array; state: Uint8Array; lifetimeSeconds: number },
    holder: string,
  ): Promise<void> {
    const key = `issued/${toBase64Url(id)}`;
    const displaced = this.#quota.add(key, holder, lifetimeSeconds * 1000);
    // Taken first, or a full store would also forget another's.
    await this.#try(() =>
      Promise.all([
        displaced && this.#store.take(displaced),
        this.#store.put(key, state, lifetimeSeconds * 1000),
      ]),
    );
  }

  takeTicket(id: Uint8Array): Promise<Uint8Array | undefined> {
    const key = `issued/${toBase64Url(id)}`;
    this.#quota.remove(key);
    return this.#try(() => this.#store.take(key));
  }

  async isNewFlight(share: Uint8Array, time: number): Promise<boolean> {
    return (await this.#try(() => this.#replays.admit(share, time))) === true;
  }

  async isNewBinder(binder: Uint8Array, lifetimeSeconds: number): Promise<boolean> {
    const key = `binder/${toBase64Url(binder)}`;
    return (await this.#try(() => this.#store.add(key, NO_BYTES, lifetimeSeconds * 1000))) === true;
  }

  /**
   * For state that a client holds, and could show to any gateway of a cluster. A later count is issued only once
   * the one before it is spent, so it is enough that each is spent once.
   */
  async isUnspent(
    { id, count, lifetimeSeconds }: { id: Uint8Array; count: number; lifetimeSeconds: number },
    cluster: ClusterKeys,
    generation: string | undefined,
  ): Promise<boolean> {
    const spend = async (): Promise<boolean> =>
      (await this.#store.add(
        `spent/${toBase64Url(id)}/${count}`,
        NO_BYTES,
        (lifetimeSeconds + CLOCK_ERROR_SECONDS) * 1000,
      )) &&
      // Asked after the write, so that a loss just before it is seen.
      (generation === undefined || cluster.isGeneration(generation));
    return (await this.#try(spend)) === true;
  }

  async #try<T>(action: () => Promise<T>): Promise<T | undefined> {
    const startedAt = performance.now();
    try {
      const result = await within(STORE_PATIENCE_MS, Promise.resolve(action()));
      this.#observe({ type: "store", failed: false, durationMs: performance.now() - startedAt });
      return result;
    } catch (cause) {
      this.#observe({ type: "store", failed: true, durationMs: performance.now() - startedAt });
      if (performance.now() - this.#warnedAt >= WARNING_INTERVAL_MS) {
        this.#warnedAt = performance.now();
        this.#warn(
          "store-failed",
          `Early data is being declined, because the store failed: ${describe(cause)}`,
        );
      }
      return undefined;
    }
  }
}
