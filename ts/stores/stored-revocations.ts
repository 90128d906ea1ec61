// Revocations as numbered entries of a store, so that they outlast the process that made them. An entry is added
// once and never changed, so any number of processes can append without a lock.
import { describe, ItlsError } from "../errors.js";
import { checkRevocation, type Revocation, RevocationSet } from "../keys/revocation.js";
import {
  pageOf,
  type RevocationPage,
  type RevocationSource,
  revocationsOf,
} from "../keys/revocation-source.js";
import type { Store } from "../options/store.js";
import { fromUtf8, toUtf8 } from "../util/bytes.js";

const ENTRIES_PER_READ = 200;

const keyOf = (index: number): string => `revocations/${index}`;

function parseEntry(bytes: Uint8Array, index: number): Revocation[] {
  try {
    return JSON.parse(fromUtf8(bytes) ?? "").map(checkRevocation);
  } catch (cause) {
    const message = `The store's entry ${keyOf(index)} is damaged, or of a later release: ${describe(cause)}`;
    throw new ItlsError("store-failed", message, { cause });
  }
}

export class StoredRevocations implements RevocationSource {
  readonly #store: Store;
  /** What the entries before `#next` hold. */
  readonly #known = new RevocationSet();
  #next = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  async addRevocations(revocations: readonly Revocation[]): Promise<void> {
    const wanted = revocations.flatMap(revocationsOf);
    // If the store has been emptied, a reader would stop at the gap, so all that is known is written again.
    if (this.#next > 0 && (await this.#store.peek(keyOf(this.#next - 1))) === undefined) {
      this.#next = 0;
      return this.#append([...this.#known.all(), ...wanted]);
    }
    while (await this.#readOn()) {}
    const isKnown = (each: Revocation): boolean =>
      this.#known.of(each).some((known) => JSON.stringify(known) === JSON.stringify(each));
    return this.#append(wanted.filter((each) => !isKnown(each)));
  }

  async readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    const hasMore = await this.#readOn();
    const page = pageOf(this.#known, cursor);
    return { ...page, more: hasMore || page.more };
  }

  async #append(revocations: readonly Revocation[]): Promise<void> {
    const entry = toUtf8(JSON.stringify(revocations), "A revocation");
    for (let index = this.#next; revocations.length > 0; index++) {
      if (await this.#store.add(keyOf(index), entry, Infinity)) {
        return;
      }
    }
  }

  /** Reads some of the entries that are new. Resolves to false once it has reached the end. */
  async #readOn(): Promise<boolean> {
    for (let count = 0; count < ENTRIES_PER_READ; count++) {
      const index = this.#next;
      const entry = await this.#store.peek(keyOf(index));
      if (entry === undefined) {
        return false;
      }
      this.#known.addAll(parseEntry(entry, index));
      this.#next = this.#next === index ? index + 1 : this.#next;
    }
    return true;
  }
}
