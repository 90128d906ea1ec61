import type { ItlsError } from "../errors.js";
import { retryable } from "../errors.js";
import type { BufferBudget } from "./buffer-budget.js";
import type { Positions } from "./positions.js";
import { ServerSession, type SessionContext } from "./server-session.js";

export const DEFAULT_SESSION_TIMEOUT_MS = 120_000;
const MAX_DETACHED_PER_IDENTITY = 128;
const MAX_DETACHED = 100_000;

/** The sessions of a gateway's reconnecting clients, those that are away included. */
export class Sessions implements SessionContext {
  readonly positions: Positions;
  readonly budget: BufferBudget;
  readonly keepMs: number;
  readonly handlerPatienceMs: number;
  readonly #byKey = new Map<string, ServerSession>();
  /** Those whose clients are away, oldest first: of all identities, and of each. */
  readonly #detached = new Set<ServerSession>();
  readonly #detachedOf = new Map<string, Set<ServerSession>>();

  constructor(positions: Positions, budget: BufferBudget, keepMs: number, closeTimeoutMs: number) {
    this.positions = positions;
    this.budget = budget;
    this.keepMs = keepMs;
    this.handlerPatienceMs = 6 * closeTimeoutMs;
  }

  /** A session belongs to one identity, so nobody can reach another's by its id. */
  find(identity: string, id: string): ServerSession {
    const key = `${identity}/${id}`;
    const session = this.#byKey.get(key) ?? new ServerSession(this, identity, key);
    this.#byKey.set(key, session);
    return session;
  }

  onReturned(session: ServerSession): void {
    const own = this.#detachedOf.get(session.identity);
    this.#detached.delete(session);
    if (own?.delete(session) && own.size === 0) {
      this.#detachedOf.delete(session.identity);
    }
  }

  onDetached(session: ServerSession): void {
    const own = this.#detachedOf.get(session.identity) ?? new Set();
    this.#detachedOf.set(session.identity, own.add(session));
    this.#detached.add(session);
    const [oldest] =
      own.size > MAX_DETACHED_PER_IDENTITY ? own : this.#detached.size > MAX_DETACHED ? this.#detached : [];
    if (oldest !== undefined) {
      this.onReturned(oldest);
      oldest.end(retryable("overloaded", "Too many sessions are waiting for their clients."));
    }
  }

  onEnded(session: ServerSession): void {
    this.onReturned(session);
    if (this.#byKey.get(session.key) === session) {
      this.#byKey.delete(session.key);
    }
  }

  /** Once no connection is left. Resolves when every position is in the store. */
  async close(error: ItlsError): Promise<void> {
    await Promise.all(
      [...this.#byKey.values()].map((session) => {
        session.abandonHandler();
        return session.end(error);
      }),
    );
  }
}
