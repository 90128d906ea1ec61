export interface Job {
  run(): void;
  refuse(): void;
}

/** Best first: a ticket or a solution; no puzzle was asked; one was due and is not solved. */
const LANES = ["earned", "admitted", "unpaid"] as const;
export type Lane = (typeof LANES)[number];

// Node accepts one socket in a turn of the event loop, and reads its request in the next.
const QUIET_TURNS = 2;
const LONGEST_REST_IN_JOBS = 4;
// A client that came before the puzzles did was given no chance to solve one, and must not starve behind those who were.
const OVERDUE_MS = 1000;
const JOBS_BEFORE_OVERDUE = 3;

/**
 * Runs costly jobs one at a time, with a rest after each in which established connections are served and new
 * sockets accepted. When it is full, the newest job of the worst lane gives way.
 */
export class WorkQueue {
  readonly #limit: number;
  readonly #nextTurn: () => Promise<void>;
  readonly #lanes: Record<Lane, (Job & { addedAt: number })[]> = { earned: [], admitted: [], unpaid: [] };
  #isResting = false;
  #earnedInARow = 0;
  #quietTurns = 0;

  constructor(limit: number, nextTurn: () => Promise<void>) {
    this.#limit = limit;
    this.#nextTurn = nextTurn;
  }

  /** Without the unpaid lane, which anyone can fill for nothing. */
  get backlog(): number {
    return this.#lanes.earned.length + this.#lanes.admitted.length;
  }

  /** How long the oldest job that came without a puzzle has waited. */
  get waitMs(): number {
    const [oldest] = this.#lanes.admitted;
    return oldest === undefined ? 0 : performance.now() - oldest.addedAt;
  }

  /** Prolongs the rest. Sockets left in the kernel's queue are load that nothing here could see or turn away. */
  noteArrival(): void {
    this.#quietTurns = 0;
  }

  add(lane: Lane, job: Job): void {
    this.#lanes[lane].push({ ...job, addedAt: performance.now() });
    if (this.backlog + this.#lanes.unpaid.length > this.#limit) {
      const worst = LANES.findLast((name) => this.#lanes[name].length > 0) as Lane;
      this.#lanes[worst].pop()?.refuse();
    }
    this.#runNext();
  }

  #runNext(): void {
    const isOverdue = this.#earnedInARow >= JOBS_BEFORE_OVERDUE && this.waitMs >= OVERDUE_MS;
    const lane = isOverdue ? "admitted" : LANES.find((name) => this.#lanes[name].length > 0);
    if (this.#isResting || lane === undefined) {
      return;
    }
    this.#earnedInARow = lane === "earned" ? this.#earnedInARow + 1 : 0;
    const startedAt = performance.now();
    this.#isResting = true;
    this.#lanes[lane].shift()?.run();
    this.#rest(performance.now() - startedAt, lane).then(() => {
      this.#isResting = false;
      this.#runNext();
    });
  }

  async #rest(workMs: number, lane: Lane): Promise<void> {
    const latest = performance.now() + LONGEST_REST_IN_JOBS * workMs;
    if (lane === "unpaid" && workMs >= 1) {
      await new Promise((resolve) => setTimeout(resolve, workMs));
    }
    this.#quietTurns = 0;
    do {
      await this.#nextTurn();
    } while (++this.#quietTurns <= QUIET_TURNS && performance.now() < latest);
  }
}
