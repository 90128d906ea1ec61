import { asItlsError, describe, invalidArgument, retryable } from "../errors.js";
import { deferred, ignore } from "../util/async.js";
import { listOf } from "../util/options.js";
import { Timer, within } from "../util/timer.js";
import type { ItlsCredential } from "./credential.js";
import { type Credentials, sourceOf } from "./keyring.js";
import { checkRevocation, type KeyIdentity, type Revocation, RevocationSet } from "./revocation.js";
import { type RevocationPage, type RevocationSource, revocationsOf } from "./revocation-source.js";

export interface FeedOptions {
  readonly revocations?: RevocationSource | readonly RevocationSource[] | undefined;
  /** Is a source too, if it can be. */
  readonly store?: object | undefined;
  /** A renewer brings its service as a source. */
  readonly credential?: Credentials | undefined;
  /** The parameters of the authorities that are accepted now. */
  authorities?(): Iterable<string>;
  warn(code: "revocations-stale", message: string): void;
  /** Hears of those that are new here. */
  changed?(revocations: readonly Revocation[]): void;
}

const POLL_MS = 200;
/** A source that takes longer over one page is reported as failing, though its answer is still awaited. */
const PATIENCE_MS = 2000;
// A read that never ends must not stop all later ones. The first may be of a whole list that has no pages.
const ABANDON_FIRST_READ_MS = 60_000;
const ABANDON_READ_MS = 10_000;
// An outage may go through several causes, and a later one may be the one to act on.
const MAX_CAUSES = 5;

function isSource(value: unknown): value is RevocationSource {
  const { addRevocations, readRevocations } = (value ?? {}) as Partial<RevocationSource>;
  return typeof addRevocations === "function" && typeof readRevocations === "function";
}

/** Polls one source, one page at a time. It polls because a missed notice would never be made up for. */
class Reader {
  readonly source: RevocationSource;
  /** Whether the source has been read to its end at least once. */
  isLoaded = false;
  readonly #learn: (revocations: readonly Revocation[]) => void;
  readonly #options: FeedOptions;
  readonly #ready = deferred();
  readonly #timer = new Timer("background");
  #cursor: string | undefined;
  #abandonedReads = 0;
  /** The causes that have been warned of since the last complete read. */
  readonly #causes = new Set<string>();
  #isStopped = false;

  constructor(
    source: RevocationSource,
    learn: (revocations: readonly Revocation[]) => void,
    options: FeedOptions,
  ) {
    this.source = source;
    this.#learn = learn;
    this.#options = options;
    this.#poll();
  }

  /** Resolves when the source is loaded, or has failed. */
  get ready(): Promise<void> {
    return this.#ready.promise;
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer.clear();
    this.#ready.resolve();
  }

  async #poll(): Promise<void> {
    try {
      while ((await this.#readPage()) && !this.#isStopped) {
        // Connections get their turn between two pages.
        await new Promise((resolve) => setTimeout(resolve));
      }
    } catch (cause) {
      this.#fail(cause);
    }
    this.#ready.resolve();
    if (!this.#isStopped) {
      this.#timer.set(POLL_MS, () => this.#poll());
    }
  }

  /** Resolves to whether there is more. */
  async #readPage(): Promise<boolean> {
    const { revocations, cursor, more = false } = await this.#read();
    this.#learn(revocations.map(checkRevocation));
    this.#cursor = cursor;
    this.isLoaded ||= !more;
    if (!more) {
      this.#causes.clear();
    }
    return more;
  }

  async #read(): Promise<RevocationPage> {
    const read = (async () =>
      this.source.readRevocations(this.#cursor, { authorities: this.#options.authorities?.() ?? [] }))();
    const ended = read.then(ignore, ignore);
    within(PATIENCE_MS, ended, "background").catch((cause) => this.#fail(cause));
    // The limit doubles, so a source that is merely slow is heard in the end.
    const limitMs = (this.isLoaded ? ABANDON_READ_MS : ABANDON_FIRST_READ_MS) * 2 ** this.#abandonedReads;
    this.#abandonedReads++;
    await within(limitMs, ended, "background");
    this.#abandonedReads = 0;
    return read;
  }

  #fail(cause: unknown): void {
    const text = describe(cause);
    if (!this.#isStopped && !this.#causes.has(text) && this.#causes.size < MAX_CAUSES) {
      this.#causes.add(text);
      const effect = this.isLoaded ? "the last known ones apply" : "every name is refused";
      this.#options.warn("revocations-stale", `Revocations cannot be read, so ${effect}: ${text}`);
    }
    this.#ready.resolve();
  }
}

/** The last known revocations of some sources. It forgets none, since a clock that says one has run out may be wrong. */
export class RevocationFeed {
  readonly #options: FeedOptions;
  readonly #known = new RevocationSet();
  #readers: Reader[];
  #renewerReader: Reader | undefined;

  constructor(options: FeedOptions) {
    const given = listOf(options.revocations);
    if (!given.every(isSource)) {
      throw invalidArgument(
        "revocations takes a store or a FleetLog, with addRevocations and readRevocations. For one name, call revoke.",
      );
    }
    const sources = new Set([...given, ...[options.store].filter(isSource)]);
    this.#options = options;
    this.#readers = [...sources].map((source) => this.#readerOf(source));
    this.follow(options.credential);
  }

  /** Resolves when each source has been read once, or has failed to be. */
  get ready(): Promise<unknown> {
    return Promise.all(this.#readers.map(({ ready }) => ready));
  }

  /** If this is a renewer, its service takes the place of any earlier renewer's as a source. */
  follow(credential: Credentials | undefined): void {
    const source = sourceOf(credential)?.revocations;
    if (isSource(source) && !this.#readers.some((reader) => reader.source === source)) {
      const earlier = this.#renewerReader;
      earlier?.stop();
      this.#renewerReader = this.#readerOf(source);
      this.#readers = [...this.#readers.filter((reader) => reader !== earlier), this.#renewerReader];
    }
  }

  get isLoaded(): boolean {
    return this.#readers.every(({ isLoaded }) => isLoaded);
  }

  /** Throws while a source has never been read, since anyone might then be revoked. */
  async loaded(): Promise<void> {
    await this.ready;
    if (!this.isLoaded) {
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
    for (const reader of this.#readers) {
      reader.stop();
    }
  }

  #readerOf(source: RevocationSource): Reader {
    return new Reader(source, (revocations) => this.#learn(revocations), this.#options);
  }

  #learn(revocations: readonly Revocation[]): void {
    const added = this.#known.addAll(revocations);
    if (added.length > 0) {
      this.#options.changed?.(added);
    }
  }
}
