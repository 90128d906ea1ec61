import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { asItlsError, type ErrorCode, ItlsError } from "../../errors.js";
import type { Authority } from "../../keys/authority.js";
import type { Holder } from "../../keys/name.js";
import { type Deferred, deferred } from "../../util/async.js";
import { type Found, type Issuer, localIssuer, type Terms } from "./issuer.js";

export interface Request {
  readonly id: number;
  readonly method: keyof Issuer;
  readonly argument: Holder | string;
}

export interface Reply {
  readonly id: number;
  readonly value?: unknown;
  readonly error?: { code: ErrorCode; message: string };
}

/** A thread works on one name while another's file is being synced. */
const LANES_PER_THREAD = 2;

class ThreadIssuer implements Issuer {
  readonly worker: Worker;
  readonly #waiting = new Map<number, Deferred<unknown>>();
  #lastId = 0;
  #failure: ItlsError | undefined;

  constructor(authority: Authority, terms: Terms) {
    // By the package's own name, since the bundler may put this code in any chunk.
    const entry = join(
      createRequire(import.meta.url).resolve("itls/package.json"),
      "../dist/issue-worker.js",
    );
    this.worker = new Worker(entry, { workerData: { authority: authority.export(), terms } });
    this.worker.on("message", ({ id, value, error }: Reply) => {
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      error ? waiting?.reject(new ItlsError(error.code, error.message)) : waiting?.resolve(value);
    });
    this.worker.on("error", (cause) => {
      this.#failure = asItlsError(cause, "internal", "A thread failed");
      for (const waiting of this.#waiting.values()) {
        waiting.reject(this.#failure);
      }
    });
  }

  issue(holder: Holder): Promise<string> {
    return this.#ask("issue", holder) as Promise<string>;
  }

  examine(path: string): Promise<Found | undefined> {
    return this.#ask("examine", path) as Promise<Found | undefined>;
  }

  async #ask(method: keyof Issuer, argument: Request["argument"]): Promise<unknown> {
    if (this.#failure !== undefined) {
      throw this.#failure;
    }
    const waiting = deferred<unknown>();
    this.#waiting.set(++this.#lastId, waiting);
    this.worker.postMessage({ id: this.#lastId, method, argument } satisfies Request);
    return waiting.promise;
  }
}

/** Spreads work over threads. With a count of one, it is this thread. */
export class Pool {
  readonly size: number;
  readonly #threads: ThreadIssuer[];
  readonly #lanes: Issuer[];

  constructor(authority: Authority, terms: Terms, size: number) {
    this.size = size;
    this.#threads = Array.from({ length: size > 1 ? size : 0 }, () => new ThreadIssuer(authority, terms));
    const issuers = size > 1 ? this.#threads : [localIssuer(authority, terms)];
    this.#lanes = Array.from({ length: LANES_PER_THREAD }, () => issuers).flat();
  }

  /** After a failure or a stop, it starts nothing more, and waits for what has started. */
  async each<T>(
    items: readonly T[],
    work: (item: T, issuer: Issuer) => Promise<void>,
    stopping?: AbortSignal,
  ): Promise<void> {
    const failures: unknown[] = [];
    let next = 0;
    const drive = async (issuer: Issuer): Promise<void> => {
      while (next < items.length && failures.length === 0 && !stopping?.aborted) {
        await work(items[next++] as T, issuer).catch((error) => failures.push(error));
      }
    };
    await Promise.all(this.#lanes.map(drive));
    if (failures.length > 0) {
      throw failures[0];
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map(({ worker }) => worker.terminate()));
  }
}
