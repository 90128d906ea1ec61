import {
  type ByteStream,
  type DatagramPath,
  type DatagramTuning,
  discard,
  type Platform,
} from "../connection/carrier.js";
import type { Connection } from "../connection/connection.js";
import { type CloseInfo, Link } from "../connection/link.js";
import { GOING_AWAY } from "../endpoint/control.js";
import { Endpoint } from "../endpoint/endpoint.js";
import { asItlsError, type ItlsError, invalidArgument, retryable } from "../errors.js";
import type { ItlsCredential } from "../keys/credential.js";
import type { Revocation } from "../keys/revocation.js";
import { RevocationFeed } from "../keys/revocation-feed.js";
import { authorizer } from "../options/authorize.js";
import { type ConnectionSettings, connectionSettings, delayOption } from "../options/connection.js";
import { withDatagram } from "../options/datagram.js";
import { SERVER_PROTOCOL_OPTIONS } from "../options/protocol.js";
import { checkLoadedFor, loadFor, type Settings, serverSettings, withCore } from "../options/settings.js";
import { handled, ignore, notify } from "../util/async.js";
import { concat } from "../util/bytes.js";
import { checkFunctions, checkOptions, pick } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { Admission } from "./admission.js";
import { ClusterKeys } from "./cluster-keys.js";
import { ConnectionLimits } from "./connection-limits.js";
import { EarlyDataState } from "./early-data.js";
import { Identity, type ReloadOptions } from "./identity.js";
import { NameIndex } from "./name-index.js";
import type { Observation } from "./observation.js";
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

const COOKIE_LIFETIME_SECONDS = 60;

function logApplicationErrors(error: ItlsError, { source }: ErrorInfo): void {
  if (source !== "connection") {
    console.error(`itls: the gateway's ${source} failed:`, error.cause ?? error);
  }
}

/** Of the longest-lived thing that is sealed, in seconds. */
function sealingLifetime({ core: { numbers } }: Settings): number {
  return Math.max(
    Number(numbers["ticket-lifetime"]),
    Number(numbers["resumption-lifetime"]),
    COOKIE_LIFETIME_SECONDS,
  );
}

/** Serves iTLS on whatever streams it is given. `listen` adds ports to it. */
export class Gateway<Context = unknown> {
  /** With `certificate`, or without a credential, await this before `accept`. It rejects for a bad certificate. */
  readonly ready: Promise<void>;
  readonly #platform: Platform;
  readonly #settings: ConnectionSettings;
  readonly #premises: Premises<Context>;
  readonly #sealing: SealingKeys;
  readonly #ownStore: ReturnType<Platform["newStore"]>;
  readonly #visits = new Map<Link, Visit<Context>>();
  readonly #pending = new Set<Link>();
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(platform: Platform, options: GatewayOptions<Context>, handler: Handler<Context>) {
    checkOptions(options, GATEWAY_OPTIONS, "A gateway");
    checkFunctions(options, ["authorize", "onError", "observe", "psk"]);
    if (typeof handler !== "function") {
      throw invalidArgument("A gateway needs a handler: a function that takes each connection.");
    }
    this.#platform = platform;
    const limits = new ConnectionLimits(platform, options);
    this.#settings = connectionSettings("server", options);
    const protocol = serverSettings({
      ...pick(options, SERVER_PROTOCOL_OPTIONS),
      psk: options.psk !== undefined,
      aead: platform.aead,
      keyLog: options.keyLog !== undefined,
      trace: options.trace !== undefined,
    });
    const { warn } = this.#settings;
    const { now } = protocol;
    const admission = new Admission(platform, options);
    const identity = new Identity(protocol, options.credential, warn, () => this.#review());
    this.#ownStore = platform.newStore();
    const store = options.store ?? this.#ownStore;
    const onError = options.onError ?? logApplicationErrors;
    const observe = options.observe ? (event: Observation) => notify(options.observe, event) : ignore;
    const spent = new SpentRecord(options);
    const earlyData = new EarlyDataState(store, protocol, warn, observe, options);
    // From here on timers run, so every option must have been checked.
    const revocations = new RevocationFeed({
      ...pick(options, ["revocations", "store", "credential"]),
      warn,
      changed: (added) => this.#review(added.flatMap((each) => this.#premises.linksByName.of(each))),
    });
    const cluster = store.shared ? new ClusterKeys(store, sealingLifetime(protocol), now) : undefined;
    this.#sealing = new SealingKeys(sealingLifetime(protocol));
    this.#premises = {
      earlyData,
      admission,
      spent,
      cluster,
      identity,
      revocations,
      observe,
      psk: options.psk,
      authorize: authorizer(options.authorize, warn),
      limits,
      handler,
      connections: new Set(),
      linksByName: new NameIndex(),
      strangers: new Map(),
      report: (error, info) => notify(onError, error, info),
    };
    this.ready = handled(Promise.all([loadFor(protocol), cluster?.ready, revocations.ready]).then(ignore));
    identity.watch();
  }

  /** The open connections. */
  get connections(): ReadonlySet<Connection<Context>> {
    return this.#premises.connections;
  }

  /** @internal */
  get maxPendingHandshakes(): number {
    return this.#premises.limits.maxPendingHandshakes;
  }

  /**
   * Serves one client. Resolves to the connection once the handler has it, or to undefined if it never gets
   * that far; the cause then goes to `onError`.
   */
  accept(stream: ByteStream, options: AcceptOptions = {}): Promise<Connection<Context> | undefined> {
    checkOptions(options, ["remoteAddress"], "accept");
    checkLoadedFor(this.#premises.identity.settings);
    this.#premises.admission.noteArrival();
    const carrier = this.#platform.adopt(stream);
    const { remoteAddress } = options;
    let endpoint: Endpoint;
    try {
      endpoint = this.#newEndpoint(carrier.path);
    } catch (cause) {
      const error = asItlsError(cause, "internal", "No handshake could begin");
      discard(carrier);
      this.#premises.observe({ type: "refusal", error });
      this.#premises.report(error, { remoteAddress, peer: undefined, source: "connection" });
      return Promise.resolve(undefined);
    }
    const visit = new Visit(this.#premises, remoteAddress, carrier);
    const link = new Link(endpoint, carrier, this.#settings, visit);
    this.#track(link, visit);
    return link.opened.promise.then(
      () => visit.connection,
      () => undefined,
    );
  }

  /**
   * Refuses these keys from now on, and aborts their connections. Resolves when `store` and `revocations` have it,
   * from where other gateways learn of it. A credential stands for its keys and all earlier ones of its name.
   */
  revoke(what: Revocation | ItlsCredential): Promise<void> {
    return this.#premises.revocations.revoke(what);
  }

  /**
   * Uses another credential or trust list for new handshakes. Connections go on, unless their authority is no longer
   * accepted. If it throws, nothing has changed.
   */
  reload(options: ReloadOptions): void {
    this.#premises.identity.reload(options);
    this.#premises.revocations.follow(options.credential);
  }

  /** @internal Throws now what would otherwise turn away each client on such a path. */
  checkDatagrams(tuning: DatagramTuning): void {
    withDatagram(this.#premises.identity.settings, tuning);
  }

  /** @internal For the renewal service. */
  acceptEndedEpochs(seconds: number): void {
    this.#premises.identity.acceptEndedEpochs(seconds);
  }

  /** Takes no more clients, closes each connection with code 1001, and resolves when all have ended. */
  close(options: GatewayCloseOptions = {}): Promise<void> {
    checkOptions(options, ["timeoutMs"], "close");
    this.#closed ??= this.#close(
      delayOption(options.timeoutMs, "timeoutMs") ?? this.#settings.closeTimeoutMs,
    );
    return this.#closed;
  }

  #newEndpoint(path: DatagramPath | undefined): Endpoint {
    if (this.#closed !== undefined) {
      throw retryable("closed", "The gateway is closed.");
    }
    if (this.#pending.size >= this.maxPendingHandshakes) {
      this.#makeRoom();
    }
    const keys = concat([...(this.#premises.cluster?.keys ?? []), ...this.#sealing.keys]);
    try {
      const settings = withCore(this.#premises.identity.settings, { bytes: { "sealing-keys": keys } });
      return new Endpoint(withDatagram(settings, path?.options));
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
    link.onClosed = this.#onClosed;
  }

  readonly #onClosed = (link: Link, { error }: CloseInfo): void => {
    const visit = this.#visits.get(link) as Visit<Context>;
    this.#visits.delete(link);
    visit.releaseSlot();
    this.#premises.connections.delete(visit.connection as Connection<Context>);
    if (visit.connection !== undefined) {
      this.#premises.linksByName.delete(visit.connection.peer, link);
      this.#premises.observe({ type: "close", error });
    } else if (error !== undefined) {
      this.#premises.observe({ type: "refusal", error });
    }
    if (error !== undefined && !visit.isReported) {
      visit.report(error, link.endpoint, "connection");
    }
  };

  #review(links: Iterable<Link> = this.#visits.keys()): void {
    for (const link of links) {
      this.#visits.get(link)?.review(link);
    }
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
    const { identity, revocations, cluster } = this.#premises;
    identity.stop();
    revocations.close();
    cluster?.erase();
    this.#sealing.erase();
    identity.settings.plainTls?.release();
    this.#ownStore.clear();
  }
}
