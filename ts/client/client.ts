import type { Platform, WakeCause } from "../connection/carrier.js";
import { EPOCH_ENDED } from "../connection/closing.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionDriver } from "../connection/driver.js";
import {
  promised,
  type RequestOptions,
  request,
  type Sender,
  type SendOptions,
  send,
} from "../connection/sending.js";
import type { Channel } from "../delivery/channel.js";
import type { ReceiveOptions } from "../delivery/inbox.js";
import type { Message } from "../delivery/message.js";
import type { Outgoing } from "../delivery/outgoing.js";
import { type Session, unsupported } from "../delivery/session.js";
import { type CloseOptions, encodeClose } from "../endpoint/control.js";
import { tooLargeError } from "../endpoint/errors.js";
import { asItlsError, ItlsError, invalidArgument, retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { copyOf, type Data } from "../options/payload.js";
import type { EarlyData } from "../options/protocol.js";
import { checkStore, type Store } from "../options/store.js";
import { handled, ignore, notify, onAbort, throwIfAborted, unlessAborted } from "../util/async.js";
import { checkFunctions, checkOptions, choiceOption, pick } from "../util/options.js";
import { sleep, Timer, within } from "../util/timer.js";
import { Backoff, type BackoffOptions } from "./backoff.js";
import { ClientSession } from "./client-session.js";
import {
  type ClientTarget,
  CONNECT_OPTIONS,
  type ConnectOptions,
  connectOn,
  connectSettings,
  openDriver,
} from "./connect.js";
import { CredentialKeeper, type RefreshCredential } from "./credential-keeper.js";
import { ExpiryCheck } from "./expiry-check.js";
import { StoredOutbox } from "./stored-outbox.js";
import { urlsOf } from "./target.js";
import { onWake } from "./wake.js";

export type ClientState = "connecting" | "connected" | "waiting" | "closed" | "failed";

export interface StateChange {
  readonly state: ClientState;
  /** When connected. */
  readonly connection?: Connection;
  /** Why it is waiting, has failed, or has closed with messages undelivered. */
  readonly error?: ItlsError;
  /** When waiting: the time until the next attempt. */
  readonly delayMs?: number;
}

export interface ClientOptions extends Omit<ConnectOptions, "earlyData"> {
  /** Sent first on every connection, as a subscription would be. A function is asked before each attempt. */
  earlyData?: EarlyData | (() => EarlyData | undefined) | undefined;
  /** The delays between attempts to connect. */
  backoff?: BackoffOptions | undefined;
  /** Whether `send` queues or rejects a message while there is no connection. Default "queue". */
  whileDown?: "queue" | "reject" | undefined;
  /** Keeps unacknowledged messages across this program's restarts. `send` then resolves once its message is stored. */
  outbox?: Store | undefined;
  /**
   * Is called before an attempt when the credential is near its end or was refused. It returns a new credential, or
   * undefined to keep the old one.
   */
  refreshCredential?: RefreshCredential | undefined;
  /** Closes the client. */
  signal?: AbortSignal | undefined;
}

const CLIENT_OPTIONS = [...CONNECT_OPTIONS, "backoff", "whileDown", "outbox", "refreshCredential"];
// A gateway that ends epochs faster than this gets the usual backoff.
const SHORTEST_EPOCH_MS = 200;

function closedError(): ItlsError {
  return new ItlsError("closed", "The client is closed.");
}

function notQueued(): ItlsError {
  return retryable("connection-lost", "There is no connection now, and whileDown is set to reject.");
}

/** A close that has been asked for. The client goes on connecting until all is delivered, or the time is up. */
interface Closing {
  readonly options: CloseOptions;
  readonly deadline: Timer;
  /** Why its last connection leaves it unsure, if that had no acknowledgements. */
  failure?: ItlsError | undefined;
}

/**
 * A client that reconnects (docs/connections.md#reconnecting). It sends again what the gateway has not
 * acknowledged, and the gateway drops repeats.
 */
export class Client {
  readonly #platform: Platform;
  readonly #target: ClientTarget;
  readonly #options: ClientOptions;
  readonly #settings: ConnectionSettings;
  readonly #maxMessageSize: number;
  readonly #backoff: Backoff;
  readonly #keeper: CredentialKeeper;
  readonly #expiry: ExpiryCheck;
  readonly #resumable: ClientSession;
  readonly #session: Session;
  readonly #stored: StoredOutbox | undefined;
  readonly #listeners = new Set<(change: StateChange) => void>();
  readonly #sender: Sender;
  /** Resolves to what `close` is to reject with, if anything. */
  readonly #finished: Promise<ItlsError | undefined>;
  #state: ClientState = "connecting";
  #current: { readonly driver: ConnectionDriver; readonly connection: Connection } | undefined;
  /** Stops the present attempt or wait. */
  #step = new AbortController();
  #closing: Closing | undefined;
  #hasReported = false;
  /** Between the connections of two epochs, which does not count as being down. */
  #isMovingOn = false;

  /** @internal */
  constructor(platform: Platform, target: ClientTarget, options: ClientOptions) {
    checkOptions(options, CLIENT_OPTIONS, "createClient");
    checkFunctions(options, ["refreshCredential"]);
    choiceOption(options.whileDown, "whileDown", ["queue", "reject"]);
    checkStore(options.outbox, "outbox");
    if (typeof target !== "function" && urlsOf(target) === undefined) {
      throw invalidArgument(
        "createClient takes URLs, or a function that gives URLs or a new stream each time.",
      );
    }
    const earlyData = typeof options.earlyData === "function" ? undefined : options.earlyData;
    this.#platform = platform;
    this.#target = target;
    this.#options = { ...options };
    this.#keeper = new CredentialKeeper(this.#options);
    this.#backoff = new Backoff(options.backoff);
    const [protocol, settings] = connectSettings(platform, this.#connectOptions(earlyData));
    if (earlyData !== undefined) {
      this.#options.earlyData = { ...earlyData, data: copyOf(earlyData.data) };
    }
    const [keys] = protocol.keys ?? [];
    this.#settings = settings;
    this.#sender = { submit: (entry) => this.#submit(entry), warn: settings.warn };
    this.#maxMessageSize =
      keys === undefined || protocol.core.bytes.alpn?.length ? Infinity : protocol.maxMessageSize;
    this.#expiry = new ExpiryCheck(options);
    this.#resumable = new ClientSession(settings.warn);
    this.#resumable.onConnected = (driver) => this.#onConnected(driver);
    this.#session = this.#resumable.session;
    const ends = [
      keys?.authority.domain,
      keys?.name ?? protocol.pskIdentity,
      protocol.peer?.authority?.domain,
      protocol.peer?.name,
    ];
    this.#stored = options.outbox && new StoredOutbox(options.outbox, ends, this.#resumable, settings.warn);
    // After this turn, so that listeners added at once hear the first state.
    this.#finished = Promise.resolve().then(() => this.#run());
    this.#finished.then(onWake(platform, (cause) => this.#onWake(cause)));
    this.#finished.then(onAbort(options.signal, () => this.#beginClose({})));
  }

  get state(): ClientState {
    return this.#state;
  }

  /** The present connection, for its peer and handshake. Send and receive through the client. */
  get connection(): Connection | undefined {
    return this.#current?.connection;
  }

  /** Returns a function that removes the listener. */
  on(event: "state", listener: (change: StateChange) => void): () => void {
    choiceOption(event, "The event", ["state"]);
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Resolves when a carrier or the outbox has taken the message, which is kept until the gateway acknowledges it. */
  send(data: Data, options?: SendOptions): Promise<void> {
    return send(this.#sender, data, options);
  }

  /** Resolves to the answer that the gateway gives with `message.reply`. */
  request(data: Data, options?: RequestOptions): Promise<Message> {
    return request(this.#sender, data, options);
  }

  /** Resolves when the gateway's application is done with all that was sent, however many connections that takes. */
  flush(): Promise<void> {
    const flush = (): Promise<void> =>
      this.connection?.acknowledged === false ? Promise.reject(unsupported("flush")) : this.#session.flush();
    return handled(this.#stored === undefined ? flush() : this.#stored.loaded.then(flush));
  }

  /** The next message from any connection. */
  receive(options?: ReceiveOptions): Promise<Message> {
    return this.#session.inbox.receive(options);
  }

  /** Goes on across connections. Ends at `close`, and throws at a fatal error. */
  [Symbol.asyncIterator](): AsyncGenerator<Message, void> {
    return this.#session.inbox.iterate();
  }

  /**
   * Delivers what was sent, connecting again if need be, and then closes. After `closeTimeoutMs` with no progress it
   * rejects, and `error.undelivered` has the messages. A call after that has nothing more to report.
   */
  close(options: CloseOptions = {}): Promise<void> {
    return promised(() => {
      const hasReported = this.#hasReported;
      encodeClose(options);
      this.#beginClose(options);
      const report = (error: ItlsError | undefined): Promise<void> | undefined => {
        this.#hasReported = true;
        return error === undefined || hasReported ? undefined : Promise.reject(error);
      };
      return handled(this.#finished.then(report));
    });
  }

  #submit(entry: Outgoing): void {
    const session = this.#session;
    const size = entry.bytes.length;
    const endpoint = this.#current?.driver.endpoint;
    if (session.end !== undefined || session.isClosing) {
      throw this.#state === "failed" ? session.end : closedError();
    }
    if (size > this.#maxMessageSize && !endpoint?.isStream) {
      throw tooLargeError(size, this.#maxMessageSize, true);
    }
    if (entry.answer !== undefined && this.connection?.acknowledged === false) {
      throw unsupported("request");
    }
    if (endpoint === undefined && !this.#isMovingOn && this.#options.whileDown === "reject") {
      throw notQueued();
    }
    if (session.waitingCost > 0 && session.waitingCost + entry.cost > this.#settings.maxQueuedBytes) {
      const what =
        this.#stored === undefined
          ? "Too much is waiting to be sent. Await each send"
          : "The outbox is full. Await flush";
      throw retryable("queue-full", `${what}, or raise maxQueuedBytes.`);
    }
    session.send(entry);
  }

  #beginClose(options: CloseOptions): void {
    const session = this.#session;
    if (this.#closing !== undefined || session.end !== undefined) {
      return;
    }
    this.#closing = { options, deadline: new Timer("foreground") };
    this.#extendClose(this.#closing);
    session.isClosing = true;
    session.inbox.abandon();
    this.#current?.driver.close(options);
    if (this.#state === "waiting" || !this.#needsConnection) {
      this.#step.abort(closedError());
    }
  }

  // A connection that is up has a deadline of its own.
  #extendClose({ deadline }: Closing): void {
    deadline.set(this.#settings.closeTimeoutMs, () => this.#step.abort(closedError()));
  }

  get #needsConnection(): boolean {
    const closing = this.#closing;
    const hasWork = !this.#session.isFlushed || this.#stored?.isLoaded === false;
    return closing === undefined || (hasWork && closing.deadline.isSet);
  }

  #onWake(cause: WakeCause): void {
    this.#backoff.reset();
    this.#current?.driver.timeouts.probe();
    // An attempt that began before the network changed may be waiting on a dead socket.
    if (this.#state === "waiting" || (this.#state === "connecting" && cause !== "visible")) {
      this.#step.abort(retryable("aborted", "The network has changed."));
    }
  }

  #connectOptions(earlyData: EarlyData | undefined): ConnectOptions {
    const shared = pick(this.#options, CONNECT_OPTIONS);
    return { ...shared, credential: this.#keeper.credential, earlyData, signal: this.#step.signal };
  }

  #announce(change: StateChange): void {
    this.#state = change.state;
    for (const listener of [...this.#listeners]) {
      notify(listener, change);
    }
  }

  async #run(): Promise<ItlsError | undefined> {
    let error: ItlsError | undefined;
    let fatalErrors = 0;
    while (this.#needsConnection) {
      this.#step = new AbortController();
      this.#announce({ state: "connecting" });
      try {
        const driver = await this.#connect(error);
        driver.confirmed.promise.then(() => {
          fatalErrors = 0;
        }, ignore);
        error = await this.#use(driver);
      } catch (cause) {
        this.#isMovingOn = false;
        const failure = await this.#expiry.review(
          asItlsError(cause, "connect-failed", "The attempt to connect failed"),
          (probe) =>
            connectOn(this.#platform, this.#target, { ...this.#connectOptions(undefined), ...probe }),
        );
        if (this.#step.signal.aborted) {
          continue;
        }
        error = failure;
      }
      // A new credential may cure a refusal, and gets one chance to.
      if (!error.retryable && (++fatalErrors > 1 || !this.#keeper.couldCure(error))) {
        return this.#finish(this.#closing === undefined ? "failed" : "closed", error);
      }
      if (this.#needsConnection && !this.#isMovingOn) {
        await this.#wait(error);
      }
    }
    const why = error === undefined || this.#session.isFlushed ? "" : ` Before that: ${error.message}`;
    return this.#finish("closed", new ItlsError("closed", `The client is closed.${why}`, { cause: error }));
  }

  async #connect(lastError: ItlsError | undefined): Promise<ConnectionDriver> {
    const { signal } = this.#step;
    if (this.#stored !== undefined) {
      await unlessAborted(this.#stored.checkOwner(), signal);
      if (!this.#needsConnection) {
        this.#step.abort(closedError());
      }
    }
    await this.#keeper.refresh(lastError, this.#settings.handshakeTimeoutMs, signal);
    throwIfAborted(signal);
    const { earlyData } = this.#options;
    const options = this.#connectOptions(typeof earlyData === "function" ? earlyData() : earlyData);
    return openDriver(this.#platform, this.#target, options, this.#resumable);
  }

  #onConnected(driver: ConnectionDriver): void {
    const connection = new Connection(driver, undefined);
    this.#current = { driver, connection };
    if (this.#closing !== undefined) {
      driver.close(this.#closing.options);
    }
    this.#announce({ state: "connected", connection });
  }

  /** Resolves, when the connection has ended, to the reason. */
  async #use(driver: ConnectionDriver): Promise<ItlsError> {
    const session = this.#session;
    const [since, acknowledged] = [performance.now(), session.outbox.acknowledged];
    const { error, code, reason } = await driver.closed.promise;
    const uptimeMs = performance.now() - since;
    this.#current = undefined;
    this.#isMovingOn =
      code === EPOCH_ENDED.code && reason === EPOCH_ENDED.reason && uptimeMs >= SHORTEST_EPOCH_MS;
    this.#backoff.noteUptime(uptimeMs);
    this.#reportFirstMessage(driver.channel as Channel);
    if (this.#closing !== undefined) {
      const { isAcknowledged, wasDismissed } = driver.channel as Channel;
      this.#closing.failure =
        isAcknowledged || session.outbox.acknowledged === acknowledged ? undefined : error;
      // A gateway that has answered this close has had its chance to take the rest.
      if (error === undefined && !wasDismissed) {
        this.#closing.deadline.clear();
      } else if (session.outbox.acknowledged > acknowledged && error?.code !== "timeout") {
        this.#extendClose(this.#closing);
      }
    }
    if (error?.code === "aborted") {
      return retryable("aborted", error.message); // of this connection, not of the client
    }
    const why = reason ? `: ${JSON.stringify(reason)}` : ".";
    return error ?? retryable("closed", `The connection was closed${why}`);
  }

  // Early data belongs to one connection. The next sends its own, so only the last, or a function's, is missed.
  #reportFirstMessage({ unacknowledgedFirst: first }: Channel): void {
    const reason = "The connection ended before its early data was acknowledged.";
    if (first !== undefined && this.#closing !== undefined && this.#session.isFlushed) {
      this.#session.giveUp([first], reason);
    } else if (first !== undefined && typeof this.#options.earlyData === "function") {
      this.#session.onUndelivered?.(this.#session.errorFor([first], reason));
    }
  }

  async #wait(error: ItlsError): Promise<void> {
    const delayMs = this.#backoff.next(error.retryAfterMs);
    if (this.#options.whileDown === "reject") {
      this.#session.withdrawUnsent(notQueued());
    }
    this.#step = new AbortController();
    this.#announce({ state: "waiting", error, delayMs });
    await sleep(delayMs, this.#step.signal);
  }

  async #finish(state: "closed" | "failed", cause: ItlsError): Promise<ItlsError | undefined> {
    const error = this.#session.finish(cause);
    this.#closing?.deadline.clear();
    this.#state = state;
    this.#session.inbox.end(state === "closed" ? closedError() : error);
    if (this.#stored !== undefined) {
      await within(this.#settings.closeTimeoutMs, this.#stored.saved).catch(ignore);
    }
    const hasLost = error.undelivered !== undefined;
    this.#announce(state === "failed" || hasLost ? { state, error } : { state });
    return hasLost ? error : this.#closing?.failure;
  }
}
