interface Appointment {
  readonly atMs: number;
  action: (() => void) | undefined;
}

/** Virtual time. What is due at the same moment runs in the order it was scheduled. */
export class VirtualClock {
  nowMs = 0;
  /** Latest first, so that the next is taken from the end. */
  readonly #agenda: Appointment[] = [];

  /** Returns a function that cancels it. */
  at(atMs: number, action: () => void): () => void {
    const appointment: Appointment = { atMs: Math.max(atMs, this.nowMs), action };
    const index = this.#agenda.findLastIndex((other) => other.atMs > appointment.atMs) + 1;
    this.#agenda.splice(index, 0, appointment);
    return () => {
      appointment.action = undefined;
    };
  }

  /** Whether nothing is scheduled. */
  get isIdle(): boolean {
    return this.#agenda.every(({ action }) => action === undefined);
  }

  #isDueBy(limitMs: number): boolean {
    const next = this.#agenda.at(-1);
    return next !== undefined && next.atMs <= limitMs;
  }

  /** Runs until nothing is left, `isDone` says so, or the time is up. */
  run(limitMs: number, isDone: () => boolean = () => false): void {
    while (!isDone() && this.#isDueBy(limitMs)) {
      const { atMs, action } = this.#agenda.pop() as Appointment;
      if (action !== undefined) {
        this.nowMs = atMs;
        action();
      }
    }
  }
}
