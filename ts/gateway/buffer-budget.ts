// How many bytes one identity, and all of them together, may make a gateway hold.
import { type ItlsError, retryable } from "../errors.js";
import { integerOption } from "../util/options.js";

export interface BufferBudgetOptions {
  /** The most bytes buffered for all peers. Default 1 GiB, or twice the limit for one if that is more. */
  maxBufferedBytes?: number | undefined;
  /**
   * The most bytes buffered for one peer, in both directions. Default 128 MiB, or `maxQueuedBytes` plus four of the
   * largest messages if that is more.
   */
  maxBufferedBytesPerIdentity?: number | undefined;
}

export const BUFFER_BUDGET_OPTIONS = ["maxBufferedBytes", "maxBufferedBytesPerIdentity"] as const;

/** A connection, or a session that waits for its client. */
export interface BufferHolder {
  /** Lets go of all that it holds. */
  evict(error: ItlsError): void;
}

interface Account {
  bytes: number;
  readonly holders: Map<BufferHolder, number>;
}

// Less than this is not counted, so an ordinary message costs no bookkeeping. The limits on connections bound it.
const UNIT = 16 * 1024;

function largest<T>(items: Iterable<T>, sizeOf: (item: T) => number): T {
  return [...items].reduce((most, item) => (sizeOf(item) > sizeOf(most) ? item : most));
}

/** Past a limit, the largest holder of the identity that holds the most gives way, so the others are still served. */
export class BufferBudget {
  readonly #maxPerIdentity: number;
  readonly #max: number;
  readonly #accounts = new Map<string, Account>();
  #bytes = 0;

  constructor(options: BufferBudgetOptions, maxQueuedBytes: number, maxMessageSize: number) {
    const [total, perIdentity] = BUFFER_BUDGET_OPTIONS.map((name) =>
      integerOption(options[name], name, 2 ** 16, 2 ** 50),
    );
    this.#maxPerIdentity = perIdentity ?? Math.max(128 * 2 ** 20, maxQueuedBytes + 4 * maxMessageSize);
    this.#max = total ?? Math.max(2 ** 30, 2 * this.#maxPerIdentity);
  }

  /** Notes what a holder holds now. It may evict that holder or another. */
  update(identity: string, holder: BufferHolder, size: number): void {
    const bytes = size - (size % UNIT);
    if ((bytes > 0 || this.#bytes > 0) && this.#record(identity, holder, bytes) > 0) {
      while ((this.#accounts.get(identity)?.bytes ?? 0) > this.#maxPerIdentity) {
        this.#evictFrom(
          identity,
          `This identity's connections hold over ${this.#maxPerIdentity} bytes: see maxBufferedBytesPerIdentity.`,
        );
      }
      while (this.#bytes > this.#max) {
        const [greediest] = largest(this.#accounts, ([, account]) => account.bytes);
        this.#evictFrom(
          greediest,
          `The gateway's connections hold over ${this.#max} bytes: see maxBufferedBytes.`,
        );
      }
    }
  }

  /** Returns by how much the holder has grown. */
  #record(identity: string, holder: BufferHolder, bytes: number): number {
    const known = this.#accounts.get(identity);
    const growth = bytes - (known?.holders.get(holder) ?? 0);
    if (growth !== 0) {
      const account = known ?? { bytes: 0, holders: new Map() };
      account.bytes += growth;
      this.#bytes += growth;
      bytes === 0 ? account.holders.delete(holder) : account.holders.set(holder, bytes);
      account.bytes === 0 ? this.#accounts.delete(identity) : this.#accounts.set(identity, account);
    }
    return growth;
  }

  #evictFrom(identity: string, message: string): void {
    const [holder] = largest((this.#accounts.get(identity) as Account).holders, ([, bytes]) => bytes);
    this.#record(identity, holder, 0);
    holder.evict(retryable("overloaded", message));
  }
}
