import type { KeyInUse } from "../endpoint/facts.js";
import { describe } from "../errors.js";
import type { ItlsCredential } from "../keys/credential.js";
import { checkNotExpired, endOf, expiryWarning } from "../keys/expiry.js";
import {
  acceptedAuthorities,
  type Credentials,
  keySetsOf,
  openKeyring,
  sourceOf,
  type Trust,
} from "../keys/keyring.js";
import type { ConnectionSettings } from "../options/connection.js";
import { type Settings, withCore } from "../options/settings.js";
import { checkOptions } from "../util/options.js";
import { Timer } from "../util/timer.js";

export interface ReloadOptions {
  /** Default: the present one. */
  credential?: Credentials | undefined;
  /** Default: the present list. */
  trust?: readonly Trust[] | undefined;
}

const CHECK_MS = 1000;

/** What a gateway holds and whom it believes, which may change while it runs. */
export class Identity {
  readonly #warn: ConnectionSettings["warn"];
  readonly #changed: () => void;
  readonly #timer = new Timer("background");
  #settings: Settings;
  #credential: Credentials | undefined;
  /** What its source had when it was last asked. */
  #seen: ItlsCredential | undefined;
  #accepted = new Set<string>();

  constructor(
    settings: Settings,
    credential: Credentials | undefined,
    warn: ConnectionSettings["warn"],
    changed: () => void,
  ) {
    this.#settings = settings;
    this.#warn = warn;
    this.#changed = changed;
    if (credential !== undefined) {
      this.#take(credential, settings.trust);
    }
  }

  get settings(): Settings {
    this.#followSource();
    return this.#settings;
  }

  /** The parameters of the authorities whose names are accepted. */
  get authorities(): ReadonlySet<string> {
    return this.#accepted;
  }

  accepts({ authority }: KeyInUse): boolean {
    return this.#accepted.has(authority.params);
  }

  /** Changes nothing if it throws. */
  reload(options: ReloadOptions): void {
    checkOptions(options, ["credential", "trust"], "reload");
    this.#take(options.credential ?? this.#credential, options.trust ?? this.#settings.trust);
    this.#changed();
  }

  acceptEndedEpochs(seconds: number): void {
    this.#settings = withCore(this.#settings, { numbers: { grace: seconds } });
  }

  watch(): void {
    const { keys, now } = this.settings;
    this.#warn("credential-expiring", keys && expiryWarning(keys, "server", now()));
    this.#timer.set(CHECK_MS, () => this.watch());
  }

  stop(): void {
    this.#timer.clear();
  }

  #take(credential: Credentials | undefined, trust: readonly Trust[] | undefined): void {
    const { core, now } = this.#settings;
    const keys = keySetsOf(credential, "server");
    // Keys that outlast the present ones are taken whatever the clock says, since it may be wrong just now.
    if (
      this.#credential === undefined ||
      endOf(keys, "server") <= endOf(this.#settings.keys ?? keys, "server")
    ) {
      checkNotExpired(keys, "server", now() - Number(core.numbers["clock-tolerance"]) * 1000);
    }
    // A bad trust list is found now, not by the first client.
    openKeyring(keys, trust).release();
    this.#accepted = acceptedAuthorities(keys, trust);
    this.#settings = { ...this.#settings, keys, trust };
    this.#credential = credential;
    this.#seen = sourceOf(credential)?.credential;
  }

  #followSource(): void {
    const latest = sourceOf(this.#credential)?.credential;
    if (latest !== this.#seen) {
      this.#seen = latest;
      try {
        this.reload({});
      } catch (cause) {
        this.#warn(
          "renewal-failed",
          `The new credential cannot be used, so the old one stays: ${describe(cause)}`,
        );
      }
    }
  }
}
