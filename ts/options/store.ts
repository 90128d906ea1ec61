import { invalidArgument } from "../errors.js";

/**
 * Where tickets and replay records are kept. Each method is atomic, also between all the tabs or processes
 * that share the store. An entry is gone `ttlMs` after it was written, which may be Infinity.
 */
export interface Store {
  /**
   * If true, gateways keep their rotating keys in the store and so accept each other's tickets. Set it only if the
   * store never loses some entries without losing all, and never brings one back.
   */
  readonly shared?: boolean | undefined;
  /** Writes or replaces. A full store may forget such an entry early, unless it never expires. */
  put(key: string, value: Uint8Array, ttlMs: number): Promise<void>;
  peek(key: string): Promise<Uint8Array | undefined>;
  /** Removes the entry, and gives it to one caller only. */
  take(key: string): Promise<Uint8Array | undefined>;
  /** Writes if the key is absent, and says whether it did. Never forgets early: a full store throws. */
  add(key: string, value: Uint8Array, ttlMs: number): Promise<boolean>;
}

export function checkStore(store: Store | undefined, option = "store"): void {
  const methods = ["put", "peek", "take", "add"] as const;
  if (store !== undefined && methods.some((name) => typeof store?.[name] !== "function")) {
    throw invalidArgument(`${option} must have put, peek, take and add, as MemoryStore and FileStore do.`);
  }
}
