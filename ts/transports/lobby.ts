import { Timer } from "../util/timer.js";

export interface LobbyLimits {
  readonly maxPendingHandshakes: number;
  readonly handshakeTimeoutMs: number;
}

/** Clients of a port that have not reached the gateway yet, and so are beyond its own limits. */
export class Lobby<Guest> {
  readonly #limits: LobbyLimits;
  readonly #dismiss: (guest: Guest) => void;
  /** Oldest first. */
  readonly #deadlines = new Map<Guest, Timer>();

  constructor(limits: LobbyLimits, dismiss: (guest: Guest) => void) {
    this.#limits = limits;
    this.#dismiss = dismiss;
  }

  enter(guest: Guest): void {
    if (this.#deadlines.size >= this.#limits.maxPendingHandshakes) {
      this.#turnOut(this.#deadlines.keys().next().value as Guest);
    }
    const deadline = new Timer("background");
    deadline.set(this.#limits.handshakeTimeoutMs, () => this.#turnOut(guest));
    this.#deadlines.set(guest, deadline);
  }

  leave(guest: Guest): void {
    this.#deadlines.get(guest)?.clear();
    this.#deadlines.delete(guest);
  }

  #turnOut(guest: Guest): void {
    this.leave(guest);
    this.#dismiss(guest);
  }
}
