import { type CloseOptions, GOING_AWAY } from "../endpoint/control.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import { type ItlsError, retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { Timer, Watchdog } from "../util/timer.js";
import { Liveness, type LivenessSubject } from "./liveness.js";

export interface TimeoutsOwner {
  readonly endpoint: Endpoint;
  readonly settings: ConnectionSettings;
  readonly isReliable: boolean;
  /** It has stopped reading, and so could not hear the answer to a ping. */
  readonly isInputPaused: boolean;
  run(): void;
  close(options: CloseOptions): void;
  abort(error: ItlsError): void;
}

export function handshakeTimeout(ms: number): ItlsError {
  return retryable(
    "timeout",
    `The handshake did not finish within ${ms} ms. Check that the peer speaks iTLS, or raise handshakeTimeoutMs.`,
  );
}

/** Ends a connection whose handshake takes too long, that is not used, or whose peer has vanished. */
export class Timeouts implements LivenessSubject {
  readonly #owner: TimeoutsOwner;
  #handshake: Timer | undefined;
  #idleness: Watchdog | undefined;
  #liveness: Liveness | undefined;

  constructor(owner: TimeoutsOwner) {
    this.#owner = owner;
  }

  limitHandshake(): void {
    const ms = this.#owner.settings.handshakeTimeoutMs;
    this.#handshake = new Timer("foreground");
    this.#handshake.set(ms, () => this.#owner.abort(handshakeTimeout(ms)));
  }

  stopLimitingHandshake(): void {
    this.#handshake?.clear();
    this.#handshake = undefined;
  }

  /** The connection has opened. */
  start(): void {
    const owner = this.#owner;
    const { liveness, idleTimeoutMs } = owner.settings;
    // `connect` has limited it so far. From here, a gateway that drops a datagram client gives no sign.
    if (owner.endpoint.role === "client" && !owner.isReliable) {
      this.limitHandshake();
    }
    if (idleTimeoutMs !== undefined) {
      const close = (): void => owner.close({ code: GOING_AWAY, reason: "idle timeout" });
      this.#idleness = new Watchdog("background", () => idleTimeoutMs, close);
      this.#idleness.check();
    }
    if (liveness !== undefined && !(owner.endpoint.isStream && owner.isReliable)) {
      this.#liveness = new Liveness(liveness, this);
    }
  }

  /** A message has been sent or has come. */
  noteUse(): void {
    this.#idleness?.touch();
  }

  heard(): void {
    this.#liveness?.heard();
  }

  /** Finds out soon whether the path still works. */
  probe(): void {
    this.#liveness?.probe();
  }

  /** After either side's close_notify, a ping would get no answer. */
  stopPinging(): void {
    this.#liveness?.stop();
  }

  stop(): void {
    this.stopLimitingHandshake();
    this.#idleness?.stop();
    this.stopPinging();
  }

  get losesPings(): boolean {
    return !this.#owner.isReliable;
  }

  isDeaf(): boolean {
    return this.#owner.isInputPaused;
  }

  ping(): void {
    if (this.#owner.endpoint.canSend) {
      this.#owner.endpoint.ping();
      this.#owner.run();
    }
  }

  giveUp(waitedMs: number): void {
    this.#owner.abort(retryable("timeout", `The peer did not answer a ping in ${waitedMs} ms.`));
  }
}
