import type { Platform } from "../connection/carrier.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import { type AgreementThreads, runJob } from "../engine/agreement.js";
import { loadedEngine } from "../engine/load.js";
import { describe } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { integerOption } from "../util/options.js";
import { SlidingWindow } from "./sliding-window.js";

// A first thread starts once this many handshakes, in five seconds, have taken this share of the main thread.
const RECENT_MS = 5000;
const HANDSHAKES_BEFORE_THREADS = 32;
const SHARE_BEFORE_THREADS = 0.05;
// Or once this many are waiting, since a main thread that is swamped gets few done.
const WAITING_BEFORE_THREADS = 16;
// A thread must not run dry while the main thread is in a long turn.
const HANDSHAKES_FOR_EACH_THREAD = 4;

// The cost is a moving average. It starts from a guess, and no one slow handshake can move it far.
const FIRST_COST_MS = 5;
const LEAST_COST_MS = 0.1;
const COST_SAMPLES = 32;
const LONGEST_SAMPLE_IN_COSTS = 4;

/** Does the costly work of a gateway's handshakes, here or under load on other threads, and measures it. */
export class JobRunner {
  readonly #threads: AgreementThreads | undefined;
  readonly #ranHere = new SlidingWindow(RECENT_MS);
  #costMs = FIRST_COST_MS;

  constructor(platform: Platform, threads: number | undefined, warn: ConnectionSettings["warn"]) {
    const most = integerOption(threads, "threads", 0, 256);
    this.#threads = platform.newThreads?.(most, (cause) =>
      warn(
        "threads-failed",
        `A thread for handshakes failed: ${describe(cause)}. The gateway goes on without it. To use none, set threads: 0.`,
      ),
    );
  }

  /** Costly handshakes a second, once all its threads are at work. */
  get capacity(): number {
    return (1000 * (this.#threads?.fullSize || 1)) / this.#costMs;
  }

  /** How many handshakes it should be given at a time. */
  get width(): number {
    return HANDSHAKES_FOR_EACH_THREAD * (this.#threads?.size ?? 0) || 1;
  }

  noteWaiting(count: number): void {
    if (count >= WAITING_BEFORE_THREADS && this.#threads?.size === 0) {
      this.#threads.grow();
    }
  }

  /** Answers a `work` pause. Without threads, all is done before it returns. */
  async start(endpoint: Endpoint): Promise<void> {
    const startedAt = performance.now();
    endpoint.proceed();
    const ownMs = performance.now() - startedAt;
    const isHere = !this.#threads?.size;
    const jobsMs = await this.finish(endpoint);
    const sampleMs = Math.min(ownMs + jobsMs, LONGEST_SAMPLE_IN_COSTS * this.#costMs);
    this.#costMs = Math.max(LEAST_COST_MS, this.#costMs + (sampleMs - this.#costMs) / COST_SAMPLES);
    if (isHere && jobsMs > 0) {
      this.#ranHere.add();
      const { count } = this.#ranHere;
      if (count >= HANDSHAKES_BEFORE_THREADS && count * this.#costMs >= SHARE_BEFORE_THREADS * RECENT_MS) {
        this.#threads?.grow();
      }
    }
  }

  /** Runs the endpoint's jobs, until it pauses for something else. Resolves to the time that they took. */
  async finish(endpoint: Endpoint): Promise<number> {
    let totalMs = 0;
    for (let job = endpoint.takeJob(); job !== undefined; job = endpoint.takeJob()) {
      const startedAt = performance.now();
      const result = this.#threads?.size
        ? await this.#threads.run(job)
        : { ...runJob(loadedEngine(), job), workMs: performance.now() - startedAt };
      totalMs += result.workMs;
      endpoint.finishJob(result);
    }
    return totalMs;
  }

  async close(): Promise<void> {
    await this.#threads?.close();
  }
}
