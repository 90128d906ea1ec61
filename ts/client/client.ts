import type { Platform } from "../connection/carrier.js";
import { EPOCH_ENDED } from "../connection/closing.js";
import type { Connection } from "../connection/connection.js";
import { Inbox, type ReceiveOptions } from "../delivery/inbox.js";
import { type CloseOptions, encodeClose } from "../endpoint/control.js";
import type { Message } from "../endpoint/message.js";
import { asItlsError, ItlsError, invalidArgument, retryable } from "../errors.js";
import type { Data } from "../options/payload.js";
import type { EarlyData } from "../options/protocol.js";
import { type Deferred, deferred, handled, ignore, notify, onAbort } from "../util/async.js";
import { checkFunctions, checkOptions, choiceOption, pick } from "../util/options.js";
import { sleep, within } from "../util/timer.js";
import { Backoff, type BackoffOptions } from "./backoff.js";
import {
  type ClientTarget,
  CONNECT_OPTIONS,
  type ConnectOptions,
  connectOn,
  connectSettings,
} from "./connect.js";
import { CredentialKeeper, type RefreshCredential } from "./credential-keeper.js";
import { ExpiryCheck } from "./expiry-check.js";
import { HeldMessages } from "./held-messages.js";
import { urlsOf } from "./target.js";

export type ClientState = "connecting" | "connected" | "waiting" | "closed" | "failed";

export interface StateChange {
  readonly state: ClientState;
  /** When connected. */
  readonly connection?: Connection;
  /** Why it is waiting, or has failed. */
  readonly error?: ItlsError;
  /** When waiting: the time until the next attempt. */
  readonly delayMs?: number;
}

export interface ClientOptions extends Omit<ConnectOptions, "earlyData"> {
  /** Sent first on every connection, as a subscription would be. A function is asked before each attempt. */
  earlyData?: EarlyData | (() => EarlyData | undefined) | undefined;
  backoff?: BackoffOptions | undefined;
  /** What `send` does while there is no connection. Default "queue". */
  whileDown?: "queue" | "reject" | undefined;
  /** Asked before an attempt when the credential is near its end or was refused. Undefined keeps the old one. */
  refreshCredential?: RefreshCredential | undefined;
  /** Closes the client. */
  signal?: AbortSignal | undefined;
}

// Another implementation may send nothing that confirms a client.
const CONFIRMATION_PATIENCE_MS = 5000;
// A gateway that ends epochs faster than this gets the usual backoff.
const SHORTEST_EPOCH_MS = 200;

function notQueued(): ItlsError {
  return retryable("connection-lost", "There is no connection now, and whileDown is set to reject.");
}

/**
 * A connection that comes back. A message goes to at most one connection: those sent while it is down wait for
 * the next, and those already given to a connection that is then cut are not sent again.
 */
export class Client {
  readonly #platform: Platform;
  readonly #target: ClientTarget;
  readonly #options: ClientOptions;
  readonly #backoff: Backoff;
  readonly #held: HeldMessages;
  readonly #inbox = new Inbox({ asked: () => this.#room?.resolve() });
  readonly #listeners = new Set<(change: StateChange) => void>();
  readonly #stop = new AbortController();
  readonly #hookTimeoutMs: number;
  readonly #keeper: CredentialKeeper;
  readonly #expiry: ExpiryCheck;
  readonly #finished: Promise<void>;
  #state: ClientState = "connecting";
  #connection: Connection | undefined;
  /** Set while held messages must go before new ones. */
  #catchingUp: Promise<void> | undefined;
  /** Between the connections of two epochs, which does not count as being down. */
  #isMovingOn = false;
  #room: Deferred<void> | undefined;
  #end: ItlsError | undefined;

  /** @internal */
  constructor(platform: Platform, target: ClientTarget, options: ClientOptions) {
    checkOptions(options, [...CONNECT_OPTIONS, "backoff", "whileDown", "refreshCredential"], "createClient");
    checkFunctions(options, ["refreshCredential"]);
    choiceOption(options.whileDown, "whileDown", ["queue", "reject"]);
    if (typeof target !== "function" && urlsOf(target) === undefined) {
      throw invalidArgument(
        "createClient takes URLs, or a function that gives URLs or a new stream each time.",
      );
    }
    this.#platform = platform;
    this.#target = target;
    this.#options = { ...options };
    this.#keeper = new CredentialKeeper(this.#options);
    this.#backoff = new Backoff(options.backoff);
    const earlyData = typeof options.earlyData === "function" ? undefined : options.earlyData;
    const [, { maxQueuedBytes, handshakeTimeoutMs }] = connectSettings(
      platform,
      this.#connectOptions(earlyData),
    );
    this.#expiry = new ExpiryCheck(options);
    this.#held = new HeldMessages(maxQueuedBytes);
    this.#hookTimeoutMs = handshakeTimeoutMs;
    // After this turn, so that listeners added at once hear the first state.
    this.#finished = Promise.resolve().then(() => this.#run());
    const unlisten = onAbort(options.signal, () => this.close());
    this.#finished.then(unlisten);
  }

  get state(): ClientState {
    return this.#state;
  }

  /** The present connection, for its peer and handshake. Send and receive through the client. */
  get connection(): Connection | undefined {
    return this.#connection;
  }

  /** Returns a function that removes the listener. */
  on(event: "state", listener: (change: StateChange) => void): () => void {
    choiceOption(event, "The event", ["state"]);
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Resolves when a carrier has taken the message, which is no receipt. */
  send(data: Data): Promise<void> {
    try {
      if (this.#end !== undefined) {
        throw this.#end;
      }
      const connection = this.#connection?.canSend ? this.#connection : undefined;
      if (connection !== undefined && this.#catchingUp === undefined) {
        return connection.send(data);
      }
      if (this.#connection === undefined && !this.#isMovingOn && this.#options.whileDown === "reject") {
        throw notQueued();
      }
      return this.#held.hold(data);
    } catch (error) {
      return handled(Promise.reject(error));
    }
  }

  /** The next message from any connection. */
  receive(options?: ReceiveOptions): Promise<Message> {
    return this.#inbox.receive(options);
  }

  /** Goes on across connections. Ends at `close`, and throws at a fatal error. */
  [Symbol.asyncIterator](): AsyncGenerator<Message, void> {
    return this.#inbox.iterate();
  }

  /** Closes the connection, if there is one, and makes no more. Messages still waiting for one are rejected. */
  async close(options: CloseOptions = {}): Promise<void> {
    encodeClose(options);
    this.#end ??= new ItlsError("closed", "The client is closed.");
    this.#inbox.abandon();
    this.#room?.resolve();
    if (!this.#held.isEmpty) {
      await this.#catchingUp;
    }
    this.#connection?.close(options);
    this.#stop.abort(this.#end);
    await this.#finished;
  }

  #connectOptions(earlyData: EarlyData | undefined): ConnectOptions {
    const shared = pick(this.#options, CONNECT_OPTIONS);
    return { ...shared, credential: this.#keeper.credential, earlyData, signal: this.#stop.signal };
  }

  #announce(change: StateChange): void {
    this.#state = change.state;
    for (const listener of [...this.#listeners]) {
      notify(listener, change);
    }
  }

  async #run(): Promise<void> {
    let error: ItlsError | undefined;
    let fatalErrors = 0;
    while (this.#end === undefined) {
      this.#announce({ state: "connecting" });
      let forwarded: Promise<void> | undefined;
      try {
        await this.#keeper.refresh(error, this.#hookTimeoutMs, this.#stop.signal);
        const connection = await this.#connect();
        connection.confirmed.then(() => {
          fatalErrors = 0;
        }, ignore);
        forwarded = this.#forward(connection);
        error = await this.#use(connection);
      } catch (cause) {
        this.#isMovingOn = false;
        error = asItlsError(cause, "connect-failed", "The attempt to connect failed");
        error = await this.#expiry.review(error, (probe) =>
          connectOn(this.#platform, this.#target, { ...this.#connectOptions(undefined), ...probe }),
        );
      }
      // A new credential may cure a refusal, and gets one chance to.
      if (!error.retryable && (++fatalErrors > 1 || !this.#keeper.couldCure(error))) {
        this.#end ??= error;
      } else if (this.#end === undefined && this.#isMovingOn) {
        await forwarded;
      } else if (this.#end === undefined) {
        if (this.#options.whileDown === "reject") {
          this.#held.fail(notQueued());
        }
        const delayMs = this.#backoff.next();
        this.#announce({ state: "waiting", error, delayMs });
        await Promise.all([sleep(delayMs, this.#stop.signal), forwarded]);
      }
      this.#room?.resolve();
      await forwarded;
    }
    this.#held.fail(this.#end);
    this.#inbox.end(this.#end);
    this.#announce(this.#end.code === "closed" ? { state: "closed" } : { state: "failed", error: this.#end });
  }

  #connect(): Promise<Connection> {
    const { earlyData } = this.#options;
    const options = this.#connectOptions(typeof earlyData === "function" ? earlyData() : earlyData);
    return connectOn(this.#platform, this.#target, options);
  }

  // Until the gateway has accepted this client, it may still refuse, and drop all that it was sent.
  async #catchUp(connection: Connection): Promise<void> {
    await within(CONFIRMATION_PATIENCE_MS, connection.confirmed).catch(ignore);
    while (connection.canSend && !this.#held.isEmpty) {
      await this.#held.sendNext(connection);
    }
    this.#catchingUp = undefined;
  }

  /** Resolves, when the connection has ended, to the reason. */
  async #use(connection: Connection): Promise<ItlsError> {
    const since = performance.now();
    if (this.#end === undefined) {
      this.#connection = connection;
      this.#catchingUp = this.#catchUp(connection);
      this.#announce({ state: "connected", connection });
    } else {
      connection.close();
    }
    const { error, code, reason } = await connection.closed;
    this.#isMovingOn =
      code === EPOCH_ENDED.code &&
      reason === EPOCH_ENDED.reason &&
      performance.now() - since >= SHORTEST_EPOCH_MS;
    this.#connection = undefined;
    await this.#catchingUp;
    this.#backoff.noteUptime(performance.now() - since);
    if (error?.code === "aborted") {
      return retryable("aborted", error.message); // of this connection, not of the client
    }
    return (
      error ?? retryable("closed", `The connection was closed${reason ? `: ${JSON.stringify(reason)}` : ""}.`)
    );
  }

  async #forward(connection: Connection): Promise<void> {
    try {
      for await (const message of connection) {
        this.#inbox.push(message);
        while (this.#inbox.isFull && this.#end === undefined) {
          this.#room = deferred();
          await this.#room.promise;
        }
      }
    } catch {
      // connection.closed reports it.
    }
  }
}
