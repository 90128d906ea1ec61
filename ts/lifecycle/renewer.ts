import type { Connect } from "../api.js";
import { Backoff } from "../client/backoff.js";
import type { ClientTarget } from "../client/connect.js";
import { describe, ItlsError, invalidArgument } from "../errors.js";
import { type ItlsCredential, keysOf } from "../keys/credential.js";
import { isExpiring } from "../keys/expiry.js";
import type { CredentialSource } from "../keys/keyring.js";
import {
  type ConnectionOptions,
  type ConnectionSettings,
  delayOption,
  warnerFor,
} from "../options/connection.js";
import { handled, onAbort } from "../util/async.js";
import { checkOptions, pick } from "../util/options.js";
import { DAY_MS } from "../util/time.js";
import { Timer } from "../util/timer.js";
import { CALL_OPTIONS, type CallOptions } from "./call.js";
import { checkRenewable, type Renew, renewFor } from "./renew.js";

export interface RenewerOptions extends CallOptions, Pick<ConnectionOptions, "onWarning"> {
  credential: ItlsCredential;
  /** Stores each new credential. If it throws, it is called again later. */
  save: (credential: ItlsCredential) => unknown;
  /** How often to ask, which is how soon a rotation is learnt of. Default: a day, or a quarter of an epoch. */
  checkIntervalMs?: number | undefined;
}

export type CreateRenewer = (service: ClientTarget, options: RenewerOptions) => Renewer;

// A fleet that starts as one spreads its first checks over this long.
const FIRST_CHECK_WITHIN_MS = 60_000;
const SHORTEST_GAP_MS = 5000;

/**
 * Keeps a credential renewed. Pass it as the `credential` of a client or a gateway, which then always has the
 * latest. It does not keep the process running.
 */
export class Renewer implements CredentialSource {
  readonly #renew: (credential: ItlsCredential) => Promise<ItlsCredential>;
  readonly #save: RenewerOptions["save"];
  readonly #warn: ConnectionSettings["warn"];
  readonly #intervalMs: number;
  readonly #timer = new Timer("background");
  readonly #stop = new AbortController();
  #credential: ItlsCredential;
  #saved: ItlsCredential;
  #backoff: Backoff | undefined;
  #check: { result: Promise<ItlsCredential>; endedAt: number } | undefined;

  /** @internal */
  constructor(renew: Renew, target: ClientTarget, options: RenewerOptions) {
    checkOptions(
      options,
      [...CALL_OPTIONS, "credential", "save", "checkIntervalMs", "onWarning"],
      "createRenewer",
    );
    if (typeof options.save !== "function") {
      throw invalidArgument("createRenewer needs save, a function that stores each new credential.");
    }
    const { credential, now = Date.now } = options;
    const epochMs = checkRenewable(credential).authority.epochSeconds * 1000;
    this.#renew = (old) =>
      renew(target, { ...pick(options, CALL_OPTIONS), credential: old, signal: this.#stop.signal });
    this.#save = options.save;
    this.#warn = warnerFor(options);
    this.#intervalMs =
      delayOption(options.checkIntervalMs, "checkIntervalMs") ?? Math.min(DAY_MS, epochMs / 4 || DAY_MS);
    this.#credential = credential;
    this.#saved = credential;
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
    if (this.#check !== undefined && performance.now() - this.#check.endedAt < gapMs) {
      return this.#check.result;
    }
    const check = { result: handled(this.#ask()), endedAt: Infinity };
    const noteEnd = (): void => {
      check.endedAt = performance.now();
    };
    check.result.then(noteEnd, noteEnd);
    this.#check = check;
    return check.result;
  }

  close(): void {
    this.#timer.clear();
    this.#stop.abort(new ItlsError("closed", "The renewer is closed."));
  }

  async #ask(): Promise<ItlsCredential> {
    this.#timer.clear();
    try {
      this.#credential = await this.#renew(this.#credential);
    } catch (error) {
      this.#retryLater(`The credential could not be renewed: ${describe(error)}`);
      throw error;
    }
    try {
      if (this.#saved !== this.#credential) {
        await this.#save(this.#credential);
        this.#saved = this.#credential;
      }
      this.#backoff = undefined;
      this.#checkIn(this.#intervalMs * (1 - Math.random() / 4));
    } catch (error) {
      this.#retryLater(`The renewed credential is in use, but could not be saved: ${describe(error)}`);
    }
    return this.#credential;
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
        this.#check = undefined;
        this.refresh();
      });
    }
  }
}

export function createRenewerFor(connect: Connect): CreateRenewer {
  return (target, options) => new Renewer(renewFor(connect), target, options);
}
