import type { Carrier, CarrierName, DatagramPath } from "../connection/carrier.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionDriver, Policy } from "../connection/driver.js";
import { closeAtEpochEnd } from "../connection/epoch-end.js";
import { withClaim } from "../endpoint/claim.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Pause, Refusal } from "../endpoint/events.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import { describe, type ErrorCode, ItlsError } from "../errors.js";
import type { IdentityPeer, Peer } from "../keys/peer.js";
import type { KeyIdentity } from "../keys/revocation.js";
import type { RevocationFeed } from "../keys/revocation-feed.js";
import type { Authorizer } from "../options/authorize.js";
import { quote } from "../util/options.js";
import type { Admission } from "./admission.js";
import type { ClusterKeys } from "./cluster-keys.js";
import type { ConnectionLimits, Slot } from "./connection-limits.js";
import type { EarlyDataState } from "./early-data.js";
import type { Identity } from "./identity.js";
import type { LatestEpoch } from "./latest-epoch.js";
import type { NameIndex } from "./name-index.js";
import type { Observe } from "./observation.js";
import type { AuthorizeInfo, ErrorInfo, GatewayOptions, Handler } from "./options.js";
import { holderOf } from "./quotas.js";
import type { SpentRecord } from "./spent-record.js";

/** What all of a gateway's connections share. */
export interface GatewayState<Context> {
  readonly earlyData: EarlyDataState;
  readonly admission: Admission;
  readonly spent: SpentRecord;
  /** Only with a shared store. */
  readonly cluster: ClusterKeys | undefined;
  readonly identity: Identity;
  readonly revocations: RevocationFeed;
  readonly observe: Observe;
  readonly psk: GatewayOptions<Context>["psk"];
  readonly authorize: Authorizer<[Peer, AuthorizeInfo], Context>;
  readonly limits: ConnectionLimits;
  readonly latestEpoch: LatestEpoch | undefined;
  readonly handler: Handler<Context>;
  readonly connections: Set<Connection<Context>>;
  readonly byName: NameIndex<ConnectionDriver>;
  /** Handshakes that no work has been spent on yet, oldest first. */
  readonly unstarted: Map<Endpoint, ConnectionDriver>;
  report(error: ItlsError, info: ErrorInfo): void;
}

/** Undefined until the peer has proved that it has a name. */
function peerKeyOf({ peer, keys }: Endpoint): KeyIdentity | undefined {
  const { domain, name, generation } = (peer ?? {}) as IdentityPeer;
  return keys && { domain, name, generation, authority: keys.peer.authority.params, epoch: keys.peer.epoch };
}

/** The key that a gateway's client has used. */
export function keyOf(connection: Connection): KeyIdentity | undefined {
  return peerKeyOf(Connection.endpointOf(connection));
}

// A hook that cannot decide now, its database being down, must not make a fleet give up for good. A program refuses
// with a bare Error, while drivers and bugs throw errors that have a class, a code or a cause of their own.
function refusalFor(thrown: unknown): Refusal {
  if (thrown instanceof ItlsError) {
    return thrown.retryable ? "overloaded" : thrown.code === "revoked" ? "revoked" : "access-denied";
  }
  const isFailure =
    thrown instanceof Error && (thrown.constructor !== Error || "code" in thrown || "cause" in thrown);
  return isFailure ? "overloaded" : "access-denied";
}

function failureOf(what: string, code: ErrorCode, thrown: unknown): ItlsError {
  return thrown instanceof ItlsError
    ? thrown
    : new ItlsError(code, `${what} failed: ${describe(thrown)}`, { cause: thrown });
}

/** The gateway's policy for one client: the answers to its handshake's pauses, and then the handler. */
export class ServerPolicy<Context> implements Policy {
  connection: Connection<Context> | undefined;
  /** Whether the application's own error has been reported as the cause of the end. */
  isReported = false;
  readonly #state: GatewayState<Context>;
  readonly #remoteAddress: string | undefined;
  readonly #carrier: CarrierName;
  readonly #path: DatagramPath | undefined;
  /** Of the cluster keys that its endpoint was given. */
  readonly #generation: string | undefined;
  readonly #acceptedAt = performance.now();
  #context: Context | undefined;
  #peer: Peer | undefined;
  #slot: Slot | undefined;
  #demanded = 0;

  constructor(state: GatewayState<Context>, remoteAddress: string | undefined, { name, path }: Carrier) {
    this.#state = state;
    this.#carrier = name;
    this.#path = path;
    this.#remoteAddress = remoteAddress;
    this.#generation = state.cluster?.generation;
  }

  async keep(event: Parameters<Policy["keep"]>[0]): Promise<void> {
    if (event.type === "ticket") {
      await this.#state.earlyData.keepTicket(event, holderOf(this.#peer));
    }
  }

  async answer(pause: Pause, endpoint: Endpoint): Promise<void> {
    const { earlyData, admission } = this.#state;
    const allowIf = (isAllowed: boolean): void => (isAllowed ? endpoint.proceed() : endpoint.refuse());
    switch (pause.question) {
      case "admit":
        return this.#admit(pause.canChallenge, endpoint);
      case "take-ticket":
        return endpoint.proceed(await earlyData.takeTicket(pause.id));
      case "find-psk":
        return this.#findPsk(pause.identity, endpoint);
      case "spend":
        return allowIf(await this.#spend(pause, endpoint));
      case "check-replay":
        return allowIf(await earlyData.isNewFlight(pause.share, pause.time));
      case "work":
        this.#state.unstarted.delete(endpoint);
        // Its state is spent by now, and it owes no cookie, so junk must not push it out of the port.
        if (pause.standing !== "unproven") {
          this.#path?.proved?.("client");
        }
        return admission.work(endpoint, pause, this.#demanded);
      default:
        return this.#authorize(endpoint);
    }
  }

  #admit(canChallenge: boolean, endpoint: Endpoint): void {
    this.#demanded = this.#state.admission.difficultyFor(this.#remoteAddress);
    if (this.#demanded > 0 && canChallenge) {
      this.#state.admission.noteChallenge();
      this.#state.observe({ type: "puzzle", difficulty: this.#demanded });
      endpoint.challenge(this.#demanded);
    } else if (canChallenge && this.#path?.isCrowded?.()) {
      endpoint.challenge(0); // a cookie alone
    } else {
      endpoint.proceed();
    }
  }

  // Only what is new is charged to its holder, since anyone can replay a hello.
  async #spend(pause: Pause & { question: "spend" }, endpoint: Endpoint): Promise<boolean> {
    const { earlyData, spent, cluster } = this.#state;
    const { kind, id, count, lifetimeSeconds } = pause;
    // Puzzles must work while the store is down, so a solution is good once at each gateway.
    if (kind === "solution") {
      return spent.spend(id, count, lifetimeSeconds);
    }
    const isBinder = kind === "psk-binder";
    const holder = holderOf(endpoint.claimedPeer(isBinder ? "psk" : "identity"));
    // A chain has one entry here, and in a shared store one for each link.
    const addsEntry = isBinder || cluster !== undefined || !spent.has(id);
    if (addsEntry && !spent.quota.hasRoomFor(holder)) {
      return false;
    }
    // An external PSK outlives this process, so its first flights are recorded in the store.
    const isNew = isBinder
      ? await earlyData.isNewBinder(id, lifetimeSeconds)
      : spent.spend(id, count, lifetimeSeconds);
    if (isNew && addsEntry) {
      spent.quota.charge(holder, lifetimeSeconds);
    }
    return (
      isNew && (isBinder || cluster === undefined || earlyData.isUnspent(pause, cluster, this.#generation))
    );
  }

  async #findPsk(identity: string | undefined, endpoint: Endpoint): Promise<void> {
    try {
      endpoint.proceed((identity !== undefined && (await this.#state.psk?.(identity))) || undefined);
    } catch (thrown) {
      this.report(failureOf("The psk hook", "internal", thrown), endpoint, "psk");
      endpoint.refuse("overloaded");
    }
  }

  async #authorize(endpoint: Endpoint): Promise<void> {
    const { authorize, limits, revocations } = this.#state;
    const { mode } = endpoint.handshake as HandshakeInfo;
    this.#peer = endpoint.peer;
    if (endpoint.keys !== undefined) {
      this.#state.latestEpoch?.note(endpoint.keys.own);
      // If it throws, so does this, and the handshake ends with its error.
      await revocations.loaded();
    }
    if (this.#revocation(endpoint) !== undefined) {
      return endpoint.refuse("revoked");
    }
    // A connection that ended during that wait would never release its slot.
    if (!endpoint.paused) {
      return;
    }
    this.#slot = limits.take(endpoint.peer as Peer, this.#carrier);
    let admitted: { readonly context: Context } | undefined;
    try {
      admitted = await authorize(endpoint.peer as Peer, {
        remoteAddress: this.#remoteAddress,
        alpn: endpoint.alpn,
        mode,
      });
    } catch (thrown) {
      this.report(failureOf("authorize", "access-denied", thrown), endpoint, "authorize");
      endpoint.refuse(refusalFor(thrown));
      return;
    }
    if (this.#revocation(endpoint) !== undefined) {
      endpoint.refuse("revoked");
    } else if (admitted === undefined) {
      endpoint.refuse();
    } else {
      this.#context = admitted.context;
      endpoint.proceed();
    }
  }

  /** Called once, when the connection has ended. */
  releaseSlot(): void {
    if (this.#slot !== undefined) {
      this.#state.limits.release(this.#slot);
    }
  }

  #revocation(endpoint: Endpoint): ItlsError | undefined {
    const key = peerKeyOf(endpoint);
    return key !== undefined && this.#state.revocations.covers(key)
      ? new ItlsError("revoked", `${quote(key.name)} of ${quote(key.domain)} has been revoked.`)
      : undefined;
  }

  /** Ends the connection if its peer has been revoked, or its authority is no longer accepted. */
  review(driver: ConnectionDriver): void {
    const revoked = this.#revocation(driver.endpoint);
    const key = driver.endpoint.keys?.peer;
    if (revoked !== undefined) {
      driver.abort(revoked);
    } else if (this.connection !== undefined && key !== undefined && !this.#state.identity.accepts(key)) {
      driver.endEpoch();
    }
  }

  async serve(driver: ConnectionDriver): Promise<void> {
    const connection = new Connection(driver, this.#context as Context, this.#remoteAddress);
    const { connections, handler, identity, observe } = this.#state;
    const { peer, handshake } = connection;
    this.connection = connection;
    connections.add(connection);
    this.#state.byName.add(peer, driver);
    observe({ type: "handshake", peer, handshake, durationMs: performance.now() - this.#acceptedAt });
    closeAtEpochEnd(driver, identity.settings);
    this.review(driver);
    try {
      await handler(connection);
    } catch (thrown) {
      // A handler that ends because its connection did has done nothing wrong, unless it leaves messages unread.
      const followsTheEnd = thrown instanceof ItlsError && (!connection.canSend || driver.peerHasEnded);
      if (!followsTheEnd || (driver.inbox.wasAsked && !driver.inbox.isEmpty)) {
        this.report(failureOf("The handler", "internal", thrown), driver.endpoint, "handler");
        driver.abort(new ItlsError("internal", `The handler failed: ${describe(thrown)}`, { cause: thrown }));
      }
    }
  }

  report(error: ItlsError, { peer, claimed }: Endpoint, source: ErrorInfo["source"]): void {
    this.isReported = true;
    this.#state.report(claimed ? withClaim(error, claimed) : error, {
      remoteAddress: this.#remoteAddress,
      peer,
      claimed,
      source,
    });
  }
}
