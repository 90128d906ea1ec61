import type { ConnectionSettings } from "../options/connection.js";
import type { Settings } from "../options/settings.js";
import type { Store } from "../options/store.js";
import { NO_BYTES, toBase64Url } from "../util/bytes.js";
import type { ClusterKeys } from "./cluster-keys.js";
import type { Observe } from "./observation.js";
import { type QuotaOptions, TicketQuota } from "./quotas.js";
import { ReplayRecord } from "./replay-record.js";
import { type StoreGuard, storeGuard } from "./store-guard.js";

// A gateway whose clock is behind still honours what has expired here.
const CLOCK_ERROR_SECONDS = 600;

/** A gateway's tickets and replay record. When the store fails, early data is declined and nothing else. */
export class EarlyDataState {
  readonly #store: Store;
  readonly #replays: ReplayRecord;
  readonly #quota: TicketQuota;
  readonly #try: StoreGuard;

  constructor(
    store: Store,
    { core, now, clockErrorSeconds = 0 }: Settings,
    warn: ConnectionSettings["warn"],
    observe: Observe,
    quotas: QuotaOptions = {},
  ) {
    this.#quota = new TicketQuota(quotas);
    this.#store = store;
    this.#try = storeGuard("Early data is being declined", warn, observe);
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
    const put = (): Promise<void> => this.#store.put(key, state, lifetimeSeconds * 1000);
    await this.#try<unknown>(
      displaced === undefined ? put : () => Promise.all([this.#store.take(displaced), put()]),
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
}
