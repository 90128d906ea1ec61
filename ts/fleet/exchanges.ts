import type { Connection } from "../connection/connection.js";
import { type ItlsError, retryable } from "../errors.js";
import { keyOf } from "../gateway/visit.js";
import type { ItlsCredential } from "../keys/credential.js";
import type { KeyIdentity } from "../keys/revocation.js";
import {
  MAX_REQUEST_SIZE,
  type RenewalRequest,
  type Reply,
  receiveLine,
  sendLine,
} from "../lifecycle/messages.js";
import { ignore } from "../util/async.js";
import { Timer } from "../util/timer.js";
import type { Registrar } from "./registrar.js";

/** "handler" is a failure of the service itself. */
export type Source = "connection" | "handler";

/** What the exchanges need of the service that listens for them. */
export interface Host {
  report(error: unknown, source: Source, connection: Connection): void;
}

const EXCHANGE_TIMEOUT_MS = 60_000;

/** The service's side of each enrolment and renewal (protocol section 13). The registrar makes the decisions. */
export class Exchanges {
  readonly #registrar: Registrar;
  readonly #host: Host;
  /** The connection that is using each token. */
  readonly #enrolling = new Map<string, { connection: Connection; done: Promise<void> }>();

  constructor(registrar: Registrar, host: Host) {
    this.#registrar = registrar;
    this.#host = host;
  }

  async serve(connection: Connection): Promise<void> {
    const { peer } = connection;
    const deadline = new AbortController();
    const timer = new Timer("background");
    timer.set(EXCHANGE_TIMEOUT_MS, () =>
      deadline.abort(retryable("timeout", "The device did not answer in time.")),
    );
    try {
      await connection.confirmed;
      await (peer.kind === "psk"
        ? this.#enrolAlone(connection, peer.identity, deadline.signal)
        : this.#renew(connection, deadline.signal));
      await connection.close();
    } catch (error) {
      this.#host.report(error, "connection", connection);
      connection.abort();
    } finally {
      timer.clear();
    }
  }

  // The newer takes over, since the older may be the same device on a connection that has died unnoticed. If the
  // older confirms first, the token is spent.
  async #enrolAlone(connection: Connection, id: string, signal: AbortSignal): Promise<void> {
    const older = this.#enrolling.get(id);
    older?.connection.abort();
    const done = Promise.resolve(older?.done.catch(ignore)).then(() => this.#enrol(connection, id, signal));
    this.#enrolling.set(id, { connection, done });
    await done.finally(() => this.#enrolling.get(id)?.done === done && this.#enrolling.delete(id));
  }

  async #enrol(connection: Connection, id: string, signal: AbortSignal): Promise<void> {
    if (await this.#reply(connection, () => this.#registrar.enrol(id, connection.remoteAddress))) {
      const { saved } = await receiveLine<{ saved?: unknown }>(connection, MAX_REQUEST_SIZE, signal);
      if (saved === true) {
        await this.#registrar.spendToken(id);
      }
    }
  }

  async #renew(connection: Connection, signal: AbortSignal): Promise<void> {
    const key = keyOf(connection) as KeyIdentity;
    const request = await receiveLine<RenewalRequest>(connection, MAX_REQUEST_SIZE, signal);
    await this.#reply(connection, () => this.#registrar.renew(key, request, connection));
  }

  /** Says whether a credential was sent. */
  async #reply(connection: Connection, decide: () => Promise<ItlsCredential | undefined>): Promise<boolean> {
    let reply: Reply;
    try {
      const credential = await decide();
      reply = { credential: credential && JSON.parse(credential.export()) };
      credential?.destroy();
    } catch (thrown) {
      // The service's own troubles, and its paths, are not the device's to know.
      const isVerdict = ["revoked", "invalid-token", "access-denied", "overloaded"].includes(
        (thrown as ItlsError).code,
      );
      const error = isVerdict
        ? (thrown as ItlsError)
        : retryable("peer-error", "The authority service has failed.");
      this.#host.report(thrown, isVerdict ? "connection" : "handler", connection);
      reply = { error: { code: error.code, message: error.message, retryable: error.retryable } };
    }
    await sendLine(connection, reply);
    return reply.credential !== undefined;
  }
}
