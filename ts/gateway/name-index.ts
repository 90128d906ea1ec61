import type { Peer } from "../keys/peer.js";
import { nameKeyOf } from "../keys/revocation.js";

/** What is open for each name, so that a revocation costs the same however many others are connected. */
export class NameIndex<T> {
  readonly #byName = new Map<string, Set<T>>();

  add(peer: Peer, item: T): void {
    if (peer.kind === "identity") {
      const key = nameKeyOf(peer);
      this.#byName.set(key, (this.#byName.get(key) ?? new Set<T>()).add(item));
    }
  }

  delete(peer: Peer, item: T): void {
    const key = peer.kind === "identity" ? nameKeyOf(peer) : "";
    const items = this.#byName.get(key);
    if (items?.delete(item) && items.size === 0) {
      this.#byName.delete(key);
    }
  }

  of(identity: { domain: string; name: string }): T[] {
    return [...(this.#byName.get(nameKeyOf(identity)) ?? [])];
  }
}
