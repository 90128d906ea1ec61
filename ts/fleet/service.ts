import type { Connection } from "../connection/connection.js";
import { asItlsError, describe, ItlsError, invalidArgument } from "../errors.js";
import { CONNECTION_LIMIT_OPTIONS } from "../gateway/connection-limits.js";
import type { GatewayCloseOptions } from "../gateway/gateway.js";
import { Authority } from "../keys/authority.js";
import type { ItlsCredential } from "../keys/credential.js";
import { epochAt, type PublicAuthority } from "../keys/params.js";
import type { RevocationSource } from "../keys/revocation-source.js";
import { type Duration, MAX_DEFAULT_EPOCHS, MAX_EPOCHS, secondsOf, YEAR } from "../keys/validity.js";
import { COMPACT_SUFFIX, ENROL_ALPN, FOLLOW_ALPN, RENEW_ALPN, SERVICE_NAME } from "../lifecycle/messages.js";
import { STREAM_PORT_OPTIONS } from "../listen.js";
import { type ListeningGateway, type ListenOptions, listen } from "../node.js";
import { type ConnectionSettings, warnerFor } from "../options/connection.js";
import { ignore, notify } from "../util/async.js";
import { checkOptions, pick } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { Exchanges, type Source } from "./exchanges.js";
import { Ledger } from "./ledger.js";
import { watchLedger } from "./ledger-watch.js";
import { FleetLog } from "./log.js";
import { mirrorRevocations } from "./mirror.js";
import { Registrar } from "./registrar.js";
import { RevocationPublisher } from "./revocation-publisher.js";
import { type ServiceEpochs, serviceEpochs } from "./service-epochs.js";
import { ServiceQuota } from "./service-quota.js";

const PASSED_ON = [
  ...STREAM_PORT_OPTIONS,
  ...CONNECTION_LIMIT_OPTIONS,
  "threads",
  "puzzles",
  "handshakeTimeoutMs",
  "observe",
  "onError",
  "onWarning",
  "now",
] as const;

export interface ServiceOptions extends Pick<ListenOptions, (typeof PASSED_ON)[number]> {
  authority: Authority;
  log: FleetLog;
  /** How long after its end a credential can be renewed. Default: a year, or 400 epochs if that is less. */
  grace?: Duration | undefined;
  /** The gateways' store. Revocations are copied between it and the log. */
  store?: RevocationSource | undefined;
}

const EPOCH_CHECK_MS = 500;

function graceOf({ epochSeconds }: Authority, grace: Duration | undefined): number {
  const usual = Math.min(YEAR, MAX_DEFAULT_EPOCHS * epochSeconds);
  const seconds = Math.ceil(secondsOf(grace ?? usual, "grace", { orNone: true }));
  if (epochSeconds > 0 && (seconds / epochSeconds > MAX_EPOCHS || seconds >= 2 ** 32)) {
    throw invalidArgument(
      `grace can span at most ${MAX_EPOCHS} epochs, since the service needs a key for each.`,
    );
  }
  return epochSeconds === 0 ? 0 : seconds;
}

/** A device speaks in an epoch and under an authority of its own, so the service has a key for each that it allows. */
function serviceCredential(
  authority: Authority,
  epochsOf: (authority: PublicAuthority) => ServiceEpochs,
): Promise<ItlsCredential> {
  return authority.extract({ name: SERVICE_NAME, generation: 0 }, (masterKey, role) =>
    role === "server" ? [...epochsOf(masterKey.authority).held] : [],
  );
}

/**
 * Enrols and renews devices, and distributes revocations. It holds the master secret, so run it on a machine that
 * does nothing else.
 */
export class AuthorityService {
  readonly #ledger: Ledger;
  readonly #registrar: Registrar;
  readonly #publisher: RevocationPublisher;
  readonly #quota: ServiceQuota;
  readonly #options: ServiceOptions;
  readonly #graceSeconds: number;
  readonly #now: () => number;
  readonly #warn: ConnectionSettings["warn"];
  readonly #timer = new Timer("background");
  #gateway!: ListeningGateway;
  #stopMirror = ignore;
  #stopWatching = ignore;
  #isLogFailing = false;
  /** What its keys were last chosen for. */
  #keysBasis = "";
  #earliestMs = 0;
  #reloading: Promise<unknown> = Promise.resolve();

  private constructor(options: ServiceOptions, ledger: Ledger) {
    this.#options = options;
    this.#ledger = ledger;
    this.#now = options.now ?? (() => Date.now());
    this.#warn = warnerFor(options);
    this.#graceSeconds = graceOf(options.authority, options.grace);
    this.#registrar = new Registrar(options.authority, ledger, this.#graceSeconds, this.#now);
    this.#publisher = new RevocationPublisher(ledger);
    this.#quota = new ServiceQuota(ledger);
  }

  static async start(options: ServiceOptions): Promise<AuthorityService> {
    checkOptions(options, [...PASSED_ON, "authority", "log", "grace", "store"], "The authority service");
    if (!(options.authority instanceof Authority && options.log instanceof FleetLog)) {
      throw invalidArgument("The authority service needs authority, an Authority, and log, a FleetLog.");
    }
    const ledger = await Ledger.open(options.log, options.authority);
    // A log or a mark that cannot be written is found now, and not at the first renewal.
    await options.log.append([]);
    const service = new AuthorityService(options, ledger);
    await service.#listen();
    service.#stopWatching = watchLedger(ledger, service.#warn, (isFailing) => {
      service.#isLogFailing = isFailing;
      service.#publisher.notePoll(isFailing);
    });
    try {
      await service.#mirror();
    } catch (error) {
      await service.close();
      throw error;
    }
    return service;
  }

  get url(): string {
    return this.#gateway.url;
  }

  get urls(): string[] {
    return this.#gateway.urls;
  }

  /** Continues with a successor of the authority, after a rotation. */
  reload(authority: Authority): Promise<void> {
    const done = this.#reloading.then(() => this.#reload(authority));
    this.#reloading = done.catch(ignore);
    return done;
  }

  async close(options?: GatewayCloseOptions): Promise<void> {
    this.#timer.clear();
    this.#stopMirror();
    this.#stopWatching();
    this.#publisher.close();
    await this.#gateway.close(options);
  }

  async #listen(): Promise<void> {
    const { authority } = this.#options;
    const exchanges = new Exchanges(this.#registrar, this.#publisher, this.#quota, {
      report: (...what) => this.#report(...what),
    });
    this.#keysBasis = this.#basis();
    const { credential, epochs } = await this.#keysOf(authority);
    this.#earliestMs = epochs.earliestMs;
    this.#gateway = await listen<unknown>(
      {
        ...pick(this.#options, PASSED_ON),
        // Its own key is never near its end: it makes the next itself.
        onWarning: ({ code, message }) =>
          this.#warn(code, code === "credential-expiring" ? undefined : message),
        credential,
        now: () => Math.max(this.#now(), this.#earliestMs),
        psk: (id) => this.#registrar.keyOfToken(id).then((key) => key && { key }),
        alpn: [ENROL_ALPN, RENEW_ALPN, FOLLOW_ALPN, ENROL_ALPN + COMPACT_SUFFIX, RENEW_ALPN + COMPACT_SUFFIX],
        authorize: (peer, { alpn }) => alpn?.startsWith(ENROL_ALPN) === (peer.kind === "psk"),
        maxConnectionsPerIdentity: this.#quota.maxPerName,
        isReady: () => !this.#isLogFailing,
        tickets: false,
        resumption: false,
      },
      (connection) => exchanges.serve(connection),
    );
    this.#gateway.acceptEndedEpochs(Math.max(1, epochs.graceSeconds));
    this.#followEpochs();
  }

  async #mirror(): Promise<void> {
    const { authority, store } = this.#options;
    if (store !== undefined) {
      const terms = { domain: authority.domain, warn: this.#warn };
      this.#stopMirror = await mirrorRevocations(this.#publisher, store, terms);
    }
  }

  #basis(): string {
    return `${epochAt(this.#registrar.authority.masterKeys()[0].authority, this.#now())} ${this.#ledger.gatewayEpoch}`;
  }

  async #keysOf(authority: Authority): Promise<{ credential: ItlsCredential; epochs: ServiceEpochs }> {
    const [nowMs, { gatewayEpoch }] = [this.#now(), this.#ledger];
    const epochsOf = (each: PublicAuthority) => serviceEpochs(each, this.#graceSeconds, nowMs, gatewayEpoch);
    return {
      credential: await serviceCredential(authority, epochsOf),
      epochs: epochsOf(authority.masterKeys()[0].authority),
    };
  }

  #followEpochs(): void {
    this.#timer.set(EPOCH_CHECK_MS, () => this.#followEpochs());
    if (this.#keysBasis !== this.#basis()) {
      this.#keysBasis = this.#basis();
      this.#reloading = this.#reloading
        .then(() => this.#reload(this.#registrar.authority))
        .catch((error) => this.#report(error, "handler"));
    }
  }

  async #reload(authority: Authority): Promise<void> {
    const line = [authority.params, ...authority.predecessors.map(({ params }) => params)];
    if (!line.includes(this.#registrar.authority.params)) {
      throw new ItlsError(
        "invalid-authority",
        "That authority is neither the one in service nor its successor.",
      );
    }
    const isSuccessor = authority.params !== this.#registrar.authority.params;
    const { credential, epochs } = await this.#keysOf(authority);
    this.#earliestMs = epochs.earliestMs;
    this.#gateway.reload({ credential });
    this.#gateway.acceptEndedEpochs(Math.max(1, epochs.graceSeconds));
    this.#registrar.authority = authority;
    // This comes last, so that a log that fails cannot keep a compromised secret in service.
    if (isSuccessor) {
      await Ledger.open(this.#options.log, authority);
    }
  }

  #report(error: unknown, source: Source, connection?: Connection): void {
    const logOwn = (): unknown =>
      source === "handler" && console.error(`itls: the authority service failed: ${describe(error)}`);
    notify(this.#options.onError ?? logOwn, asItlsError(error, "internal", "The authority service failed"), {
      remoteAddress: connection?.remoteAddress,
      peer: connection?.peer,
      source,
    });
  }
}
