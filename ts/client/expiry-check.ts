// Decides whether `credential-expired` ends a client that reconnects. One clock's word is not enough, since a clock
// that is wrong for a moment would then end the client for good.
import type { Connection } from "../connection/connection.js";
import { type ItlsError, retryable } from "../errors.js";
import { type ConnectionOptions, warnerFor } from "../options/connection.js";
import type { ClientProtocolOptions } from "../options/protocol.js";
import type { Store } from "../options/store.js";

type Options = Pick<ClientProtocolOptions, "now"> & Pick<ConnectionOptions, "onWarning">;

/** Connects as the client would, but with these options in place of its own. */
type Probe = (options: typeof PROBE_OPTIONS) => Promise<Connection>;

const SMALLEST_JUMP_MS = 60_000;
/** For how long a clock that has jumped, or that a gateway has contradicted, is not believed. */
const DISTRUST_MS = 600_000;

const NO_STORE: Store = {
  put: async () => {},
  peek: async () => undefined,
  take: async () => undefined,
  add: async () => true,
};

// The probe takes its epoch from the gateway. It sends no data, and keeps nothing of what it is told.
const PROBE_OPTIONS = { clock: "untrusted", store: NO_STORE, earlyData: undefined } as const;

export class ExpiryCheck {
  readonly #now: () => number;
  readonly #warn: ReturnType<typeof warnerFor>;
  /** How far the clock is ahead of the monotonic one. That changes only when it is set, or the machine sleeps. */
  #offsetMs: number;
  #distrustedUntil = -Infinity;
  #hasWarned = false;

  constructor(options: Options) {
    this.#now = options.now ?? (() => Date.now());
    this.#warn = warnerFor(options);
    this.#offsetMs = this.#now() - performance.now();
  }

  /** The same error, unless it is an expiry that may be the clock's fault. That is made retryable. */
  async review(error: ItlsError, probe: Probe): Promise<ItlsError> {
    if (error.code !== "credential-expired" || error.retryable) {
      return error;
    }
    if (!this.#isClockDistrusted() && (await this.#gatewayAgrees(probe))) {
      return error;
    }
    const message = `${error.message} The clock may be wrong, so the client goes on trying.`;
    this.#warn("credential-expiring", this.#hasWarned ? undefined : message);
    this.#hasWarned = true;
    return retryable(error.code, message, error);
  }

  #isClockDistrusted(): boolean {
    const offsetMs = this.#now() - performance.now();
    if (Math.abs(offsetMs - this.#offsetMs) >= SMALLEST_JUMP_MS) {
      this.#offsetMs = offsetMs;
      this.#distrust();
    }
    return performance.now() < this.#distrustedUntil;
  }

  #distrust(): void {
    this.#distrustedUntil = performance.now() + DISTRUST_MS;
  }

  async #gatewayAgrees(probe: Probe): Promise<boolean> {
    try {
      (await probe(PROBE_OPTIONS)).abort();
      this.#distrust();
      return false;
    } catch (error) {
      return (error as ItlsError).code === "epoch-mismatch";
    }
  }
}
