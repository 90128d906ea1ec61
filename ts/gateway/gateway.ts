import { type ByteStream, discard, type Platform } from "../connection/carrier.js";
import type { Connection } from "../connection/connection.js";
import { GOING_AWAY } from "../connection/control.js";
import { Endpoint } from "../connection/endpoint.js";
import { SERVER_PROTOCOL_OPTIONS } from "../connection/endpoint-options.js";
import { Link } from "../connection/link.js";
import { delayOption, type LinkSettings, linkSettings } from "../connection/link-options.js";
import { checkLoadedFor, loadFor, type Settings, serverSettings, withCore } from "../connection/settings.js";
import { invalidArgument, retryable } from "../errors.js";
import { checkNotExpired, expiryWarning } from "../keys/expiry.js";
import { openKeyring } from "../keys/keyring.js";
import { handled, notify } from "../util/async.js";
import { concat } from "../util/bytes.js";
import { checkFunctions, checkOptions, integerOption, pick } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { Admission } from "./admission.js";
import { EarlyDataState } from "./early-data.js";
import { type ErrorInfo, GATEWAY_OPTIONS, type GatewayOptions, type Handler } from "./options.js";
import { SealingKeys } from "./sealing-keys.js";
import { SpentRecord } from "./spent-record.js";
import { type Premises, Visit } from "./visit.js";

export interface AcceptOptions {
  /** Passed on to `authorize` and the connection. */
  remoteAddress?: string | undefined;
}

export interface GatewayCloseOptions {
  /** How long connections get to close before they are aborted. Default: `closeTimeoutMs`. */
  timeoutMs?: number | undefined;
}

const EXPIRY_CHECK_MS = 600_000;
const COOKIE_LIFETIME_SECONDS = 60;

function logApplicationErrors(error: unknown, { source }: ErrorInfo): void {
  if (source !== "connection") {
    console.error(`itls: the gateway's ${source} failed:`, error);
  }
}

/** Serves iTLS on whatever streams it is given. `listen` adds ports to it. */
export class Gateway<Context = unknown> {
  /** With `certificate`, or without a credential, await this before `accept`. It rejects for a bad certificate. */
  readonly ready: Promise<void>;
  readonly #platform: Platform;
  readonly #protocol: Settings;
  readonly #settings: LinkSettings;
  readonly #premises: Premises<Context>;
  readonly #maxPending: number;
  readonly #sealing: SealingKeys;
  readonly #ownStore: { clear(): void };
  readonly #expiryTimer = new Timer("background");
  readonly #visits = new Map<Link, Visit<Context>>();
  readonly #pending = new Set<Link>();
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(platform: Platform, options: GatewayOptions<Context>, handler: Handler<Context>) {
    checkOptions(options, GATEWAY_OPTIONS, "A gateway");
    checkFunctions(options, ["authorize", "onError", "psk"]);
    if (typeof handler !== "function") {
      throw invalidArgument("A gateway needs a handler: a function that takes each connection.");
    }
    this.#platform = platform;
    this.#maxPending =
      integerOption(options.maxPendingHandshakes, "maxPendingHandshakes", 1, 2 ** 31) ?? 10_000;
    this.#settings = linkSettings("server", options);
    this.#protocol = serverSettings({
      ...pick(options, SERVER_PROTOCOL_OPTIONS),
      psk: options.psk !== undefined,
      aead: platform.aead,
      keyLog: options.keyLog !== undefined,
      trace: options.trace !== undefined,
    });
    const { keys, core, now } = this.#protocol;
    const admission = new Admission(platform, options);
    if (keys !== undefined) {
      checkNotExpired(keys, "server", now() - Number(core.numbers["clock-tolerance"]) * 1000);
      // A bad trust list is found now, not by the first client.
      openKeyring(keys, this.#protocol.trust).release();
    }
    this.ready = handled(loadFor(this.#protocol));

    const ownStore = platform.newStore();
    const onError = options.onError ?? logApplicationErrors;
    this.#ownStore = ownStore;
    this.#sealing = new SealingKeys(
      Math.max(
        Number(core.numbers["ticket-lifetime"]),
        Number(core.numbers["resumption-lifetime"]),
        COOKIE_LIFETIME_SECONDS,
      ),
    );
    this.#premises = {
      earlyData: new EarlyDataState(options.store ?? ownStore, this.#protocol, this.#settings.warn),
      admission,
      spent: new SpentRecord(),
      psk: options.psk,
      authorize: options.authorize,
      handler,
      connections: new Set(),
      strangers: new Map(),
      report: (error, info) => notify(onError, error, info),
    };
    this.#watchExpiry();
  }

  /** The open connections. */
  get connections(): ReadonlySet<Connection<Context>> {
    return this.#premises.connections;
  }

  /**
   * Serves one client. Resolves to the connection once the handler has it, or to undefined if it never gets
   * that far; the cause then goes to `onError`.
   */
  accept(stream: ByteStream, options: AcceptOptions = {}): Promise<Connection<Context> | undefined> {
    checkOptions(options, ["remoteAddress"], "accept");
    checkLoadedFor(this.#protocol);
    this.#premises.admission.noteArrival();
    const carrier = this.#platform.adopt(stream);
    const { remoteAddress } = options;
    let endpoint: Endpoint;
    try {
      endpoint = this.#newEndpoint();
    } catch (error) {
      discard(carrier);
      this.#premises.report(error, { remoteAddress, peer: undefined, source: "connection" });
      return Promise.resolve(undefined);
    }
    const visit = new Visit(this.#premises, remoteAddress);
    const link = new Link(endpoint, carrier, this.#settings, visit);
    this.#track(link, visit);
    return link.opened.promise.then(
      () => visit.connection,
      () => undefined,
    );
  }

  /** Takes no more clients, closes each connection with code 1001, and resolves when all have ended. */
  close(options: GatewayCloseOptions = {}): Promise<void> {
    checkOptions(options, ["timeoutMs"], "close");
    this.#closed ??= this.#close(
      delayOption(options.timeoutMs, "timeoutMs") ?? this.#settings.closeTimeoutMs,
    );
    return this.#closed;
  }

  #newEndpoint(): Endpoint {
    if (this.#closed !== undefined) {
      throw retryable("closed", "The gateway is closed.");
    }
    if (this.#pending.size >= this.#maxPending) {
      this.#makeRoom();
    }
    const keys = concat(this.#sealing.keys);
    try {
      return new Endpoint(withCore(this.#protocol, { bytes: { "sealing-keys": keys } }));
    } finally {
      keys.fill(0);
    }
  }

  // The oldest stranger gives way. Refusing the newest would let silent sockets shut everyone out.
  #makeRoom(): void {
    const error = retryable(
      "overloaded",
      `${this.#pending.size} handshakes are pending: see maxPendingHandshakes.`,
    );
    const [oldest] = this.#premises.strangers.values();
    if (oldest === undefined) {
      throw error;
    }
    this.#forgetPending(oldest);
    oldest.abort(error);
  }

  #forgetPending(link: Link): void {
    this.#pending.delete(link);
    this.#premises.strangers.delete(link.endpoint);
  }

  #track(link: Link, visit: Visit<Context>): void {
    const settled = (): void => this.#forgetPending(link);
    this.#pending.add(link);
    this.#premises.strangers.set(link.endpoint, link);
    this.#visits.set(link, visit);
    link.confirmed.promise.then(settled, settled);
    link.closed.promise.then(({ error }) => {
      this.#visits.delete(link);
      this.#premises.connections.delete(visit.connection as Connection<Context>);
      if (error !== undefined && !visit.isReported) {
        visit.report(error, link.endpoint, "connection");
      }
    });
  }

  #watchExpiry(): void {
    const { keys, now } = this.#protocol;
    this.#settings.warn("credential-expiring", keys && expiryWarning(keys, "server", now()));
    this.#expiryTimer.set(EXPIRY_CHECK_MS, () => this.#watchExpiry());
  }

  async #close(timeoutMs: number): Promise<void> {
    const reason = "The gateway is shutting down.";
    const links = [...this.#visits.keys()];
    for (const [link, visit] of this.#visits) {
      if (visit.connection === undefined) {
        link.abort(retryable("closed", reason));
      } else {
        link.closeSoon({ code: GOING_AWAY, reason });
      }
    }
    const deadline = new Timer("foreground");
    deadline.set(timeoutMs, () => {
      for (const link of links) {
        link.abort(
          retryable("timeout", `The peer did not close within ${timeoutMs} ms of the gateway's shutdown.`),
        );
      }
    });
    await Promise.all(links.map((link) => link.closed.promise));
    deadline.clear();
    this.#expiryTimer.clear();
    this.#sealing.erase();
    this.#protocol.plainTls?.release();
    this.#ownStore.clear();
  }
}
