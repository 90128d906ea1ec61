import { Timer } from "../util/timer.js";

export interface Job {
  run(): void;
  refuse(): void;
}

/** Best first: a ticket or a solution; no puzzle was asked; one was due and is not solved. */
export const LANES = ["earned", "admitted", "unpaid"] as const;
export type Lane = (typeof LANES)[number];

/**
 * Runs costly jobs one at a time, with a rest after each in which established connections are served and new
 * sockets accepted. When it is full, the newest job of the worst lane gives way.
 */
export class WorkQueue {
  readonly #limit: number;
  readonly #nextTurn: () => Promise<void>;
  readonly #lanes: Record<Lane, Job[]> = { earned: [], admitted: [], unpaid: [] };
  readonly #rest = new Timer("foreground");
  #isResting = false;

  constructor(limit: number, nextTurn: () => Promise<void>) {
    this.#limit = limit;
    this.#nextTurn = nextTurn;
  }

  /** Without the unpaid lane, which anyone can fill for nothing. */
  get backlog(): number {
    return this.#lanes.earned.length + this.#lanes.admitted.length;
  }

  add(lane: Lane, job: Job): void {
    this.#lanes[lane].push(job);
    if (this.backlog + this.#lanes.unpaid.length > this.#limit) {
      const worst = LANES.findLast((name) => this.#lanes[name].length > 0) as Lane;
      this.#lanes[worst].pop()?.refuse();
    }
    this.#runNext();
  }

  #runNext(): void {
    const lane = LANES.find((name) => this.#lanes[name].length > 0);
    if (this.#isResting || lane === undefined) {
      return;
    }
    const startedAt = performance.now();
    this.#isResting = true;
    this.#lanes[lane].shift()?.run();
    const goOn = (): void => {
      this.#isResting = false;
      this.#runNext();
    };
    // Node accepts one socket in a turn, so behind a backlog one turn is too short a rest.
    const restMs = (performance.now() - startedAt) * (lane === "unpaid" ? 1 : 0.1);
    if (restMs >= 0.5 && this.backlog + this.#lanes.unpaid.length > 0) {
      this.#rest.set(restMs, goOn);
    } else {
      this.#nextTurn().then(goOn);
    }
  }
}
