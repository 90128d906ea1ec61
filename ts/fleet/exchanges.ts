import type { Connection } from "../connection/connection.js";
import { type ItlsError, retryable } from "../errors.js";
import { keyOf } from "../gateway/server-policy.js";
import type { KeyIdentity } from "../keys/revocation.js";
import {
  FOLLOW_ALPN,
  type FollowRequest,
  MAX_REQUEST_SIZE,
  type RenewalRequest,
  type Reply,
  receiveLine,
  sendLine,
} from "../lifecycle/messages.js";
import { ignore, throwIfAborted } from "../util/async.js";
import { quote } from "../util/options.js";
import { Watchdog } from "../util/timer.js";
import type { Registrar } from "./registrar.js";
import { replyFor, sendReply } from "./replies.js";
import type { RevocationPublisher } from "./revocation-publisher.js";
import type { ServiceQuota } from "./service-quota.js";

/** "handler" is a failure of the service itself. */
export type Source = "connection" | "handler";

/** What the exchanges need of the service that listens for them. */
export interface Host {
  report(error: unknown, source: Source, connection: Connection): void;
}

const EXCHANGE_TIMEOUT_MS = 60_000;

/** The service's side of each exchange (protocol section 13). The registrar makes the decisions. */
export class Exchanges {
  readonly #registrar: Registrar;
  readonly #publisher: RevocationPublisher;
  readonly #quota: ServiceQuota;
  readonly #host: Host;
  /** The connection that is using each token. */
  readonly #enrolling = new Map<string, { connection: Connection; done: Promise<void> }>();

  constructor(registrar: Registrar, publisher: RevocationPublisher, quota: ServiceQuota, host: Host) {
    this.#quota = quota;
    this.#publisher = publisher;
    this.#registrar = registrar;
    this.#host = host;
  }

  async serve(connection: Connection): Promise<void> {
    const { peer } = connection;
    const key = keyOf(connection);
    const deadline = new AbortController();
    const patience = new Watchdog(
      "background",
      () => EXCHANGE_TIMEOUT_MS,
      () => deadline.abort(retryable("timeout", "The device did not answer in time.")),
    );
    patience.check();
    try {
      this.#checkQuota(connection);
      await connection.confirmed;
      if (peer.kind === "psk") {
        await this.#enrolAlone(connection, peer.identity, deadline.signal);
      } else if (connection.alpn === FOLLOW_ALPN) {
        await this.#follow(connection, deadline.signal, patience);
      } else {
        await this.#renew(connection, deadline.signal);
      }
      // If the connection has failed by now, the service's gateway reports that.
      await connection.close().catch(ignore);
    } catch (error) {
      this.#host.report(error, "connection", connection);
      connection.abort();
    } finally {
      patience.stop();
      if (key !== undefined) {
        this.#quota.release(key, connection);
      }
    }
  }

  #checkQuota(connection: Connection): void {
    const key = keyOf(connection);
    if (key !== undefined && !this.#quota.allows(key, connection)) {
      throw retryable("overloaded", `${quote(key.name)} has too many connections to the service.`);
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
    const reply = await this.#decide(connection, () =>
      this.#registrar.enrol(id, connection.remoteAddress).then(replyFor(connection)),
    );
    await sendReply(connection, reply);
    if (reply.credential !== undefined) {
      const { saved } = await receiveLine<{ saved?: unknown }>(connection, MAX_REQUEST_SIZE, signal);
      if (saved === true) {
        await this.#registrar.spendToken(id);
      }
    }
  }

  async #renew(connection: Connection, signal: AbortSignal): Promise<void> {
    const key = keyOf(connection) as KeyIdentity;
    const request = await receiveLine<RenewalRequest>(connection, MAX_REQUEST_SIZE, signal);
    const reply = await this.#decide(connection, () =>
      this.#registrar.renew(key, request, connection).then(replyFor(connection)),
    );
    const { peers } = request;
    const revocations = Array.isArray(peers) ? this.#publisher.ofGateways(key.domain, peers) : undefined;
    await sendReply(connection, { ...reply, revocations });
  }

  // A gateway whose own key is revoked may still follow: for as long as it serves, it should refuse what is stolen.
  async #follow(connection: Connection, signal: AbortSignal, patience: Watchdog): Promise<void> {
    const nextRequest = () => receiveLine<FollowRequest>(connection, MAX_REQUEST_SIZE, signal);
    const { cursor, serverEpoch = -1, serverProof } = await nextRequest();
    const key = { ...(keyOf(connection) as KeyIdentity), epoch: serverEpoch };
    const { error } = await this.#decide(connection, () =>
      this.#registrar.checkServerProof(key, serverProof, connection).then(() => ({})),
    );
    if (error !== undefined) {
      return sendLine(connection, { error });
    }
    let page = await this.#publisher.firstPage(cursor);
    while (connection.canSend && !this.#publisher.isClosed) {
      this.#checkQuota(connection);
      await sendLine(connection, page);
      patience.touch();
      const request = await nextRequest().catch(ignore);
      if (request === undefined) {
        // This is how a follower leaves.
        return throwIfAborted(signal);
      }
      page = await this.#publisher.nextPage(request.cursor, connection);
    }
  }

  /** A failure becomes a reply too. */
  async #decide(connection: Connection, decide: () => Promise<Reply>): Promise<Reply> {
    try {
      return await decide();
    } catch (thrown) {
      // The service's own troubles, and its paths, are not the device's to know.
      const isVerdict = [
        "revoked",
        "invalid-token",
        "access-denied",
        "overloaded",
        "epoch-mismatch",
      ].includes((thrown as ItlsError).code);
      const error = isVerdict
        ? (thrown as ItlsError)
        : retryable("peer-error", "The authority service has failed.");
      this.#host.report(thrown, isVerdict ? "connection" : "handler", connection);
      return { error: { code: error.code, message: error.message, retryable: error.retryable } };
    }
  }
}
