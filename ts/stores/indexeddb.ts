import { type DBSchema, type IDBPDatabase, type IDBPObjectStore, openDB } from "idb";
import { asItlsError, ItlsError } from "../errors.js";
import type { Store } from "../options/store.js";

interface Entry {
  value: Uint8Array;
  /** Unix milliseconds, or Infinity. */
  expiry: number;
}

interface Schema extends DBSchema {
  entries: { key: string; value: Entry; indexes: { expiry: number } };
}

type Entries = IDBPObjectStore<Schema, ["entries"], "entries", "readwrite">;

const VERSION = 1;

/** Keeps a page's tickets across reloads. All the tabs and workers of one origin may share it. */
export class IndexedDbStore implements Store {
  readonly #name: string;
  #database: Promise<IDBPDatabase<Schema>> | undefined;

  /** Nothing is opened until the first use. */
  constructor(name = "itls") {
    this.#name = name;
  }

  put(key: string, value: Uint8Array, ttlMs: number): Promise<void> {
    const copy = new Uint8Array(value);
    return this.#transact(async (entries) => {
      await entries.put({ value: copy, expiry: Date.now() + ttlMs }, key);
    });
  }

  peek(key: string): Promise<Uint8Array | undefined> {
    return this.#transact(async (entries) => (await entries.get(key))?.value);
  }

  take(key: string): Promise<Uint8Array | undefined> {
    return this.#transact(async (entries) => {
      const [entry] = await Promise.all([entries.get(key), entries.delete(key)]);
      return entry?.value;
    });
  }

  add(key: string, value: Uint8Array, ttlMs: number): Promise<boolean> {
    const copy = new Uint8Array(value);
    return this.#transact(async (entries) => {
      const isAbsent = (await entries.getKey(key)) === undefined;
      if (isAbsent) {
        await entries.put({ value: copy, expiry: Date.now() + ttlMs }, key);
      }
      return isAbsent;
    });
  }

  /** Erases everything, as at a logout. */
  clear(): Promise<void> {
    return this.#transact((entries) => entries.clear());
  }

  #open(): Promise<IDBPDatabase<Schema>> {
    if (typeof indexedDB === "undefined") {
      throw new ItlsError(
        "unsupported",
        "There is no IndexedDB here. In Node, use FileStore from itls/node.",
      );
    }
    this.#database ??= openDB<Schema>(this.#name, VERSION, {
      upgrade: (database) => void database.createObjectStore("entries").createIndex("expiry", "expiry"),
      // Another tab wants to upgrade or delete the database.
      blocking: () => this.#forget(),
      terminated: () => this.#forget(),
    });
    return this.#database;
  }

  #forget(): void {
    this.#database?.then(
      (database) => database.close(),
      () => {},
    );
    this.#database = undefined;
  }

  // Read-write transactions on one object store run one after another, in all tabs.
  async #transact<T>(action: (entries: Entries) => Promise<T>): Promise<T> {
    try {
      const { store, done } = (await this.#open()).transaction("entries", "readwrite");
      const work = async (): Promise<T> => {
        const expired = await store.index("expiry").getAllKeys(IDBKeyRange.upperBound(Date.now()));
        await Promise.all(expired.map((key) => store.delete(key)));
        return action(store);
      };
      const [result] = await Promise.all([work(), done]);
      return result;
    } catch (cause) {
      this.#forget();
      throw asItlsError(cause, "store-failed", `The IndexedDB database ${JSON.stringify(this.#name)} failed`);
    }
  }
}
