// A gateway's side of following the service's revocations (protocol section 13).
import { Backoff } from "../client/backoff.js";
import type { Connection } from "../connection/connection.js";
import { describe, ItlsError, retryable } from "../errors.js";
import type { KeySet } from "../keys/credential.js";
import { parseRevocations } from "../keys/known-revocations.js";
import type { Revocation } from "../keys/revocation.js";
import {
  pageOf,
  type RevocationPage,
  type RevocationSource,
  revocationsOf,
} from "../keys/revocation-source.js";
import type { ConnectionSettings } from "../options/connection.js";
import { deferred, ignore, onAbort } from "../util/async.js";
import { sleep, Watchdog, within } from "../util/timer.js";
import { callWithKeys, errorIn, type Service } from "./call.js";
import {
  FOLLOW_ALPN,
  FOLLOW_HOLD_MS,
  type FollowRequest,
  MAX_REPLY_SIZE,
  type Reply,
  receiveLine,
  sendLine,
  serverProof,
} from "./messages.js";
import type { RevocationKeeper } from "./revocation-keeper.js";

export interface FollowerOptions {
  /** Its signal stops the follower for good. */
  readonly service: Service & { options: { signal: AbortSignal } };
  readonly keeper: RevocationKeeper;
  readonly warn: ConnectionSettings["warn"];
  /** The latest keys. */
  keys(): KeySet;
}

/** The link is taken for dead after this long with no byte from the service. */
const SILENCE_MS = FOLLOW_HOLD_MS + 3000;
/** How long a gateway that has a saved list waits at its start for a fresher one. */
const CATCH_UP_MS = 1500;
/** Gateways read five times a second, so after this long with no read all of them have closed. */
const IDLE_MS = 3000;
// A service that cannot be reached costs nothing to try, and may be back at once. A refusal costs it a handshake.
const RETRY_MS = { least: 100, unreachable: 500, refused: 5000 };
const LOAD_PATIENCE_MS = 30_000;
const SAVE_RETRY_MS = 5000;
/** After a save, the next waits this many times as long as it took, so that a long list cannot take all the time. */
const SAVE_PAUSE_FACTOR = 4;

function explain(error: ItlsError): ItlsError {
  if (error.alert === "no_application_protocol") {
    const message = "The authority service is too old to serve revocations. Upgrade it before its gateways.";
    return retryable("negotiation-failed", message, error);
  }
  return error.code === "aborted"
    ? retryable("timeout", `The authority service was silent for ${SILENCE_MS} ms.`)
    : error;
}

/** The service as a source of revocations. It is connected for as long as a gateway or an opener reads from it. */
export class Follower implements RevocationSource {
  readonly #options: FollowerOptions;
  readonly #signal: AbortSignal;
  #connection: Connection | undefined;
  #loading: Promise<void> | undefined;
  /** Set while it follows. It resolves when reads can be answered, with a list or with an error. */
  #started: Promise<unknown> | undefined;
  /** When the last read ended, or Infinity during one. */
  #readAt = 0;
  /** Unlike the cursor that is saved, it moves during the first load too. */
  #cursor: string | undefined;
  /** Why the list may be out of date. */
  #failure: unknown;
  #saving: Promise<void> | undefined;
  #saved = { revision: "", notBefore: 0, hasFailed: false };

  constructor(options: FollowerOptions) {
    this.#options = options;
    this.#signal = options.service.options.signal;
    onAbort(this.#signal, (error) => {
      this.#failure = error;
      // The call aborts it next. With this first, the service sees a follower leave, and not a fault.
      this.#connection?.close();
      this.#loading?.then(() => this.#saving).then(() => this.#save());
    });
  }

  /** These stay with this gateway. If the service took them, a stolen gateway key could revoke a fleet for good. */
  async addRevocations(revocations: readonly Revocation[]): Promise<void> {
    const checked = revocations.flatMap(revocationsOf);
    await this.#load();
    this.#options.keeper.known.addAll(checked);
    await this.#saveIfDue();
  }

  async readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    const { known } = this.#options.keeper;
    this.#readAt = Infinity;
    this.#started ??= this.#start();
    await this.#started;
    this.#readAt = performance.now();
    this.#saveIfDue();
    const page = pageOf(known, cursor);
    if (known.cursor === undefined || (this.#failure !== undefined && page.cursor === cursor)) {
      throw this.#failure ?? retryable("timeout", "The authority service has not sent all of them yet.");
    }
    return page;
  }

  #load(): Promise<void> {
    const { keeper, warn } = this.#options;
    this.#loading ??= within(LOAD_PATIENCE_MS, keeper.load())
      .catch((error) => warn("store-failed", `The saved revocations cannot be read: ${describe(error)}`))
      .then(() => {
        this.#cursor = keeper.known.cursor;
        this.#saved.revision = keeper.known.revision;
      });
    return this.#loading;
  }

  async #start(): Promise<unknown> {
    await this.#load();
    const settled = deferred();
    this.#follow(settled.resolve).finally(settled.resolve);
    const hasList = this.#options.keeper.known.cursor !== undefined;
    return hasList ? within(CATCH_UP_MS, settled.promise).catch(ignore) : settled.promise;
  }

  /** `settled` is called when the list is up to date, or an attempt has failed. */
  async #follow(settled: () => void): Promise<void> {
    const newBackoff = () => new Backoff({ minMs: RETRY_MS.least, maxMs: RETRY_MS.refused });
    let backoff = newBackoff();
    while (!this.#signal.aborted) {
      let wasAnswered = false;
      const failure = await this.#stayConnected(() => {
        wasAnswered = true;
        backoff = newBackoff();
        settled();
      }).catch(explain);
      // A connection that worked and then ended is no failure yet: the next one may work too.
      if (!wasAnswered && !this.#signal.aborted) {
        this.#failure = failure;
        settled();
      }
      const isUnreachable = ["connect-failed", "connection-lost", "timeout"].includes(`${failure?.code}`);
      await sleep(
        Math.min(backoff.next(), isUnreachable ? RETRY_MS.unreachable : Infinity),
        this.#signal,
        "background",
      );
      if (this.#isIdle) {
        this.#started = undefined;
        return;
      }
    }
  }

  get #isIdle(): boolean {
    return performance.now() - this.#readAt > IDLE_MS;
  }

  /** Resolves when nobody reads any more. `answered` is called at each reply that is not followed by more. */
  async #stayConnected(answered: () => void): Promise<undefined> {
    const keys = this.#options.keys();
    const silence = new Watchdog(
      "background",
      () => SILENCE_MS,
      () => this.#connection?.abort(),
    );
    const options = { alpn: FOLLOW_ALPN, tap: (way: string) => way === "received" && silence.touch() };
    return callWithKeys(this.#options.service, keys, options, async (connection, signal, liftDeadline) => {
      this.#connection = connection;
      silence.check();
      let request: FollowRequest = await this.#proof(connection, keys);
      do {
        await sendLine(connection, { ...request, cursor: this.#cursor });
        request = {};
        if (!this.#take(await receiveLine<Reply>(connection, MAX_REPLY_SIZE, signal))) {
          liftDeadline();
          answered();
        }
      } while (!this.#isIdle);
      return undefined;
    }).finally(() => silence.stop());
  }

  async #proof(connection: Connection, keys: KeySet): Promise<FollowRequest> {
    const serverEpoch = keys.lastEpoch(["server"]);
    return serverEpoch < 0
      ? {}
      : { serverEpoch, serverProof: await serverProof(connection, keys.core.key("server", serverEpoch)) };
  }

  /** Says whether more follows. An error that comes with a page says that the service's list may be out of date. */
  #take(reply: Reply): boolean {
    const { known } = this.#options.keeper;
    const error = errorIn(reply);
    if (typeof reply.cursor !== "string") {
      throw error ?? new ItlsError("protocol-error", "The authority service sent a page with no cursor.");
    }
    this.#failure = error;
    known.addAll(parseRevocations(reply.revocations));
    this.#cursor = reply.cursor;
    if (reply.more !== true) {
      known.cursor = reply.cursor;
      this.#saveIfDue();
    }
    return reply.more === true;
  }

  async #saveIfDue(): Promise<void> {
    if (performance.now() >= this.#saved.notBefore) {
      this.#saving = this.#save();
      await this.#saving;
    }
  }

  async #save(): Promise<void> {
    const { keeper, warn } = this.#options;
    const [{ revision }, before, startedAt] = [keeper.known, this.#saved, performance.now()];
    if (revision === before.revision) {
      return;
    }
    this.#saved = { ...before, notBefore: Infinity };
    try {
      await keeper.save();
      const now = performance.now();
      this.#saved = { revision, notBefore: now + SAVE_PAUSE_FACTOR * (now - startedAt), hasFailed: false };
    } catch (cause) {
      this.#saved = { ...before, notBefore: performance.now() + SAVE_RETRY_MS, hasFailed: true };
      const message = `Revocations apply, but could not be saved for a restart: ${describe(cause)}`;
      warn("store-failed", before.hasFailed ? undefined : message);
    }
  }
}
