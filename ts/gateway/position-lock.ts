import { Timer } from "../util/timer.js";
import { HEARTBEAT_MS, type Position, type Positions, type StoredPosition } from "./positions.js";

export interface LockOwner {
  readonly position: Position;
  /** "idle" when no message can be delivered before the next one comes, and "stuck" when others should not wait. */
  readonly delivery: "idle" | "busy" | "stuck";
  /** Another gateway has the session now. */
  onMoved(): void;
}

/** One session's lock in the store, as positions.ts describes it. Its operations run one at a time. */
export class PositionLock {
  readonly #positions: Positions;
  readonly #key: string;
  readonly #identity: string;
  readonly #owner: LockOwner;
  readonly #timer = new Timer("background");
  /** "free" while its entry lies in the store, and "none" if the session is not this gateway's. */
  #state: "none" | "held" | "free" = "none";
  #last: Promise<unknown> = Promise.resolve();

  constructor(positions: Positions, key: string, identity: string, owner: LockOwner) {
    this.#positions = positions;
    this.#key = key;
    this.#identity = identity;
    this.#owner = owner;
  }

  get isHeld(): boolean {
    return this.#state === "held";
  }

  /** For a new connection. The caller then calls `hold`, or `putBack` with what this returns. */
  claim(isWanted: (other: Position) => boolean): Promise<StoredPosition | undefined> {
    return this.#inTurn(() => this.#positions.claim(this.#key, isWanted));
  }

  putBack(position: StoredPosition | undefined): void {
    if (position?.isExact) {
      this.#inTurn(() => this.#positions.release(this.#key, this.#identity, position));
    }
  }

  hold(): void {
    this.#take();
    this.#inTurn(() => this.#positions.heartbeat(this.#key, this.#identity, this.#owner.position));
  }

  /** Before a message is delivered. A store that has failed does not stop that. */
  reclaim(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#state !== "held") {
        (await this.#isMine()) ? this.#take() : this.#lose();
      }
    });
  }

  /** For the end of a connection, once its handler has finished. */
  release(): Promise<void> {
    return this.#inTurn(async () => {
      this.#timer.clear();
      if (this.#state === "held" || (await this.#isMine())) {
        await this.#positions.release(this.#key, this.#identity, this.#owner.position);
      }
      this.#state = "none";
    });
  }

  async #isMine(): Promise<boolean> {
    const { attempt } = this.#owner.position;
    return (
      this.#state === "free" &&
      (await this.#positions.reclaim(this.#key, this.#identity, attempt)) !== "moved"
    );
  }

  #take(): void {
    this.#state = "held";
    if (this.#positions.isShared) {
      this.#timer.set(HEARTBEAT_MS, () => this.#inTurn(() => this.#tick()));
    }
  }

  #lose(): void {
    this.#state = "none";
    this.#owner.onMoved();
  }

  async #tick(): Promise<void> {
    const { position, delivery } = this.#owner;
    if (this.#state !== "held") {
      return;
    }
    if (delivery === "idle") {
      // From here on, a message that comes waits for `reclaim`.
      this.#state = "free";
      if (await this.#positions.release(this.#key, this.#identity, position)) {
        return;
      }
    } else if (await this.#positions.hasMoved(this.#key, position.attempt)) {
      this.#lose();
      return;
    } else if (delivery === "busy") {
      await this.#positions.heartbeat(this.#key, this.#identity, position);
    }
    this.#take();
  }

  #inTurn<T>(action: () => Promise<T>): Promise<T> {
    const result = this.#last.then(action);
    this.#last = result;
    return result;
  }
}
