import {
  type ByteStream,
  type DatagramPath,
  type DatagramTuning,
  discard,
  type Platform,
} from "../connection/carrier.js";
import type { Connection } from "../connection/connection.js";
import { type CloseInfo, ConnectionDriver } from "../connection/driver.js";
import { withUndelivered } from "../delivery/session.js";
import { GOING_AWAY } from "../endpoint/control.js";
import { Endpoint } from "../endpoint/endpoint.js";
import { asItlsError, ItlsError, invalidArgument, retryable } from "../errors.js";
import type { ItlsCredential } from "../keys/credential.js";
import { endOf } from "../keys/expiry.js";
import type { Peer } from "../keys/peer.js";
import type { Revocation } from "../keys/revocation.js";
import { RevocationFeed } from "../keys/revocation-feed.js";
import { authorizer } from "../options/authorize.js";
import { type ConnectionSettings, connectionSettings, delayOption } from "../options/connection.js";
import { withDatagram } from "../options/datagram.js";
import { SERVER_PROTOCOL_OPTIONS } from "../options/protocol.js";
import { checkLoadedFor, loadFor, type Settings, serverSettings, withCore } from "../options/settings.js";
import { handled, ignore, notify } from "../util/async.js";
import { concat } from "../util/bytes.js";
import { Counter } from "../util/counter.js";
import { checkFunctions, checkOptions, pick } from "../util/options.js";
import { within } from "../util/timer.js";
import { Admission } from "./admission.js";
import { BufferBudget } from "./buffer-budget.js";
import { ClusterKeys } from "./cluster-keys.js";
import { ConnectionLimits } from "./connection-limits.js";
import { defaultOnError } from "./default-on-error.js";
import { EarlyDataState } from "./early-data.js";
import { FirstMessages } from "./first-messages.js";
import { Identity, type ReloadOptions } from "./identity.js";
import { LatestEpoch } from "./latest-epoch.js";
import { NameIndex } from "./name-index.js";
import type { Observation } from "./observation.js";
import { OptionalGroups } from "./optional-groups.js";
import { GATEWAY_OPTIONS, type GatewayOptions, type Handler } from "./options.js";
import { Positions } from "./positions.js";
import { holderOf } from "./quotas.js";
import { SealingKeys } from "./sealing-keys.js";
import { type GatewayState, ServerPolicy } from "./server-policy.js";
import { DEFAULT_SESSION_TIMEOUT_MS, Sessions } from "./sessions.js";
import { SpentRecord } from "./spent-record.js";
import { storeGuard } from "./store-guard.js";

export interface AcceptOptions {
  /** Passed on to `authorize` and the connection. */
  remoteAddress?: string | undefined;
}

export interface GatewayCloseOptions {
  /** How long connections and their handlers get to finish. Connections are then aborted. Default: `closeTimeoutMs`. */
  timeoutMs?: number | undefined;
}

type OwnStore = ReturnType<Platform["newStore"]>;

const COOKIE_LIFETIME_SECONDS = 60;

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
  /** With `certificate` or `postQuantum`, or without a credential, await this before `accept`. It rejects for a bad certificate. */
  readonly ready: Promise<void>;
  readonly #platform: Platform;
  readonly #settings: ConnectionSettings;
  readonly #state: GatewayState<Context>;
  readonly #sealing: SealingKeys;
  /** For tickets and for the records of delivery, apart so that neither pushes the other out. */
  readonly #ownStores: [tickets: OwnStore, positions: OwnStore];
  readonly #policies = new Map<ConnectionDriver, ServerPolicy<Context>>();
  readonly #pending = new Set<ConnectionDriver>();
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
    const offered = serverSettings({
      ...pick(options, SERVER_PROTOCOL_OPTIONS),
      psk: options.psk !== undefined,
      aead: platform.aead?.(),
      keyLog: options.keyLog !== undefined,
      trace: options.trace !== undefined,
    });
    const protocol = withCore(offered, { numbers: { delivery: true, "defer-agreement": true } });
    const { warn } = this.#settings;
    const { now } = protocol;
    const admission = new Admission(platform, options, this.#settings);
    const identity = new Identity(protocol, options.credential, warn, () => this.#review());
    this.#ownStores = [platform.newStore(), platform.newStore()];
    const store = options.store ?? this.#ownStores[0];
    const onError = options.onError ?? defaultOnError();
    const observe = options.observe ? (event: Observation) => notify(options.observe, event) : ignore;
    const spent = new SpentRecord(options);
    const { maxQueuedBytes, closeTimeoutMs, handshakeTimeoutMs } = this.#settings;
    const budget = new BufferBudget(options, maxQueuedBytes, protocol.maxMessageSize);
    const keepMs = delayOption(options.sessionTimeoutMs, "sessionTimeoutMs") ?? DEFAULT_SESSION_TIMEOUT_MS;
    const positionStore = options.store ?? this.#ownStores[1];
    const guard = storeGuard("Messages may be redelivered", warn, observe);
    const positions = new Positions(positionStore, guard, options.store !== undefined);
    const earlyData = new EarlyDataState(store, protocol, warn, observe, options);
    // From here on timers run, so every option must have been checked.
    const revocations = new RevocationFeed({
      ...pick(options, ["revocations", "store", "credential"]),
      authorities: () => identity.authorities,
      warn,
      changed: (added) => this.#review(added.flatMap((each) => this.#state.byName.of(each))),
    });
    const cluster = store.shared ? new ClusterKeys(store, sealingLifetime(protocol), now) : undefined;
    this.#sealing = new SealingKeys(sealingLifetime(protocol));
    const groups = new OptionalGroups(protocol.core.numbers, warn);
    this.#state = {
      groups,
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
      latestEpoch: protocol.keys && new LatestEpoch(store, protocol.keys[0]),
      budget,
      sessions: new Sessions(positions, budget, keepMs, closeTimeoutMs),
      firstMessages: new FirstMessages(
        store.shared ? store : this.#ownStores[1],
        guard,
        protocol,
        handshakeTimeoutMs,
      ),
      handler,
      runningHandlers: new Counter(),
      isClosing: false,
      connections: new Set(),
      byName: new NameIndex(),
      unstarted: new Map(),
      report: (error, info) => notify(onError, error, info),
    };
    this.ready = handled(
      Promise.all([loadFor(protocol), groups.loading, cluster?.ready, revocations.ready]).then(ignore),
    );
    identity.watch();
  }

  /** The open connections. */
  get connections(): ReadonlySet<Connection<Context>> {
    return this.#state.connections;
  }

  /** One peer's open connections on this gateway, newest first. A bare name is one of the gateway's own domain. */
  connectionsOf(
    peer: string | Peer | { readonly name: string; readonly domain?: string | undefined },
  ): Connection<Context>[] {
    const given = typeof peer === "string" ? { name: peer, domain: undefined } : peer;
    if (typeof given?.name === "string") {
      const domain = given.domain ?? this.#state.identity.settings.keys?.[0].authority.domain ?? "";
      const drivers = this.#state.byName.of({ name: given.name, domain }).filter(({ hasEnded }) => !hasEnded);
      return drivers.map((driver) => this.#policies.get(driver)?.connection as Connection<Context>).reverse();
    }
    const holder = holderOf(given as Peer);
    if (holder === "") {
      throw invalidArgument(
        "connectionsOf takes a name, { name, domain }, or a connection's peer that is not anonymous.",
      );
    }
    return [...this.connections].filter((connection) => holderOf(connection.peer) === holder).reverse();
  }

  /** @internal */
  get maxPendingHandshakes(): number {
    return this.#state.limits.maxPendingHandshakes;
  }

  /**
   * Serves one client. Resolves to the connection once the handler has it, or to undefined if it never gets
   * that far; the cause then goes to `onError`.
   */
  accept(stream: ByteStream, options: AcceptOptions = {}): Promise<Connection<Context> | undefined> {
    checkOptions(options, ["remoteAddress"], "accept");
    checkLoadedFor(this.#state.identity.settings);
    this.#state.admission.noteArrival();
    const carrier = this.#platform.adopt(stream);
    const { remoteAddress } = options;
    let endpoint: Endpoint;
    try {
      endpoint = this.#newEndpoint(carrier.path);
    } catch (cause) {
      const error = asItlsError(cause, "internal", "No handshake could begin");
      discard(carrier);
      this.#state.observe({ type: "refusal", error });
      this.#state.report(error, { remoteAddress, peer: undefined, source: "connection" });
      return Promise.resolve(undefined);
    }
    const policy = new ServerPolicy(this.#state, remoteAddress, carrier);
    const driver = new ConnectionDriver(endpoint, carrier, this.#settings, policy);
    this.#track(driver, policy);
    const accepted = driver.opened.promise.then(
      () => policy.connection,
      () => undefined,
    );
    this.#platform.countStream?.(stream, accepted);
    return accepted;
  }

  /**
   * Refuses these keys from now on, and aborts their connections. Resolves when `store` and `revocations` have it,
   * from where other gateways learn of it. A credential stands for its keys and all earlier ones of its name.
   */
  revoke(what: Revocation | ItlsCredential): Promise<void> {
    return this.#state.revocations.revoke(what);
  }

  /**
   * Uses another credential or trust list for new handshakes. Connections go on, unless their authority is no longer
   * accepted. If it throws, nothing has changed.
   */
  reload(options: ReloadOptions): void {
    this.#state.identity.reload(options);
    this.#state.revocations.follow(options.credential);
  }

  /** @internal Why it could let no name in now, if that is so. */
  get whyNotReady(): string | undefined {
    const { identity, revocations, isClosing } = this.#state;
    const { keys, now } = identity.settings;
    if (isClosing) {
      return "It is shutting down.";
    }
    if (keys !== undefined && endOf(keys, "server") <= now()) {
      return "Its key has ended.";
    }
    return revocations.isLoaded ? undefined : "It has not read its revocations.";
  }

  /** @internal Throws now what would otherwise turn away each client on such a path. */
  checkDatagrams(tuning: DatagramTuning): void {
    withDatagram(this.#state.identity.settings, tuning);
  }

  /** @internal For the renewal service. */
  acceptEndedEpochs(seconds: number): void {
    this.#state.identity.acceptEndedEpochs(seconds);
  }

  /** Takes no more clients, closes each connection with code 1001, and resolves when they and their handlers have ended. */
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
    const keys = concat([...(this.#state.cluster?.keys ?? []), ...this.#sealing.keys]);
    try {
      const settings = withCore(this.#state.identity.settings, {
        numbers: { ...this.#state.groups.numbers, "latest-served": this.#state.latestEpoch?.startSeconds },
        bytes: { "sealing-keys": keys },
      });
      return new Endpoint(withDatagram(settings, path?.options));
    } finally {
      keys.fill(0);
    }
  }

  // The oldest that has cost no work gives way. Refusing the newest would let silent sockets shut everyone out.
  #makeRoom(): void {
    const error = retryable(
      "overloaded",
      `${this.#pending.size} handshakes are pending: see maxPendingHandshakes.`,
    );
    const [oldest] = this.#state.unstarted.values();
    if (oldest === undefined) {
      throw error;
    }
    this.#forgetPending(oldest);
    oldest.abort(error);
  }

  #forgetPending(driver: ConnectionDriver): void {
    this.#pending.delete(driver);
    this.#state.unstarted.delete(driver.endpoint);
  }

  #track(driver: ConnectionDriver, policy: ServerPolicy<Context>): void {
    const settled = (): void => this.#forgetPending(driver);
    this.#pending.add(driver);
    this.#state.unstarted.set(driver.endpoint, driver);
    this.#policies.set(driver, policy);
    driver.confirmed.promise.then(settled, settled);
    driver.onClosed(this.#onClosed);
  }

  readonly #onClosed = (driver: ConnectionDriver, { error, undelivered }: CloseInfo): void => {
    const policy = this.#policies.get(driver) as ServerPolicy<Context>;
    this.#policies.delete(driver);
    policy.releaseSlot();
    // A load balancer's probe connects and leaves.
    if (error?.code === "connection-lost" && !driver.hasRead) {
      return;
    }
    if (error?.code === "epoch-mismatch") {
      this.#state.latestEpoch?.read();
    }
    this.#state.connections.delete(policy.connection as Connection<Context>);
    if (policy.connection !== undefined) {
      this.#state.byName.delete(policy.connection.peer, driver);
      this.#state.observe({ type: "close", error });
    } else if (error !== undefined) {
      this.#state.observe({ type: "refusal", error });
    }
    if (undelivered !== undefined) {
      const closed = new ItlsError("closed", "The connection has closed.");
      policy.report(error ?? withUndelivered(closed, undelivered), driver.endpoint, "connection");
    } else if (error !== undefined && !policy.isReported) {
      policy.report(error, driver.endpoint, "connection");
    }
  };

  #review(drivers: Iterable<ConnectionDriver> = this.#policies.keys()): void {
    for (const driver of drivers) {
      this.#policies.get(driver)?.review(driver);
    }
  }

  async #close(timeoutMs: number): Promise<void> {
    const reason = "The gateway is shutting down.";
    const drivers = [...this.#policies.keys()];
    this.#state.isClosing = true;
    for (const [driver, policy] of this.#policies) {
      if (policy.connection === undefined) {
        driver.abort(retryable("closed", reason));
      } else {
        driver.shutDown({ code: GOING_AWAY, reason });
      }
    }
    const closed = Promise.all(drivers.map((driver) => driver.closed.promise));
    await within(timeoutMs, Promise.all([closed, this.#state.runningHandlers.whenZero()])).catch(() => {
      const late = retryable(
        "timeout",
        `The connection did not close within ${timeoutMs} ms of the gateway's shutdown.`,
      );
      for (const driver of drivers) {
        driver.abort(late);
      }
    });
    await Promise.all([closed, this.#state.admission.close()]);
    await this.#state.sessions.close(new ItlsError("closed", reason));
    const { identity, revocations, cluster } = this.#state;
    identity.stop();
    revocations.close();
    cluster?.erase();
    this.#sealing.erase();
    identity.settings.plainTls?.release();
    for (const store of this.#ownStores) {
      store.clear();
    }
  }
}
