export interface Job {
  /** It must not reject. */
  run(): Promise<void> | undefined;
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
 * Runs costly jobs, `width()` at a time. After each comes a rest, which is longer if it has kept this thread busy, in
 * which established connections are served and new sockets accepted. When the queue is full, the newest job of the
 * worst lane gives way.
 */
export class WorkQueue {
  readonly limit: number;
  readonly #nextTurn: () => Promise<void>;
  readonly #width: () => number;
  readonly #lanes: Record<Lane, { job: Job; addedAt: number }[]> = { earned: [], admitted: [], unpaid: [] };
  /** Jobs that are running or resting. */
  #active = 0;
  #hasActiveUnpaid = false;
  #earnedInARow = 0;
  #arrivals = 0;

  constructor(limit: number, nextTurn: () => Promise<void>, width = (): number => 1) {
    this.limit = limit;
    this.#nextTurn = nextTurn;
    this.#width = width;
  }

  count(lanes: readonly Lane[]): number {
    return lanes.reduce((sum, lane) => sum + this.#lanes[lane].length, 0);
  }

  /** How long the oldest job of these lanes has waited. */
  waitMs(lanes: readonly Lane[]): number {
    const now = performance.now();
    return now - Math.min(...lanes.map((lane) => this.#lanes[lane][0]?.addedAt ?? now));
  }

  /** Prolongs the rest. Sockets left in the kernel's queue are load that nothing here could see or turn away. */
  noteArrival(): void {
    this.#arrivals++;
  }

  add(lane: Lane, job: Job): void {
    this.#lanes[lane].push({ job, addedAt: performance.now() });
    if (this.count(LANES) > this.limit) {
      const worst = LANES.findLast((name) => this.#lanes[name].length > 0) as Lane;
      this.#lanes[worst].pop()?.job.refuse();
    }
    this.#fill();
  }

  /** For a job that is still waiting. */
  remove(lane: Lane, job: Job): void {
    const waiting = this.#lanes[lane];
    waiting.splice(
      waiting.findIndex((entry) => entry.job === job),
      1,
    );
  }

  #fill(): void {
    while (this.#active < this.#width()) {
      const isOverdue = this.#earnedInARow >= JOBS_BEFORE_OVERDUE && this.waitMs(["admitted"]) >= OVERDUE_MS;
      const lane = isOverdue ? "admitted" : LANES.find((name) => this.#lanes[name].length > 0);
      if (lane === undefined || (lane === "unpaid" && this.#hasActiveUnpaid)) {
        return;
      }
      this.#earnedInARow = lane === "earned" ? this.#earnedInARow + 1 : 0;
      this.#run(lane);
    }
  }

  async #run(lane: Lane): Promise<void> {
    this.#active++;
    this.#hasActiveUnpaid ||= lane === "unpaid";
    const startedAt = performance.now();
    const done = this.#lanes[lane].shift()?.job.run();
    const busyMs = performance.now() - startedAt;
    const restsUntil = startedAt + (1 + LONGEST_REST_IN_JOBS) * busyMs;
    await done;
    if (lane === "unpaid") {
      const tookMs = performance.now() - startedAt;
      await (tookMs >= 1 && new Promise((resolve) => setTimeout(resolve, tookMs)));
      this.#hasActiveUnpaid = false;
    }
    let quietTurns = 0;
    do {
      const arrivals = this.#arrivals;
      await this.#nextTurn();
      quietTurns = arrivals === this.#arrivals ? quietTurns + 1 : 1;
    } while (quietTurns <= QUIET_TURNS && performance.now() < restsUntil);
    this.#active--;
    this.#fill();
  }
}
