// The entry point itls/redis.

import { asItlsError, ItlsError, invalidArgument } from "../errors.js";
import type { Revocation } from "../keys/revocation.js";
import { type RevocationPage, type RevocationSource, revocationsOf } from "../keys/revocation-source.js";
import type { Store } from "../options/store.js";
import { handled, ignore } from "../util/async.js";
import { fromBase64Url, toBase64Url } from "../util/bytes.js";
import { checkOptions } from "../util/options.js";
import { RedisRevocations } from "./redis-revocations.js";
import { RedisSession } from "./redis-session.js";

export interface RedisStoreOptions {
  /** Starts every key. Default "itls:". Gateways share state when they share a prefix. */
  prefix?: string | undefined;
  /**
   * More options for `createClient` of the redis package, such as `password` or `socket: { ca }`. The store turns
   * off that client's reconnection, offline queue and `maintNotifications`, which would carry commands to another
   * server.
   */
  client?: object | undefined;
}

const VERSION = 1;
const RETRY_MS = 250;

function expiry(ttlMs: number): string[] {
  return ttlMs === Infinity ? [] : ["PX", String(Math.max(1, Math.ceil(ttlMs)))];
}

/**
 * The state of a cluster of gateways, in Redis 6.2 or later or Valkey. It connects at its first use and again after
 * any loss, fails at once while it cannot, and does not keep the process running.
 *
 * Entries count only for the server process that they were written to, while it stays the primary. Revocations
 * outlast it: each RedisStore writes back those that it knows and the server has lost.
 */
export class RedisStore implements Store, RevocationSource {
  readonly shared = true;
  readonly #clientOptions: object;
  readonly #where: string;
  readonly #prefix: string;
  readonly #revocations: RedisRevocations;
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
    this.#revocations = new RedisRevocations(this.#prefix);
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
    const known = this.#revocations.remember(revocations.flatMap(revocationsOf));
    await this.#use((session) => this.#revocations.write(session, known));
  }

  readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    return this.#use((session) => this.#revocations.read(session, cursor));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#opening?.catch(ignore);
    this.#session?.close();
  }

  #onEntry(command: string, key: string, ...args: string[]): Promise<unknown> {
    return this.#use((session) => session.send(command, `${this.#prefix}${session.termId}:${key}`, ...args));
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
      this.#session = await RedisSession.open(this.#clientOptions, this.#prefix);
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
