// The entry point itls/redis.

import { asItlsError, ItlsError, invalidArgument } from "../errors.js";
import {
  checkRevocation,
  hasLapsed,
  type Revocation,
  RevocationSet,
  revocationsOf,
} from "../keys/revocation.js";
import type { RevocationPage, RevocationSource } from "../keys/revocation-feed.js";
import type { Store } from "../options/store.js";
import { handled, ignore } from "../util/async.js";
import { fromBase64Url, toBase64Url } from "../util/bytes.js";
import { checkOptions } from "../util/options.js";
import { DAY_MS } from "../util/time.js";
import { RedisSession } from "./redis-session.js";

export interface RedisStoreOptions {
  /** Starts every key. Default "itls:". Gateways share state when they share a prefix. */
  prefix?: string | undefined;
  /** More options for `createClient` of the redis package, such as `password` or `socket: { ca }`. */
  client?: object | undefined;
}

const VERSION = 1;
const RETRY_MS = 250;
const BATCH_SIZE = 500;

// Revocations are a sorted set, scored in the order that they came. KEYS: that set, its counter, its generation.
const ADD_REVOCATIONS = `
for _, entry in ipairs(ARGV) do
  if not redis.call("ZSCORE", KEYS[1], entry) then redis.call("ZADD", KEYS[1], redis.call("INCR", KEYS[2]), entry) end
end`;
const READ_REVOCATIONS = `
if redis.call("EXISTS", KEYS[3]) == 0 then redis.call("SET", KEYS[3], ARGV[1]) end
local generation = redis.call("GET", KEYS[3]) .. ARGV[2]
local after = generation == ARGV[3] and ARGV[4] or "0"
return { generation, redis.call("GET", KEYS[2]) or "0", redis.call("ZRANGEBYSCORE", KEYS[1], "(" .. after, "+inf") }`;

function entryOf(revocation: Revocation): string {
  return JSON.stringify({ ...revocation, lastGeneration: revocation.lastGeneration || undefined });
}

function expiry(ttlMs: number): string[] {
  return ttlMs === Infinity ? [] : ["PX", String(Math.max(1, Math.ceil(ttlMs)))];
}

/**
 * The state of a cluster of gateways, in Redis 6.2 or later or Valkey. It connects at its first use and again after
 * any loss, fails at once while it cannot, and does not keep the process running.
 *
 * Entries count only for the server process that they were written to. Revocations outlast it: each RedisStore
 * writes back those that it knows and the server has lost.
 */
export class RedisStore implements Store, RevocationSource {
  readonly shared = true;
  readonly #clientOptions: object;
  readonly #where: string;
  readonly #prefix: string;
  readonly #known = new RevocationSet();
  #hasUnsent = false;
  #session: RedisSession | undefined;
  #opening: Promise<RedisSession> | undefined;
  #failure: { error: unknown; at: number } | undefined;
  #isClosed = false;

  constructor(url: string | URL, options: RedisStoreOptions = {}) {
    checkOptions(options, ["prefix", "client"], "RedisStore");
    const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
    // The URL may hold a password, so it is never repeated.
    if (parsed === undefined || !/^rediss?:$/.test(parsed.protocol) || parsed.host === "") {
      throw invalidArgument("A store's URL looks like redis://host:6379 or rediss://host:6379.");
    }
    if (typeof (options.prefix ?? "") !== "string") {
      throw invalidArgument("prefix must be a string.");
    }
    this.#clientOptions = { ...options.client, url: parsed.href };
    this.#where = parsed.host;
    this.#prefix = `${options.prefix ?? "itls:"}${VERSION}:`;
  }

  async put(key: string, value: Uint8Array, ttlMs: number): Promise<void> {
    await this.#onEntry("SET", key, toBase64Url(value), ...expiry(ttlMs));
  }

  async peek(key: string): Promise<Uint8Array | undefined> {
    return fromBase64Url(await this.#onEntry("GET", key));
  }

  async take(key: string): Promise<Uint8Array | undefined> {
    return fromBase64Url(await this.#onEntry("GETDEL", key));
  }

  async add(key: string, value: Uint8Array, ttlMs: number): Promise<boolean> {
    return (await this.#onEntry("SET", key, toBase64Url(value), "NX", ...expiry(ttlMs))) === "OK";
  }

  /** If it fails, they are written at the next read that succeeds. */
  async addRevocations(revocations: readonly Revocation[]): Promise<void> {
    const checked = revocations.flatMap(revocationsOf);
    for (const revocation of checked) {
      this.#known.add(revocation);
    }
    await this.#use((session) => this.#write(session, checked)).catch((error) => {
      this.#hasUnsent = true;
      throw error;
    });
  }

  readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    return this.#use(async (session) => {
      const [lastGeneration = "", lastCount = "0"] = (this.#hasUnsent ? undefined : cursor)?.split(" ") ?? [];
      // The day is part of it, so that the whole set is read, and swept, once a day.
      const suffix = `/${session.runId}/${Math.floor(Date.now() / DAY_MS)}`;
      const args = [crypto.randomUUID(), suffix, lastGeneration, lastCount];
      const reply = await session.send("EVAL", READ_REVOCATIONS, ...this.#revocationKeys(), ...args);
      const [generation, count, entries] = reply as [string, string, string[]];
      const revocations = entries.map((entry) => checkRevocation(JSON.parse(entry)));
      for (const revocation of revocations) {
        this.#known.add(revocation);
      }
      const restored = generation === lastGeneration ? [] : await this.#reconcile(session, revocations);
      return { revocations: [...revocations, ...restored], cursor: `${generation} ${count}` };
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#opening?.catch(ignore);
    this.#session?.close();
  }

  /** Resolves to those that the server had lost. */
  async #reconcile(session: RedisSession, stored: readonly Revocation[]): Promise<Revocation[]> {
    const now = Date.now();
    const entries = new Set(stored.map((revocation) => JSON.stringify(revocation)));
    const lost = this.#known.all().filter((revocation) => !entries.has(JSON.stringify(revocation)));
    this.#hasUnsent = false;
    this.#known.forgetLapsed(now);
    await this.#write(session, lost).catch((error) => {
      this.#hasUnsent = true;
      throw error;
    });
    for (const lapsed of stored.filter((revocation) => hasLapsed(revocation, now))) {
      await session.send("ZREM", `${this.#prefix}revocations`, entryOf(lapsed));
    }
    return lost;
  }

  async #write(session: RedisSession, revocations: readonly Revocation[]): Promise<void> {
    const entries = revocations.filter((each) => !hasLapsed(each, Date.now())).map(entryOf);
    for (let at = 0; at < entries.length; at += BATCH_SIZE) {
      await session.send(
        "EVAL",
        ADD_REVOCATIONS,
        ...this.#revocationKeys(),
        ...entries.slice(at, at + BATCH_SIZE),
      );
    }
  }

  #revocationKeys(): string[] {
    return ["3", ...["", ":count", ":generation"].map((part) => `${this.#prefix}revocations${part}`)];
  }

  #onEntry(command: string, key: string, ...args: string[]): Promise<unknown> {
    return this.#use((session) => session.send(command, `${this.#prefix}${session.runId}:${key}`, ...args));
  }

  async #use<T>(action: (session: RedisSession) => Promise<T>): Promise<T> {
    try {
      return await action(this.#session?.isOpen ? this.#session : await this.#reopen());
    } catch (cause) {
      throw asItlsError(cause, "store-failed", `Redis at ${this.#where} failed`);
    }
  }

  // Once an attempt has failed, callers no longer wait for the next: a handshake is held up for each.
  #reopen(): Promise<RedisSession> {
    if (this.#isClosed) {
      throw new ItlsError("store-failed", "The RedisStore is closed.");
    }
    const failure = this.#failure;
    if (failure === undefined || performance.now() - failure.at >= RETRY_MS) {
      this.#opening ??= handled(this.#open());
    }
    return failure === undefined ? (this.#opening as Promise<RedisSession>) : Promise.reject(failure.error);
  }

  async #open(): Promise<RedisSession> {
    try {
      this.#session = await RedisSession.open(this.#clientOptions);
      this.#failure = undefined;
      return this.#session;
    } catch (error) {
      this.#failure = { error, at: performance.now() };
      throw error;
    } finally {
      this.#opening = undefined;
    }
  }
}
