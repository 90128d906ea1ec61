// Flood protection, after Hummen et al., section IV-B, and what a gateway does about more honest clients than it can take.
import type { Platform } from "../connection/carrier.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Proof } from "../endpoint/events.js";
import { type ConnectionSettings, DEFAULT_HANDSHAKE_TIMEOUT_MS } from "../options/connection.js";
import { deferred } from "../util/async.js";
import { integerOption } from "../util/options.js";
import { FloodDetector } from "./flood-detector.js";
import { JobRunner } from "./job-runner.js";
import { type PuzzleOptions, type PuzzleSettings, puzzleSettings } from "./puzzles.js";
import { SlidingWindow } from "./sliding-window.js";
import { type Job, type Lane, WorkQueue } from "./work-queue.js";

export interface AdmissionOptions {
  readonly puzzles?: boolean | PuzzleOptions | undefined;
  readonly maxQueuedHandshakes?: number | undefined;
  readonly threads?: number | undefined;
}

/** One handshake's claim on the costly work. Its owner ends it with `proved` or `abandon`. */
export interface Turn {
  /** Resolves when the `work` pause has been answered and its jobs are done, or the turn has been abandoned. */
  readonly done: Promise<void>;
  /** True while it waits, unless it has spent a ticket, whose early data is wanted even if its sender has gone. */
  readonly needsClient: boolean;
  proved(identity: string): void;
  abandon(): void;
}

interface WorkClaim {
  readonly proof: Proof;
  readonly solvedDifficulty: number;
}

// A solution that is far cheaper than today's price may have been hoarded, and does not go first.
const STALE_PRICE_BITS = 2;
// Of the time that a client waits by default, or that this gateway does if that is less. The rest is for the way here
// and back, and for an estimate that was too low.
const LONGEST_WAIT_SHARE = 1 / 2;
const LONGEST_RETRY_AFTER_SECONDS = 60;

/** `demanded` is the difficulty that was due when this hello came. */
function laneFor({ proof, solvedDifficulty }: WorkClaim, demanded: number): Lane {
  if (proof === "none") {
    return demanded > 0 ? "unpaid" : "admitted";
  }
  return solvedDifficulty > 0 && solvedDifficulty < demanded - STALE_PRICE_BITS ? "admitted" : "earned";
}

/** Decides who must solve a puzzle, who must come back later, and whose costly work is done when. */
export class Admission {
  readonly #puzzles: PuzzleSettings | undefined;
  readonly #runner: JobRunner;
  readonly #queue: WorkQueue;
  readonly #floods = new FloodDetector();
  /** Only for a threshold that the application has set. */
  readonly #done: SlidingWindow;
  readonly #longestWaitMs: number;
  /** When the last client that was turned away is due back. */
  #bookedUntil = -Infinity;

  constructor(
    platform: Platform,
    { puzzles = true, maxQueuedHandshakes, threads }: AdmissionOptions,
    { handshakeTimeoutMs, warn }: Pick<ConnectionSettings, "handshakeTimeoutMs" | "warn">,
  ) {
    const limit = integerOption(maxQueuedHandshakes, "maxQueuedHandshakes", 1, 100_000) ?? 1024;
    this.#puzzles = puzzleSettings(platform, puzzles);
    this.#runner = new JobRunner(platform, threads, warn);
    this.#queue = new WorkQueue(limit, platform.nextTurn, () => this.#runner.width);
    this.#done = new SlidingWindow(this.#puzzles?.threshold === undefined ? 0 : this.#puzzles.windowMs);
    this.#longestWaitMs = LONGEST_WAIT_SHARE * Math.min(handshakeTimeoutMs, DEFAULT_HANDSHAKE_TIMEOUT_MS);
  }

  noteArrival(): void {
    this.#queue.noteArrival();
  }

  noteChallenge(): void {
    this.#floods.noteChallenge();
  }

  /** 0 for no puzzle. */
  difficultyFor(remoteAddress: string | undefined): number {
    if (this.#puzzles === undefined) {
      return 0;
    }
    const { threshold, maxDifficulty, baseFor } = this.#puzzles;
    // Those who were let in for nothing do not show that the price is too low.
    const load =
      threshold === undefined
        ? this.#floods.waste + this.#queue.count(["earned"])
        : this.#done.count + this.#queue.count(["earned", "admitted"]);
    if (!this.#isFlooded && load < (threshold ?? Infinity)) {
      return 0;
    }
    const doublings = Math.log2(
      Math.max(1, load / (threshold || FloodDetector.threshold(this.#runner.capacity))),
    );
    return Math.min(maxDifficulty, baseFor(remoteAddress) + Math.floor(2 * doublings));
  }

  /** In how many seconds a client that has just come should come back, or 0 if it can be served in time. */
  retryAfter(): number {
    const now = performance.now();
    const isFlooded = this.#isFlooded;
    // In a flood, a client solves a puzzle, and so waits only behind others that have.
    const lanes: Lane[] = isFlooded ? ["earned"] : ["earned", "admitted"];
    const waitMs = this.#waitBehind(lanes);
    if (waitMs < this.#longestWaitMs && this.#queue.count(lanes) < this.#queue.limit) {
      return 0;
    }
    // Each is given the next free place, so that they return as fast as they can be served. A flood books none.
    const booked = isFlooded ? now : this.#bookedUntil + 1000 / this.#runner.capacity;
    this.#bookedUntil = Math.min(
      Math.max(booked, now + waitMs / 2),
      now + 1000 * LONGEST_RETRY_AFTER_SECONDS,
    );
    return Math.min(Math.floor((this.#bookedUntil - now) / 1000) + 1, LONGEST_RETRY_AFTER_SECONDS);
  }

  /** Answers the endpoint's `work` pause, when its turn has come. A PSK needs no turn. */
  work(endpoint: Endpoint, claim: WorkClaim, demanded: number): Turn | undefined {
    if (demanded > 0 && claim.proof !== "none") {
      this.#floods.noteAnswer();
    }
    if (claim.proof === "psk") {
      return void endpoint.proceed();
    }
    const { promise, resolve, reject } = deferred();
    const lane = laneFor(claim, demanded);
    let state: "waiting" | "counted" | "uncounted" = "waiting";
    const end = (identity?: string): void => {
      if (state === "waiting") {
        this.#queue.remove(lane, job);
        resolve();
      } else if (state === "counted") {
        this.#floods.noteOutcome(job, identity);
      }
      state = "uncounted";
    };
    const job: Job = {
      run: () => {
        // Unpaid work is free to ask for, so it must not raise the price for everyone else.
        state = lane === "unpaid" ? "uncounted" : "counted";
        if (state === "counted") {
          this.#done.add();
          this.#floods.noteWork(job);
        }
        return this.#runner.start(endpoint).then(resolve, reject);
      },
      refuse: () => {
        state = "uncounted";
        resolve(endpoint.refuse("overloaded"));
      },
    };
    this.#queue.add(lane, job);
    this.#runner.noteWaiting(this.#queue.count(["earned", "admitted"]));
    return {
      done: promise,
      get needsClient() {
        return state === "waiting" && (claim.proof === "none" || claim.solvedDifficulty > 0);
      },
      proved: end,
      abandon: () => end(),
    };
  }

  /** Runs any jobs that the answer to a later pause has led to. Their handshake has had its turn. */
  async finishWork(endpoint: Endpoint): Promise<void> {
    await this.#runner.finish(endpoint);
  }

  close(): Promise<void> {
    return this.#runner.close();
  }

  get #isFlooded(): boolean {
    return (
      this.#puzzles !== undefined &&
      this.#floods.isFlooded(this.#runner.capacity, this.#waitBehind(["earned", "admitted"]))
    );
  }

  // The capacity leaves out the main thread's own work, which the time that others have really waited shows.
  #waitBehind(lanes: readonly Lane[]): number {
    return Math.max((1000 * this.#queue.count(lanes)) / this.#runner.capacity, this.#queue.waitMs(lanes));
  }
}
