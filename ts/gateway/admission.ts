// Flood protection, after Hummen et al., section IV-B.
import type { Platform } from "../connection/carrier.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Proof } from "../endpoint/events.js";
import { ItlsError } from "../errors.js";
import { delayOption } from "../options/connection.js";
import { MAX_PUZZLE_DIFFICULTY } from "../options/settings.js";
import { deferred, notify } from "../util/async.js";
import { detailsOf, integerOption } from "../util/options.js";
import { Queue } from "../util/queue.js";
import { type Lane, WorkQueue } from "./work-queue.js";

export interface PuzzleOptions {
  /** How many costly handshakes in a window need no puzzle. Default 50; 0 always asks for one. */
  threshold?: number | undefined;
  /** Default 1,000. */
  windowMs?: number | undefined;
  /** In bits, at the threshold. It rises by two each time the load doubles. Default 15. */
  difficulty?: number | undefined;
  /** The same for trusted networks. Default 10. */
  trustedDifficulty?: number | undefined;
  /** Default 20. */
  maxDifficulty?: number | undefined;
  /** The networks that get the easier puzzles: addresses and CIDR ranges (in Node), or a synchronous function. */
  trusted?: string | readonly string[] | ((remoteAddress: string | undefined) => boolean) | undefined;
}

export interface AdmissionOptions {
  readonly puzzles?: boolean | PuzzleOptions | undefined;
  readonly maxQueuedHandshakes?: number | undefined;
}

interface PuzzleSettings {
  readonly threshold: number;
  readonly windowMs: number;
  readonly maxDifficulty: number;
  baseFor(remoteAddress: string | undefined): number;
}

const DEFAULT_THRESHOLD = 50;
const LONGEST_FREE_WAIT_MS = 250;
const FLOOD_PER_SECOND = 50;

function trustCheck(
  platform: Platform,
  trusted: PuzzleOptions["trusted"],
): (address: string | undefined) => boolean {
  if (trusted === undefined || typeof trusted === "function") {
    return (address) => {
      let isTrusted = false;
      notify(() => {
        const answer = trusted?.(address);
        isTrusted = answer === true;
        return answer;
      });
      return isTrusted;
    };
  }
  if (platform.addressMatcher === undefined) {
    throw new ItlsError(
      "unsupported",
      "Address ranges work in Node only. Pass a function as puzzles.trusted.",
    );
  }
  const matches = platform.addressMatcher(trusted, "puzzles.trusted");
  return (address) => matches(address ?? "");
}

function puzzleSettings(platform: Platform, option: boolean | PuzzleOptions): PuzzleSettings | undefined {
  const known = ["threshold", "windowMs", "difficulty", "trustedDifficulty", "maxDifficulty", "trusted"];
  const options = detailsOf(option, "puzzles", known);
  if (options === undefined) {
    return undefined;
  }
  const bits = (name: "difficulty" | "trustedDifficulty" | "maxDifficulty"): number | undefined =>
    integerOption(options[name], name, 1, MAX_PUZZLE_DIFFICULTY);
  const usual = bits("difficulty") ?? 15;
  const easier = bits("trustedDifficulty") ?? Math.min(10, usual);
  const isTrusted = trustCheck(platform, options.trusted);
  return {
    threshold: integerOption(options.threshold, "threshold", 0, 2 ** 31) ?? DEFAULT_THRESHOLD,
    windowMs: delayOption(options.windowMs, "windowMs") ?? 1000,
    maxDifficulty: bits("maxDifficulty") ?? Math.max(20, usual, easier),
    baseFor: (address) => (isTrusted(address) ? easier : usual),
  };
}

interface WorkClaim {
  readonly proof: Proof;
  readonly solvedDifficulty: number;
}

// A solution that is far cheaper than today's price may have been hoarded, and does not go first.
const STALE_PRICE_BITS = 2;

/** `demanded` is the difficulty that was due when this hello came. */
function laneFor({ proof, solvedDifficulty }: WorkClaim, demanded: number): Lane {
  if (proof === "none") {
    return demanded > 0 ? "unpaid" : "admitted";
  }
  return solvedDifficulty > 0 && solvedDifficulty < demanded - STALE_PRICE_BITS ? "admitted" : "earned";
}

/** How many times something has happened lately. */
class SlidingWindow {
  readonly #lengthMs: number;
  readonly #times = new Queue<number>();

  constructor(lengthMs: number) {
    this.#lengthMs = lengthMs;
  }

  get count(): number {
    this.#forgetOld();
    return this.#times.length;
  }

  add(): void {
    this.#forgetOld();
    this.#times.push(performance.now());
  }

  takeBack(): void {
    this.#times.shift();
  }

  #forgetOld(): void {
    while ((this.#times.first ?? Infinity) <= performance.now() - this.#lengthMs) {
      this.#times.shift();
    }
  }
}

/** Decides who must solve a puzzle, and whose costly work is done when. */
export class Admission {
  readonly #puzzles: PuzzleSettings | undefined;
  readonly #queue: WorkQueue;
  readonly #done: SlidingWindow;
  /** Hellos that were turned away with a puzzle, and have not come back. */
  readonly #unanswered: SlidingWindow;

  constructor(platform: Platform, { puzzles = true, maxQueuedHandshakes }: AdmissionOptions) {
    this.#puzzles = puzzleSettings(platform, puzzles);
    this.#done = new SlidingWindow(this.#puzzles?.windowMs ?? 0);
    this.#unanswered = new SlidingWindow(1000);
    const limit = integerOption(maxQueuedHandshakes, "maxQueuedHandshakes", 1, 100_000) ?? 1024;
    this.#queue = new WorkQueue(limit, platform.nextTurn);
  }

  noteArrival(): void {
    this.#queue.noteArrival();
  }

  noteChallenge(): void {
    this.#unanswered.add();
  }

  /** 0 for no puzzle. */
  difficultyFor(remoteAddress: string | undefined): number {
    if (this.#puzzles === undefined) {
      return 0;
    }
    const { threshold, maxDifficulty, baseFor } = this.#puzzles;
    const load = this.#done.count + this.#queue.backlog;
    // A long wait shows a machine that is too slow for its threshold. Many unanswered puzzles show a flood, which
    // would take nearly every free handshake.
    const isStrained =
      this.#queue.waitMs >= LONGEST_FREE_WAIT_MS || this.#unanswered.count >= FLOOD_PER_SECOND;
    if (load < threshold && !isStrained) {
      return 0;
    }
    const doublings = Math.log2(Math.max(1, load / (threshold || DEFAULT_THRESHOLD)));
    return Math.min(maxDifficulty, baseFor(remoteAddress) + Math.floor(2 * doublings));
  }

  /** Answers the endpoint's `work` pause, when its turn has come. */
  async work(endpoint: Endpoint, claim: WorkClaim, demanded: number): Promise<void> {
    if (demanded > 0 && claim.proof !== "none") {
      this.#unanswered.takeBack();
    }
    if (claim.proof === "psk") {
      return endpoint.proceed();
    }
    const done = deferred();
    const lane = laneFor(claim, demanded);
    this.#queue.add(lane, {
      run: () => {
        // Unpaid work is free to ask for, so it must not raise the price for everyone else.
        if (endpoint.paused && this.#puzzles !== undefined && lane !== "unpaid") {
          this.#done.add();
        }
        done.resolve(endpoint.proceed());
      },
      refuse: () => done.resolve(endpoint.refuse("overloaded")),
    });
    return done.promise;
  }
}
