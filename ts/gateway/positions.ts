// Where each session stands, in the gateway's store. docs/formats.md has the entries.
//
// A session's `idle` entry is exact, and is also its lock: a gateway takes the entry out of the store before it
// delivers a message, and puts it back when its handler has caught up. Meanwhile it rewrites the `busy` entry, which
// tells a gateway that the client has moved to whether to wait, or whether the first has died.
import type { Store } from "../options/store.js";
import { equalBytes } from "../util/bytes.js";
import { DAY_MS } from "../util/time.js";
import { sleep } from "../util/timer.js";
import { encodeVarints, VarintReader } from "../util/varint.js";
import { TicketQuota } from "./quotas.js";
import type { StoreGuard } from "./store-guard.js";

export interface Position {
  /** The client's `open` that this follows from. */
  readonly attempt: number;
  /** The application is done with the client's messages up to this one. */
  readonly handled: number;
  /** Those after it, up to this one, may have been delivered. */
  readonly inDoubt: number;
  /** Whether the gateway may hold messages for the client. */
  readonly owes: boolean;
}

export interface StoredPosition extends Position {
  /** False if a gateway was still delivering when it wrote this. */
  readonly isExact: boolean;
}

export const HEARTBEAT_MS = 500;
const SILENCE_MS = 4 * HEARTBEAT_MS;
const POLL_MS = 50;
const VERSION = 1;
const MAX_ENTRIES_PER_IDENTITY = 1024;

function encode({ attempt, handled, inDoubt, owes }: Position, beat = 0): Uint8Array {
  return Uint8Array.from(encodeVarints([VERSION, attempt, handled, inDoubt, Number(owes), beat]));
}

function decode(bytes: Uint8Array | undefined, isExact: boolean): StoredPosition | undefined {
  if (bytes?.[0] !== VERSION) {
    return undefined;
  }
  const fields = new VarintReader(bytes, 1);
  return {
    attempt: fields.next(),
    handled: fields.next(),
    inDoubt: fields.next(),
    owes: fields.next() !== 0,
    isExact,
  };
}

/** A session is named by its identity and its id. No method rejects: a store that fails leaves messages in doubt. */
export class Positions {
  /** Whether another gateway might use the store too. */
  readonly isShared: boolean;
  readonly #store: Store;
  readonly #guard: StoreGuard;
  readonly #quota = new TicketQuota({ maxTicketsPerIdentity: MAX_ENTRIES_PER_IDENTITY });
  #beat = 0;

  constructor(store: Store, guard: StoreGuard, isShared: boolean) {
    this.#store = store;
    this.#guard = guard;
    this.isShared = isShared;
  }

  /** Takes the lock. While another gateway holds it and is alive, this waits for as long as `isWanted` says so. */
  async claim(session: string, isWanted: (other: Position) => boolean): Promise<StoredPosition | undefined> {
    let seen: Uint8Array | undefined;
    for (let changedAt = performance.now(); ; await sleep(POLL_MS)) {
      const found = await this.#guard(async () => {
        const idle = decode(await this.#store.take(`idle/${session}`), true);
        const bytes = idle || !this.isShared ? undefined : await this.#store.peek(`busy/${session}`);
        return { bytes, position: idle ?? decode(bytes, false) };
      });
      if (found?.position === undefined || found.position.isExact || !isWanted(found.position)) {
        return found?.position ?? decode(seen, false);
      }
      if (!equalBytes(found.bytes, seen)) {
        [seen, changedAt] = [found.bytes, performance.now()];
      } else if (performance.now() - changedAt >= SILENCE_MS) {
        return found.position;
      }
    }
  }

  /** Takes the lock again, for a session that was idle here. Undefined if the store has failed. */
  reclaim(session: string, identity: string, attempt: number): Promise<"held" | "moved" | undefined> {
    return this.#guard(async () => {
      const idle = decode(await this.#store.take(`idle/${session}`), true);
      if (idle !== undefined && idle.attempt > attempt) {
        await this.#put(`idle/${session}`, identity, encode(idle));
      }
      return idle?.attempt === attempt ? "held" : "moved";
    });
  }

  /** Says whether a later connection of the session has been served elsewhere. */
  async hasMoved(session: string, attempt: number): Promise<boolean> {
    const busy = await this.#guard(async () => decode(await this.#store.peek(`busy/${session}`), false));
    return busy !== undefined && busy.attempt > attempt;
  }

  async heartbeat(session: string, identity: string, position: Position): Promise<void> {
    if (this.isShared) {
      await this.#guard(() => this.#put(`busy/${session}`, identity, encode(position, ++this.#beat)));
    }
  }

  /** Gives the lock up, and says whether that worked. */
  async release(session: string, identity: string, position: Position): Promise<boolean> {
    return (await this.#guard(() => this.#put(`idle/${session}`, identity, encode(position)))) === true;
  }

  async #put(key: string, identity: string, value: Uint8Array): Promise<true> {
    const displaced = this.#quota.add(key, identity, DAY_MS);
    await Promise.all([displaced && this.#store.take(displaced), this.#store.put(key, value, DAY_MS)]);
    return true;
  }
}
