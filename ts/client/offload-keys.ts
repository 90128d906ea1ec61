import { SEALING_KEY_SIZE } from "../engine/abi.js";
import { newSealingKey } from "../engine/engine.js";
import type { Store } from "../options/store.js";
import { concat, NO_BYTES } from "../util/bytes.js";

const PERIOD_MS = 86_400_000;

function periodOf(key: Uint8Array): number {
  return new DataView(key.buffer, key.byteOffset).getUint32(0);
}

/**
 * The keys that seal what a client offloads, which are all it then keeps, for any number of gateways. There is
 * one for each day, whose number is its id. No state outlives a day, so today's and yesterday's are enough.
 */
export async function offloadKeys(store: Store, storeKey: string, nowMs: number): Promise<Uint8Array> {
  const today = Math.floor(nowMs / PERIOD_MS);
  const stored = (await store.peek(storeKey)) ?? NO_BYTES;
  const newest = stored.length >= SEALING_KEY_SIZE ? stored.subarray(0, SEALING_KEY_SIZE) : undefined;
  if (newest !== undefined && periodOf(newest) === today && stored.length % SEALING_KEY_SIZE === 0) {
    return stored;
  }
  const fresh = newSealingKey();
  new DataView(fresh.buffer).setUint32(0, today);
  const keys = concat([fresh, newest !== undefined && periodOf(newest) === today - 1 ? newest : NO_BYTES]);
  await store.put(storeKey, keys, (today + 2) * PERIOD_MS - nowMs);
  return keys;
}
