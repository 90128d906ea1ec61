import { asItlsError, type ErrorCode, type ItlsError, retryable } from "../errors.js";
import { isExpiring } from "../keys/expiry.js";
import { type Credentials, keySetsOf, sourceOf } from "../keys/keyring.js";
import { unlessAborted } from "../util/async.js";
import { within } from "../util/timer.js";
import type { ConnectOptions } from "./connect.js";

export type RefreshCredential = (why: {
  error: ItlsError | undefined;
}) => Credentials | undefined | Promise<Credentials | undefined>;

interface KeeperOptions extends Pick<ConnectOptions, "credential" | "clock" | "now"> {
  refreshCredential?: RefreshCredential | undefined;
}

const CREDENTIAL_ERRORS: readonly ErrorCode[] = [
  "credential-expired",
  "invalid-credential",
  "destroyed",
  "epoch-mismatch",
  "unknown-authority",
  "revoked",
  "access-denied",
];

/** A reconnecting client's credential, which is replaced when it is near its end or was refused. */
export class CredentialKeeper {
  readonly #options: KeeperOptions;
  #credential: Credentials | undefined;

  constructor(options: KeeperOptions) {
    this.#options = options;
    this.#credential = options.credential;
  }

  get credential(): Credentials | undefined {
    return this.#credential;
  }

  #refreshHook(): RefreshCredential | undefined {
    const source = sourceOf(this.#credential);
    return (
      this.#options.refreshCredential ?? (source?.refresh && (() => source.refresh?.().then(() => source)))
    );
  }

  couldCure(error: ItlsError | undefined): boolean {
    const refused = error !== undefined && CREDENTIAL_ERRORS.includes(error.code);
    return refused && this.#refreshHook() !== undefined;
  }

  /** Before each attempt. `error` is what ended the last. */
  async refresh(error: ItlsError | undefined, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const { now = Date.now, clock } = this.#options;
    const refreshCredential = this.#refreshHook();
    const refused = this.couldCure(error);
    const expiring =
      clock !== "untrusted" &&
      this.#credential !== undefined &&
      isExpiring(keySetsOf(this.#credential, "client"), "client", now());
    if (refreshCredential === undefined || !(refused || expiring)) {
      return;
    }
    try {
      const asked = (async () => refreshCredential({ error: refused ? error : undefined }))();
      const fresh = (await within(timeoutMs, unlessAborted(asked, signal))) ?? this.#credential;
      keySetsOf(fresh, "client");
      this.#credential = fresh;
    } catch (cause) {
      // The authority's word that the name is revoked is final.
      if (
        refused &&
        this.#options.refreshCredential === undefined &&
        (cause as ItlsError).retryable === false
      ) {
        throw cause;
      }
      // An old credential that was not refused is still worth an attempt.
      if (refused && error?.retryable === false) {
        const { message } = asItlsError(cause, error.code, "It threw");
        throw retryable(error.code, `${error.message} refreshCredential failed. ${message}`, cause);
      }
    }
  }
}
