import { Connection } from "../connection/connection.js";
import type { Endpoint } from "../connection/endpoint.js";
import type { Pause, Refusal } from "../connection/events.js";
import type { HandshakeInfo, Peer } from "../connection/facts.js";
import type { Link, Policy } from "../connection/link.js";
import { describe, ItlsError } from "../errors.js";
import type { Admission } from "./admission.js";
import type { EarlyDataState } from "./early-data.js";
import type { ErrorInfo, GatewayOptions, Handler } from "./options.js";
import type { SpentRecord } from "./spent-record.js";

/** What all of a gateway's connections share. */
export interface Premises<Context> {
  readonly earlyData: EarlyDataState;
  readonly admission: Admission;
  readonly spent: SpentRecord;
  readonly psk: GatewayOptions<Context>["psk"];
  readonly authorize: GatewayOptions<Context>["authorize"];
  readonly handler: Handler<Context>;
  readonly connections: Set<Connection<Context>>;
  /** Handshakes that no work has been spent on yet, oldest first. */
  readonly strangers: Map<Endpoint, Link>;
  report(error: unknown, info: ErrorInfo): void;
}

const MIN_BINDER_SIZE = 32;

// A hook that cannot decide now, its database being down, must not make a fleet give up for good.
function refusalFor(thrown: unknown): Refusal {
  if (thrown instanceof ItlsError && thrown.retryable) {
    return "overloaded";
  }
  return thrown instanceof ItlsError && thrown.code === "revoked" ? "revoked" : "access-denied";
}

/** The gateway's policy for one client: the answers to its handshake's pauses, and then the handler. */
export class Visit<Context> implements Policy {
  connection: Connection<Context> | undefined;
  /** Whether the application's own error has been reported as the cause of the end. */
  isReported = false;
  readonly #premises: Premises<Context>;
  readonly #remoteAddress: string | undefined;
  #context: Context | undefined;
  #demanded = 0;

  constructor(premises: Premises<Context>, remoteAddress: string | undefined) {
    this.#premises = premises;
    this.#remoteAddress = remoteAddress;
  }

  async keep(event: Parameters<Policy["keep"]>[0]): Promise<void> {
    if (event.type === "ticket") {
      await this.#premises.earlyData.keepTicket(event.id, event.state, event.lifetimeSeconds);
    }
  }

  async answer(pause: Pause, endpoint: Endpoint): Promise<void> {
    const { earlyData, admission, spent } = this.#premises;
    const allowIf = (isAllowed: boolean): void => (isAllowed ? endpoint.proceed() : endpoint.refuse());
    switch (pause.question) {
      case "admit":
        return this.#admit(pause.canChallenge, endpoint);
      case "take-ticket":
        return endpoint.proceed(await earlyData.takeTicket(pause.id));
      case "find-psk":
        return this.#findPsk(pause.identity, endpoint);
      case "spend":
        // An external PSK outlives this process, so its first flights are recorded in the store.
        return allowIf(
          pause.id.length >= MIN_BINDER_SIZE
            ? await earlyData.isNewBinder(pause.id, pause.lifetimeSeconds)
            : spent.spend(pause.id, pause.count, pause.lifetimeSeconds),
        );
      case "check-replay":
        return allowIf(await earlyData.isNewFlight(pause.share, pause.time));
      case "work":
        this.#premises.strangers.delete(endpoint);
        return admission.work(endpoint, pause, this.#demanded);
      default:
        return this.#authorize(endpoint);
    }
  }

  #admit(canChallenge: boolean, endpoint: Endpoint): void {
    this.#demanded = this.#premises.admission.difficultyFor(this.#remoteAddress);
    if (this.#demanded > 0 && canChallenge) {
      this.#premises.admission.noteChallenge();
      endpoint.challenge(this.#demanded);
    } else {
      endpoint.proceed();
    }
  }

  async #findPsk(identity: string | undefined, endpoint: Endpoint): Promise<void> {
    try {
      endpoint.proceed(
        identity === undefined ? undefined : ((await this.#premises.psk?.(identity)) ?? undefined),
      );
    } catch (thrown) {
      this.report(thrown, endpoint, "psk");
      endpoint.refuse("overloaded");
    }
  }

  async #authorize(endpoint: Endpoint): Promise<void> {
    const { authorize } = this.#premises;
    const { mode } = endpoint.handshake as HandshakeInfo;
    let verdict: Context | false | undefined;
    try {
      verdict = await authorize?.(endpoint.peer as Peer, {
        remoteAddress: this.#remoteAddress,
        alpn: endpoint.alpn,
        mode,
      });
    } catch (thrown) {
      this.report(thrown, endpoint, "authorize");
      endpoint.refuse(refusalFor(thrown));
      return;
    }
    if (verdict === false) {
      endpoint.refuse();
    } else {
      this.#context = verdict;
      endpoint.proceed();
    }
  }

  async serve(link: Link): Promise<void> {
    const connection = new Connection(link, this.#context as Context, this.#remoteAddress);
    const { connections, handler } = this.#premises;
    this.connection = connection;
    connections.add(connection);
    try {
      await handler(connection);
    } catch (thrown) {
      // A handler that ends because its connection did has done nothing wrong, unless it leaves messages unread.
      const followsTheEnd = thrown instanceof ItlsError && (!connection.canSend || link.peerHasEnded);
      if (!followsTheEnd || (link.inbox.wasAsked && !link.inbox.isEmpty)) {
        this.report(thrown, link.endpoint, "handler");
        link.abort(new ItlsError("internal", `The handler failed: ${describe(thrown)}`, { cause: thrown }));
      }
    }
  }

  report(error: unknown, endpoint: Endpoint, source: ErrorInfo["source"]): void {
    this.isReported = true;
    this.#premises.report(error, { remoteAddress: this.#remoteAddress, peer: endpoint.peer, source });
  }
}
