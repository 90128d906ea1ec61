import { CorePair, type HeaderPacket, type WithSeries } from "../engine/onepass.js";
import { retryable } from "../errors.js";
import type { KeySet } from "../keys/credential.js";

/** A packet that has proved authentic. */
export interface Proof extends WithSeries {
  /** Call if it is refused after all, as a replay is. */
  wasted(): void;
}

/**
 * The pairwise secrets of the latest senders, and a limit on the pairings that others can cause. Anyone can
 * write a new name or X into a header, and only a pairing shows that it is false.
 */
export class Senders {
  readonly #maxSenders: number;
  readonly #failuresPerSecond: number;
  /** The least recently used comes first. */
  readonly #pairs = new Map<string, { keys: KeySet; pair: CorePair }>();
  #allowance: number;
  #refilledAt = performance.now();

  constructor(maxSenders: number, failuresPerSecond: number) {
    this.#maxSenders = maxSenders;
    this.#failuresPerSecond = failuresPerSecond;
    this.#allowance = failuresPerSecond;
  }

  open(keys: KeySet, name: string, packet: HeaderPacket): Proof {
    const id = `${packet.authorityId} ${packet.epoch} ${name}`;
    const known = this.#pairs.get(id);
    let pair = known?.keys === keys ? known.pair : undefined;
    const isCostly = pair === undefined || packet.flags.ephemeral;
    const wasted = (): void => {
      // With a floor, or a store that fails under a backlog would stop new senders for minutes after it.
      this.#allowance = Math.max(this.#allowance - Number(isCostly), -this.#failuresPerSecond);
    };
    if (isCostly) {
      this.#checkAllowance();
    }
    try {
      pair ??= new CorePair(keys.core, "server", packet.epoch, packet.name);
      const opened = pair.open(packet);
      this.#keep(id, keys, pair);
      return { ...opened, wasted };
    } catch (error) {
      wasted();
      if (pair !== known?.pair) {
        pair?.release();
      }
      throw error;
    }
  }

  clear(): void {
    for (const id of this.#pairs.keys()) {
      this.#forget(id);
    }
  }

  #checkAllowance(): void {
    const now = performance.now();
    const earned = ((now - this.#refilledAt) / 1000) * this.#failuresPerSecond;
    this.#allowance = Math.min(this.#failuresPerSecond, this.#allowance + earned);
    this.#refilledAt = now;
    if (this.#allowance < 1) {
      throw retryable(
        "overloaded",
        "Too many packets have cost a pairing and been refused: see maxFailuresPerSecond. Try this one later.",
      );
    }
  }

  #keep(id: string, keys: KeySet, pair: CorePair): void {
    if (this.#pairs.get(id)?.pair === pair) {
      this.#pairs.delete(id);
    } else {
      this.#forget(id);
    }
    if (this.#pairs.size >= this.#maxSenders) {
      this.#forget(this.#pairs.keys().next().value as string);
    }
    this.#pairs.set(id, { keys, pair });
  }

  #forget(id: string): void {
    this.#pairs.get(id)?.pair.release();
    this.#pairs.delete(id);
  }
}
