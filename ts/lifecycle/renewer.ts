import { Backoff } from "../client/backoff.js";
import type { ClientTarget, Connect } from "../client/connect.js";
import { describe, ItlsError, invalidArgument } from "../errors.js";
import { type ItlsCredential, keysOf } from "../keys/credential.js";
import { isExpiring } from "../keys/expiry.js";
import type { CredentialSource } from "../keys/keyring.js";
import type { RevocationSource } from "../keys/revocation-source.js";
import {
  type ConnectionOptions,
  type ConnectionSettings,
  delayOption,
  warnerFor,
} from "../options/connection.js";
import { checkStore, type Store } from "../options/store.js";
import { handled, ignore, onAbort } from "../util/async.js";
import { checkOptions, pick } from "../util/options.js";
import { DAY_MS } from "../util/time.js";
import { Timer } from "../util/timer.js";
import { CALL_OPTIONS, type CallOptions } from "./call.js";
import { Follower } from "./follower.js";
import { checkRenewable, renewFor } from "./renew.js";
import { keepInCredential, keepInStore } from "./revocation-keeper.js";

export interface RenewerOptions extends CallOptions, Pick<ConnectionOptions, "onWarning"> {
  credential: ItlsCredential;
  /** Stores the credential whenever it has new keys or revocations. If it throws, it is called again later. */
  save: (credential: ItlsCredential) => unknown;
  /** Where a gateway keeps the fleet's revocations across a restart. Default: in the credential, through `save`. */
  store?: Store | undefined;
  /**
   * How often to ask the service, and so how soon a rotation is noticed. Default: a day, or a quarter of an epoch
   * if that is less.
   */
  checkIntervalMs?: number | undefined;
}

/**
 * Creates a renewer, which first asks the service within half a second. After a failure it warns with
 * `renewal-failed`, and asks again before its usual interval.
 */
export type CreateRenewer = (service: ClientTarget, options: RenewerOptions) => Renewer;

// A program that runs for only a few seconds must check too. If a whole fleet starts as one, the backoff spreads it.
const FIRST_CHECK_WITHIN_MS = 500;
const SHORTEST_GAP_MS = 5000;

function stateOf(credential: ItlsCredential): { credential: ItlsCredential; revision: string } {
  return { credential, revision: keysOf(credential).revocations.revision };
}

/**
 * Keeps a credential renewed. Pass it as the `credential` of a client or a gateway, which then always has the
 * latest, and refuses revoked peers. Only a check that is under way keeps the process running.
 */
export class Renewer implements CredentialSource {
  /** The service's revocations, for a gateway's credential. A gateway that has this renewer reads them by itself. */
  readonly revocations: RevocationSource;
  readonly #renew: (credential: ItlsCredential) => Promise<ItlsCredential>;
  readonly #save: RenewerOptions["save"];
  readonly #warn: ConnectionSettings["warn"];
  readonly #intervalMs: number;
  readonly #timer = new Timer("background");
  readonly #stop = new AbortController();
  #credential: ItlsCredential;
  #saved: { credential: ItlsCredential; revision: string };
  /** Checks and saves each take their turn, so that an older credential is never saved over a newer. */
  #lastCheck: Promise<unknown> = Promise.resolve();
  #lastSave: Promise<unknown> = Promise.resolve();
  #backoff: Backoff | undefined;
  #refreshed: { result: Promise<ItlsCredential>; endedAt: number } | undefined;

  /** @internal */
  constructor(connect: Connect, connectInBackground: Connect, target: ClientTarget, options: RenewerOptions) {
    checkOptions(
      options,
      [...CALL_OPTIONS, "credential", "save", "store", "checkIntervalMs", "onWarning"],
      "createRenewer",
    );
    if (typeof options.save !== "function") {
      throw invalidArgument("createRenewer needs save, a function that stores each new credential.");
    }
    const { credential, store, now = Date.now } = options;
    checkStore(store);
    const epochMs = checkRenewable(credential).authority.epochSeconds * 1000;
    const callOptions = { ...pick(options, CALL_OPTIONS), signal: this.#stop.signal };
    this.#renew = (old) => renewFor(connect)(target, { ...callOptions, credential: old });
    this.#save = options.save;
    this.#warn = warnerFor(options);
    this.#intervalMs =
      delayOption(options.checkIntervalMs, "checkIntervalMs") ?? Math.min(DAY_MS, epochMs / 4 || DAY_MS);
    this.#credential = credential;
    this.#saved = stateOf(credential);
    this.revocations = new Follower({
      service: { connect: connectInBackground, target, options: callOptions },
      keeper:
        store === undefined
          ? keepInCredential(credential, () => this.#saveChanges())
          : keepInStore(store, () => this.#credential),
      warn: this.#warn,
      keys: () => keysOf(this.#credential),
    });
    const isUrgent = credential.roles.some((role) => isExpiring([keysOf(credential)], role, now()));
    this.#checkIn(isUrgent ? 0 : Math.random() * Math.min(FIRST_CHECK_WITHIN_MS, this.#intervalMs));
    const stopListening = onAbort(options.signal, () => this.close());
    onAbort(this.#stop.signal, stopListening);
  }

  get credential(): ItlsCredential {
    return this.#credential;
  }

  /** Asks the service now, and resolves to the credential, new or not. Calls close together share one answer. */
  refresh(): Promise<ItlsCredential> {
    const gapMs = Math.min(SHORTEST_GAP_MS, this.#intervalMs / 2);
    if (this.#refreshed !== undefined && performance.now() - this.#refreshed.endedAt < gapMs) {
      return this.#refreshed.result;
    }
    const refreshed = { result: this.#check(), endedAt: Infinity };
    const noteEnd = (): void => {
      refreshed.endedAt = performance.now();
    };
    refreshed.result.then(noteEnd, noteEnd);
    this.#refreshed = refreshed;
    return refreshed.result;
  }

  /** @internal Goes on with a credential that is saved already, such as one that an operator has put in its file. */
  replace(credential: ItlsCredential): void {
    const keys = checkRenewable(credential);
    const { revocations } = keysOf(this.#credential);
    this.#saved = stateOf(credential);
    revocations.addAll(keys.revocations.all());
    keys.revocations = revocations;
    this.#credential = credential;
    this.#checkIn(0);
  }

  /** Stops renewing, and ends any check that is under way. Connections stay open. */
  close(): void {
    this.#timer.clear();
    this.#stop.abort(new ItlsError("closed", "The renewer is closed."));
  }

  #check(): Promise<ItlsCredential> {
    this.#timer.clear();
    const result = handled(this.#lastCheck.then(() => this.#ask()));
    this.#lastCheck = result.catch(ignore);
    return result;
  }

  async #ask(): Promise<ItlsCredential> {
    const old = this.#credential;
    try {
      const fresh = await this.#renew(old);
      // It may have been replaced meanwhile.
      this.#credential = this.#credential === old ? fresh : this.#credential;
    } catch (error) {
      this.#retryLater(`The credential could not be renewed: ${describe(error)}`);
      // A refusal may have brought revocations.
      await this.#saveChanges().catch(ignore);
      throw error;
    }
    try {
      await this.#saveChanges();
      this.#backoff = undefined;
      this.#checkIn(this.#intervalMs * (1 - Math.random() / 4));
    } catch (error) {
      this.#retryLater(`The renewed credential is in use, but could not be saved: ${describe(error)}`);
    }
    return this.#credential;
  }

  #saveChanges(): Promise<void> {
    const saved = this.#lastSave.then(async () => {
      const state = stateOf(this.#credential);
      if (state.credential !== this.#saved.credential || state.revision !== this.#saved.revision) {
        await this.#save(state.credential);
        this.#saved = state;
      }
    });
    this.#lastSave = saved.catch(ignore);
    return saved;
  }

  #retryLater(message: string): void {
    if (!this.#stop.signal.aborted) {
      const maxMs = Math.ceil(Math.min(this.#intervalMs, DAY_MS / 24));
      this.#backoff ??= new Backoff({ minMs: Math.min(2 * SHORTEST_GAP_MS, maxMs), maxMs });
      this.#warn("renewal-failed", message);
      this.#checkIn(this.#backoff.next());
    }
  }

  #checkIn(delayMs: number): void {
    if (!this.#stop.signal.aborted) {
      this.#timer.set(delayMs, () => {
        this.#refreshed = undefined;
        this.#check();
      });
    }
  }
}

/** The connections of `connectInBackground` do not keep the process running. */
export function createRenewerFor(connect: Connect, connectInBackground = connect): CreateRenewer {
  return (target, options) => new Renewer(connect, connectInBackground, target, options);
}
