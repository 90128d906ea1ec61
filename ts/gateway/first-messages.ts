// Someone on the path can pass a client's first flight to a gateway, and so have the client's own copy declined.
// The client then sends its early data again, and this record is how a gateway drops the repeat.
import type { FirstVerdict } from "../delivery/channel.js";
import type { Settings } from "../options/settings.js";
import type { Store } from "../options/store.js";
import { sleep } from "../util/timer.js";
import { TicketQuota } from "./quotas.js";
import type { StoreGuard } from "./store-guard.js";

const DELIVERING = /* @__PURE__ */ Uint8Array.of(0);
const HANDLED = /* @__PURE__ */ Uint8Array.of(1);
const POLL_MS = 50;
const PATIENCE_MS = 5000;
const MARGIN_MS = 60_000;
const MAX_ENTRIES_PER_IDENTITY = 1024;

export class FirstMessages {
  readonly #store: Store;
  readonly #guard: StoreGuard;
  readonly #ttlMs: number;
  readonly #quota = new TicketQuota({ maxTicketsPerIdentity: MAX_ENTRIES_PER_IDENTITY });

  /** An entry outlives the time in which any copy of its flight is accepted. */
  constructor(
    store: Store,
    guard: StoreGuard,
    { core, clockErrorSeconds = 0 }: Settings,
    handshakeTimeoutMs: number,
  ) {
    const windowSeconds = Math.max(
      Number(core.numbers["ticket-window"]),
      Number(core.numbers["contact-window"]),
    );
    this.#store = store;
    this.#guard = guard;
    this.#ttlMs = 2000 * (windowSeconds + clockErrorSeconds) + handshakeTimeoutMs + MARGIN_MS;
  }

  /** `isRepeat` if the client has sent it before. It waits for the handler of another copy, unless the connection ends. */
  async admit(
    identity: string,
    helloId: string,
    isRepeat: boolean,
    hasEnded: () => boolean,
  ): Promise<FirstVerdict> {
    const key = `first/${identity}/${helloId}`;
    const onHandled = (): unknown => this.#guard(() => this.#store.put(key, HANDLED, this.#ttlMs));
    const isNew = await this.#guard(() => this.#add(key, identity));
    if (isNew === false) {
      return (await this.#isHandledSoon(key, hasEnded))
        ? { status: "handled" }
        : { status: "doubtful", onHandled };
    }
    // Only a store that all gateways share, and that outlasts them, shows that none has had it.
    const isSure = !isRepeat || (isNew === true && this.#store.shared === true);
    return { status: isSure ? "new" : "doubtful", onHandled };
  }

  async #add(key: string, identity: string): Promise<boolean> {
    const displaced = this.#quota.add(key, identity, this.#ttlMs);
    const [, isNew] = await Promise.all([
      displaced && this.#store.take(displaced),
      this.#store.add(key, DELIVERING, this.#ttlMs),
    ]);
    return isNew;
  }

  async #isHandledSoon(key: string, hasEnded: () => boolean): Promise<boolean> {
    for (
      const since = performance.now();
      performance.now() - since < PATIENCE_MS && !hasEnded();
      await sleep(POLL_MS)
    ) {
      const state = await this.#guard(() => this.#store.peek(key));
      if (state?.[0] !== DELIVERING[0]) {
        return state !== undefined;
      }
    }
    return false;
  }
}
