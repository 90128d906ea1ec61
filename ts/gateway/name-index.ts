import type { Peer } from "../keys/peer.js";
import { nameKeyOf } from "../keys/revocation.js";

/** What is open for each name, so that a revocation costs the same however many others are connected. */
export class NameIndex<T> {
  /** Nearly every name has one, and a Set would take four times the memory of an array. */
  readonly #byName = new Map<string, readonly T[]>();

  add(peer: Peer, item: T): void {
    if (peer.kind === "identity") {
      const key = nameKeyOf(peer);
      this.#byName.set(key, this.#byName.get(key)?.concat([item]) ?? [item]);
    }
  }

  delete(peer: Peer, item: T): void {
    const key = peer.kind === "identity" ? nameKeyOf(peer) : "";
    const others = this.#byName.get(key)?.filter((each) => each !== item) ?? [];
    others.length > 0 ? this.#byName.set(key, others) : this.#byName.delete(key);
  }

  of(identity: { domain: string; name: string }): T[] {
    return [...(this.#byName.get(nameKeyOf(identity)) ?? [])];
  }
}
