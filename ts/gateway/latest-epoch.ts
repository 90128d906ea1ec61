// A client with no clock never goes back from an epoch that it has authenticated. If a gateway's clock was ahead
// for a moment, such clients are in a later epoch now, so the gateway goes on accepting each epoch that it has served.
import type { KeyInUse } from "../endpoint/facts.js";
import type { KeySet } from "../keys/credential.js";
import type { Store } from "../options/store.js";
import { ignore } from "../util/async.js";
import { fromUtf8, NO_BYTES, toUtf8 } from "../util/bytes.js";

const READ_INTERVAL_MS = 1000;

/** The latest epoch that this gateway, or one of its name on the same store, has served. */
export class LatestEpoch {
  /** When that epoch starts, in unix seconds. */
  startSeconds = 0;
  readonly #store: Store;
  readonly #key: string;
  readonly #firstEpoch: number;
  #readAt = -Infinity;

  constructor(store: Store, { authority, name, epochs }: KeySet) {
    this.#store = store;
    this.#key = `latest-epoch/${JSON.stringify([authority.domain, name])}`;
    this.#firstEpoch = Math.min(...epochs.server);
    this.read();
  }

  /** For each client that has proved its name, with the gateway's own key. */
  note({ authority, epoch }: KeyInUse): void {
    const startSeconds = epoch * authority.epochSeconds;
    // No clock leads a client beyond the credential's first epoch by serving that one.
    if (epoch !== this.#firstEpoch && startSeconds > this.startSeconds) {
      this.startSeconds = startSeconds;
      this.#write().catch(ignore);
    }
  }

  /** Called again when a client has no epoch in common, since another gateway may have led it on. */
  read(): void {
    if (performance.now() - this.#readAt >= READ_INTERVAL_MS) {
      this.#readAt = performance.now();
      this.#merge().catch(ignore);
    }
  }

  async #merge(): Promise<void> {
    const stored = Number(fromUtf8((await this.#store.peek(this.#key)) ?? NO_BYTES));
    this.startSeconds = Math.max(this.startSeconds, stored || 0);
  }

  async #write(): Promise<void> {
    await this.#merge();
    await this.#store.put(this.#key, toUtf8(String(this.startSeconds), "An epoch's start"), Infinity);
  }
}
