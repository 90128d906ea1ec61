import type { Carrier, CarrierName, DatagramPath } from "../connection/carrier.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionDriver } from "../connection/driver.js";
import { closeAtEpochEnd } from "../connection/epoch-end.js";
import type { KeptEvent, Policy } from "../connection/policy.js";
import type { Channel, FirstVerdict } from "../delivery/channel.js";
import { deliveryFault, type OpenedFrame, type OpenFrame } from "../delivery/frames.js";
import { randomId, Session } from "../delivery/session.js";
import { withClaim } from "../endpoint/claim.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Pause, Refusal } from "../endpoint/events.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import { describe, type ErrorCode, ItlsError, retryable } from "../errors.js";
import type { IdentityPeer, Peer } from "../keys/peer.js";
import type { KeyIdentity } from "../keys/revocation.js";
import type { RevocationFeed } from "../keys/revocation-feed.js";
import type { Authorizer } from "../options/authorize.js";
import type { Counter } from "../util/counter.js";
import { quote } from "../util/options.js";
import type { Admission, Turn } from "./admission.js";
import type { BufferBudget, BufferHolder } from "./buffer-budget.js";
import type { ClusterKeys } from "./cluster-keys.js";
import type { ConnectionLimits, Slot } from "./connection-limits.js";
import type { EarlyDataState } from "./early-data.js";
import type { FirstMessages } from "./first-messages.js";
import type { Identity } from "./identity.js";
import type { LatestEpoch } from "./latest-epoch.js";
import type { NameIndex } from "./name-index.js";
import type { Observe } from "./observation.js";
import type { OptionalGroups } from "./optional-groups.js";
import type { AuthorizeInfo, ErrorInfo, GatewayOptions, Handler } from "./options.js";
import { holderOf } from "./quotas.js";
import type { ServerSession } from "./server-session.js";
import type { Sessions } from "./sessions.js";
import type { SpentRecord } from "./spent-record.js";

/** What all of a gateway's connections share. */
export interface GatewayState<Context> {
  readonly earlyData: EarlyDataState;
  readonly admission: Admission;
  readonly groups: OptionalGroups;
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
  readonly budget: BufferBudget;
  readonly sessions: Sessions;
  readonly firstMessages: FirstMessages;
  readonly handler: Handler<Context>;
  readonly runningHandlers: Counter;
  isClosing: boolean;
  readonly connections: Set<Connection<Context>>;
  readonly byName: NameIndex<ConnectionDriver>;
  /** Handshakes that no work has been spent on yet, oldest first. */
  readonly unstarted: Map<Endpoint, ConnectionDriver>;
  report(error: ItlsError, info: ErrorInfo): void;
}

// After any other error a client may come back, and its session is kept.
const ENDS_SESSION: readonly ErrorCode[] = ["revoked", "overloaded", "queue-full", "protocol-error"];

/** Undefined until the peer has proved that it has a name. */
function peerKeyOf({ peer, keys }: Endpoint): KeyIdentity | undefined {
  const { domain, name, generation } = (peer ?? {}) as IdentityPeer;
  return keys && { domain, name, generation, authority: keys.peer.authority.params, epoch: keys.peer.epoch };
}

/** The key that a gateway's client has used. */
export function keyOf(connection: Connection): KeyIdentity | undefined {
  return peerKeyOf(Connection.driverOf(connection).endpoint);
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

/** It holds nothing of the connection, which a session outlives. */
function reporter(
  { report }: Pick<GatewayState<unknown>, "report">,
  info: ErrorInfo,
): (error: ItlsError) => void {
  return (error) => report(error, info);
}

function failureOf(what: string, code: ErrorCode, thrown: unknown): ItlsError {
  return thrown instanceof ItlsError
    ? thrown
    : new ItlsError(code, `${what} failed: ${describe(thrown)}`, { cause: thrown });
}

/** The gateway's policy for one client: the answers to its handshake's pauses, and then the handler. */
export class ServerPolicy<Context> implements Policy<ConnectionDriver>, BufferHolder {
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
  /** The proved peer, as quotas know it. */
  #identity = "";
  #driver: ConnectionDriver | undefined;
  #session: ServerSession | undefined;
  #slot: Slot | undefined;
  /** Made only if `authorize` asks for its signal. */
  #gone: AbortController | "gone" | undefined;
  #demanded = 0;
  /** From the request for costly work until the client has proved who it is. */
  #turn: Turn | undefined;

  constructor(state: GatewayState<Context>, remoteAddress: string | undefined, { name, path }: Carrier) {
    this.#state = state;
    this.#carrier = name;
    this.#path = path;
    this.#remoteAddress = remoteAddress;
    this.#generation = state.cluster?.generation;
  }

  async keep(event: KeptEvent): Promise<void> {
    if (event.type === "ticket") {
      await this.#state.earlyData.keepTicket(event, this.#identity);
    }
  }

  async answer(pause: Pause, endpoint: Endpoint): Promise<void> {
    const { earlyData, admission } = this.#state;
    const allowIf = (isAllowed: boolean): void => (isAllowed ? endpoint.proceed() : endpoint.refuse());
    switch (pause.question) {
      case "admit":
        if (this.#state.groups.loading !== undefined) {
          await this.#state.groups.loading;
        }
        return this.#admit(pause.canChallenge, endpoint);
      case "take-ticket":
        return endpoint.proceed(await earlyData.takeTicket(pause.id));
      case "find-psk":
        return this.#findPsk(pause.identity, endpoint);
      case "spend":
        return allowIf(await this.#spend(pause, endpoint));
      case "check-replay":
        allowIf(await earlyData.isNewFlight(pause.share, pause.time));
        // With a hidden name, this pause comes between two jobs.
        return admission.finishWork(endpoint);
      case "work":
        this.#state.unstarted.delete(endpoint);
        // Its state is spent by now, and it owes no cookie, so junk must not push it out of the port.
        if (pause.proof !== "none") {
          this.#path?.proved?.("client");
        }
        this.#turn = admission.work(endpoint, pause, this.#demanded);
        return this.#turn?.done;
      default:
        return this.#authorize(endpoint);
    }
  }

  #admit(canChallenge: boolean, endpoint: Endpoint): void {
    const { admission } = this.#state;
    this.#demanded = admission.difficultyFor(this.#remoteAddress);
    const seconds = canChallenge ? admission.retryAfter() : 0;
    if (seconds > 0) {
      this.#state.observe({ type: "busy", retryAfterMs: 1000 * seconds });
      endpoint.turnAway(seconds);
    } else if (this.#demanded > 0 && canChallenge) {
      admission.noteChallenge();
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
    this.#identity = holderOf(endpoint.peer);
    if (this.#revocation(endpoint) === undefined) {
      this.#turn?.proved(this.#identity);
      this.#turn = undefined;
    }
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
    const goneSignal = (): AbortSignal => this.#goneSignal();
    let admitted: { readonly context: Context } | undefined;
    try {
      admitted = await authorize(endpoint.peer as Peer, {
        remoteAddress: this.#remoteAddress,
        alpn: endpoint.alpn,
        mode,
        reliable: this.#path === undefined,
        get signal() {
          return goneSignal();
        },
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

  #goneSignal(): AbortSignal {
    this.#gone ??= new AbortController();
    return this.#gone === "gone" ? AbortSignal.abort() : this.#gone.signal;
  }

  /** Called once, when the connection has ended. */
  releaseSlot(): void {
    if (this.#gone instanceof AbortController) {
      this.#gone.abort();
    }
    this.#gone = "gone";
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

  onOpen(driver: ConnectionDriver): void {
    const { delivery } = driver.endpoint;
    this.#driver = driver;
    if (!delivery?.hasSession) {
      const session = new Session("connection");
      session.peerStream = delivery?.helloId ?? randomId();
      session.ownStream = `${session.peerStream}.0`;
      driver.attach(session).start();
      this.#serve(driver);
    }
  }

  async onSessionFrame(frame: OpenFrame | OpenedFrame, driver: ConnectionDriver): Promise<void> {
    const { endpoint } = driver;
    if (frame.type !== "open" || driver.channel !== undefined || this.#session !== undefined) {
      throw deliveryFault(`${frame.type} is out of place`);
    }
    if (frame.attempt === 0) {
      throw deliveryFault("its first attempt is not 1");
    }
    // A replacement for a stolen device has the same name, and must share no session with it.
    const id = `${(endpoint.peer as IdentityPeer).generation ?? 0}/${frame.id}`;
    const info: ErrorInfo = { remoteAddress: this.#remoteAddress, peer: endpoint.peer, source: "connection" };
    this.#session = this.#state.sessions.find(this.#identity, id);
    if (await this.#session.open(frame, driver, reporter(this.#state, info))) {
      this.#serve(driver);
    }
  }

  admitFirst(isRepeat: boolean, driver: ConnectionDriver): Promise<FirstVerdict> {
    const helloId = driver.endpoint.delivery?.helloId as string;
    return this.#state.firstMessages.admit(this.#identity, helloId, isRepeat, () => driver.hasEnded);
  }

  beforeMessage(): Promise<void> | undefined {
    return this.#session?.beforeMessage();
  }

  // What is unread when a connection ends is still held, for as long as a handler or a loop may read it.
  afterRun(driver: ConnectionDriver): void {
    const { channel, hasEnded } = driver;
    if (this.#turn !== undefined && (hasEnded || (driver.hasInputEnded && this.#turn.needsClient))) {
      this.#turn.abandon();
      this.#turn = undefined;
      if (!hasEnded) {
        driver.abort(
          retryable("connection-lost", "The client left while its handshake waited for its turn."),
        );
      }
      return;
    }
    const inbox = channel?.inbox;
    const unread = inbox && (!hasEnded || inbox.hasHandler || inbox.hasLoop) ? inbox.bufferedBytes : 0;
    const unsent = channel === undefined || hasEnded ? 0 : channel.session.bufferedBytes;
    if (this.#driver !== undefined) {
      this.#state.budget.update(this.#identity, this, driver.bufferedBytes + unread + unsent);
    }
  }

  evict(error: ItlsError): void {
    const driver = this.#driver as ConnectionDriver;
    driver.channel?.inbox.discard(error);
    driver.abort(error);
  }

  onEnd(driver: ConnectionDriver, error: ItlsError | undefined): boolean {
    const hasLeft =
      error === undefined ? !driver.channel?.peerEnd?.returns : ENDS_SESSION.includes(error.code);
    const goesOn =
      this.#session !== undefined && !this.#state.isClosing && (!hasLeft || driver.channel === undefined);
    this.#session?.onEnd(driver, goesOn);
    if (driver.channel !== undefined) {
      driver.channel.inbox.onRead = () => this.#onLateRead(driver);
    }
    this.afterRun(driver);
    return goesOn;
  }

  /** What a connection has left unread is not delivered once its sender is revoked. */
  #onLateRead(driver: ConnectionDriver): void {
    const revoked = this.#revocation(driver.endpoint);
    if (revoked !== undefined) {
      driver.channel?.inbox.discard(revoked);
    }
    this.afterRun(driver);
  }

  #serve(driver: ConnectionDriver): void {
    const connection = new Connection(driver, this.#context as Context, this.#remoteAddress);
    const { connections, handler, identity, observe, runningHandlers } = this.#state;
    const { peer, handshake } = connection;
    this.connection = connection;
    connections.add(connection);
    this.#state.byName.add(peer, driver);
    observe({ type: "handshake", peer, handshake, durationMs: performance.now() - this.#acceptedAt });
    driver.opened.resolve();
    closeAtEpochEnd(driver, identity.settings);
    this.review(driver);
    (driver.channel as Channel).inbox.hasHandler = true;
    runningHandlers.increment();
    // An `await` here would keep this call's frame for as long as the connection lasts.
    let running: unknown;
    try {
      running = handler(connection);
    } catch (thrown) {
      running = Promise.reject(thrown);
    }
    Promise.resolve(running).then(this.#onHandlerReturned.bind(this), this.#onHandlerThrew.bind(this));
  }

  #onHandlerReturned(): void {
    const { inbox } = (this.#driver as ConnectionDriver).channel as Channel;
    // A loop that the handler has left running is not done with its message.
    if (!inbox.hasLoop) {
      inbox.markHandled();
    }
    this.#afterHandler();
  }

  #afterHandler(): void {
    const driver = this.#driver as ConnectionDriver;
    const { inbox, session } = driver.channel as Channel;
    inbox.hasHandler = false;
    session.inboxChanged();
    this.afterRun(driver);
    this.#state.runningHandlers.decrement();
  }

  #onHandlerThrew(thrown: unknown): void {
    const driver = this.#driver as ConnectionDriver;
    const { inbox } = driver.channel as Channel;
    const isAfterEnd = thrown instanceof ItlsError && (!driver.canSend || driver.peerHasEnded);
    const followsTheEnd = isAfterEnd && (driver.isOwnEnd(thrown) || !inbox.hasInHand);
    // A handler that has answered a message and sends until the close, as for a subscription, is done with that message.
    const isDone = followsTheEnd && inbox.hasAnswered && driver.error?.code === "closed";
    isDone ? inbox.markHandled() : inbox.markFailed();
    // One that ends because its connection did has done nothing wrong, unless it leaves messages unread.
    if (!followsTheEnd || (inbox.wasAsked && !inbox.isEmpty && this.#session === undefined)) {
      this.report(failureOf("The handler", "internal", thrown), driver.endpoint, "handler");
      driver.abort(new ItlsError("internal", `The handler failed: ${describe(thrown)}`, { cause: thrown }));
    }
    this.#afterHandler();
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
