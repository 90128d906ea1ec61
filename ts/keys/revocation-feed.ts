import { asItlsError, describe, invalidArgument, retryable } from "../errors.js";
import { listOf } from "../util/options.js";
import { Timer, within } from "../util/timer.js";
import type { ItlsCredential } from "./credential.js";
import {
  checkRevocation,
  type KeyIdentity,
  type Revocation,
  RevocationSet,
  revocationsOf,
} from "./revocation.js";

export interface RevocationPage {
  readonly revocations: readonly Revocation[];
  /** To pass to the next read. */
  readonly cursor: string;
}

/** Where processes share revocations: a store, or the authority's log. */
export interface RevocationSource {
  addRevocations(revocations: readonly Revocation[]): Promise<void>;
  /** All that came after the cursor. Without one, or with one that it no longer knows, all that it has. */
  readRevocations(cursor: string | undefined): Promise<RevocationPage>;
}

export interface FeedOptions {
  readonly revocations?: RevocationSource | readonly RevocationSource[] | undefined;
  /** Is a source too, if it can be. */
  readonly store?: object | undefined;
  readonly now: () => number;
  warn(code: "revocations-stale", message: string): void;
  /** Hears of those that are new here. */
  changed?(revocations: readonly Revocation[]): void;
}

const POLL_MS = 200;
const PATIENCE_MS = 2000;
const SWEEP_INTERVAL_MS = 3_600_000;

function isSource(value: unknown): value is RevocationSource {
  const { addRevocations, readRevocations } = (value ?? {}) as Partial<RevocationSource>;
  return typeof addRevocations === "function" && typeof readRevocations === "function";
}

interface Reader {
  readonly source: RevocationSource;
  readonly timer: Timer;
  /** Undefined until a read has succeeded. */
  cursor?: string;
  isFailing?: boolean;
}

/** The last known revocations of some sources. It polls, because a missed notice would never be made up for. */
export class RevocationFeed {
  /** Resolves when each source has been read once, or has failed to be. */
  readonly ready: Promise<unknown>;
  readonly #options: FeedOptions;
  readonly #readers: Reader[];
  readonly #known = new RevocationSet();
  #sweptAt = performance.now();
  #isClosed = false;

  constructor(options: FeedOptions) {
    const given = listOf(options.revocations);
    if (!given.every(isSource)) {
      throw invalidArgument(
        "revocations takes a store or a FleetLog, with addRevocations and readRevocations. For one name, call revoke.",
      );
    }
    const sources = new Set([...given, ...[options.store].filter(isSource)]);
    this.#options = options;
    this.#readers = [...sources].map((source) => ({ source, timer: new Timer("background") }));
    this.ready = Promise.all(this.#readers.map((reader) => this.#poll(reader)));
  }

  /** Throws while a source has never been read, since anyone might then be revoked. */
  async loaded(): Promise<void> {
    await this.ready;
    if (this.#readers.some(({ cursor }) => cursor === undefined)) {
      throw retryable("store-failed", "No revocations have been loaded yet, so no name is accepted.");
    }
  }

  covers(key: KeyIdentity): boolean {
    return this.#known.covers(key);
  }

  /** Takes effect here at once, even if a source then cannot be told. */
  async revoke(what: Revocation | ItlsCredential): Promise<void> {
    const revocations = revocationsOf(what);
    this.#learn(revocations);
    try {
      await Promise.all(
        this.#readers.map(({ source }) => within(PATIENCE_MS, source.addRevocations(revocations))),
      );
    } catch (cause) {
      throw asItlsError(cause, "store-failed", "The name is revoked here, but others could not be told");
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const { timer } of this.#readers) {
      timer.clear();
    }
  }

  async #poll(reader: Reader): Promise<void> {
    try {
      const read = (async () => reader.source.readRevocations(reader.cursor))();
      // A first read may be long, and is not given up on: only the wait for it is.
      read.then((page) => this.#take(reader, page)).catch((cause) => this.#fail(reader, cause));
      await within(PATIENCE_MS, read, "background");
    } catch (cause) {
      this.#fail(reader, cause);
    }
    if (!this.#isClosed) {
      reader.timer.set(POLL_MS, () => this.#poll(reader));
    }
  }

  #take(reader: Reader, { revocations, cursor }: RevocationPage): void {
    this.#learn(revocations.map(checkRevocation));
    reader.cursor = cursor;
    reader.isFailing = false;
    if (performance.now() - this.#sweptAt >= SWEEP_INTERVAL_MS) {
      this.#sweptAt = performance.now();
      this.#known.forgetLapsed(this.#options.now());
    }
  }

  #fail(reader: Reader, cause: unknown): void {
    if (!reader.isFailing && !this.#isClosed) {
      const effect = reader.cursor === undefined ? "every name is refused" : "the last known ones apply";
      this.#options.warn("revocations-stale", `Revocations cannot be read, so ${effect}: ${describe(cause)}`);
    }
    reader.isFailing = true;
  }

  #learn(revocations: readonly Revocation[]): void {
    const news = revocations.filter((revocation) => this.#known.add(revocation));
    if (news.length > 0) {
      this.#options.changed?.(news);
    }
  }
}
