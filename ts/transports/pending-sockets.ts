import { Timer } from "../util/timer.js";

export interface PendingLimits {
  readonly maxPendingHandshakes: number;
  readonly handshakeTimeoutMs: number;
}

/** Clients of a port that have not reached the gateway yet, and so are beyond its own limits. */
export class PendingSockets<Socket> {
  readonly #limits: PendingLimits;
  readonly #close: (socket: Socket) => void;
  /** Oldest first. */
  readonly #deadlines = new Map<Socket, Timer>();

  constructor(limits: PendingLimits, close: (socket: Socket) => void) {
    this.#limits = limits;
    this.#close = close;
  }

  add(socket: Socket): void {
    if (this.#deadlines.size >= this.#limits.maxPendingHandshakes) {
      this.#evict(this.#deadlines.keys().next().value as Socket);
    }
    const deadline = new Timer("background");
    deadline.set(this.#limits.handshakeTimeoutMs, () => this.#evict(socket));
    this.#deadlines.set(socket, deadline);
  }

  delete(socket: Socket): void {
    this.#deadlines.get(socket)?.clear();
    this.#deadlines.delete(socket);
  }

  #evict(socket: Socket): void {
    this.delete(socket);
    this.#close(socket);
  }
}
