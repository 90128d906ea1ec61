import type { Random } from "../engine/engine.js";
import { invalidArgument } from "../errors.js";
import type { Credentials, Trust } from "../keys/keyring.js";
import type { AuthorityParams } from "../keys/params.js";
import type { IdentityPeer } from "../keys/peer.js";
import type { RevocationSource } from "../keys/revocation-source.js";
import type { AuthorizeHook } from "../options/authorize.js";
import { type Warning, warnerFor } from "../options/connection.js";
import type { Store } from "../options/store.js";
import { checkFunctions, integerOption, quote } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";

interface CommonOptions {
  /** A client's credential for a sealer, and a server's for an opener. It may be a list, or a renewer. */
  credential: Credentials;
  /** How far a sender's clock may be ahead, and how far into a neighbouring epoch a key is good. Default 300. */
  clockToleranceSeconds?: number | undefined;
  /** The clock, in milliseconds. Default `Date.now`. */
  now?: (() => number) | undefined;
  /** Default `console.warn`. */
  onWarning?: ((warning: Warning) => void) | undefined;
}

export interface SealerOptions extends CommonOptions {
  /** The gateway's name. With `authority`, only the credential's keys under that one are used. */
  peer: string | { name: string; authority?: AuthorityParams | undefined };
  /**
   * Adds an ephemeral share to each header, so that this credential, if stolen later, does not open what it sealed.
   * Each header then costs 48 more bytes, and a pairing on each side. Default false.
   */
  ephemeral?: boolean | undefined;
  /**
   * With "untrusted", no time is sent, which saves 4 bytes, and the key nearest to `now` is used
   * (docs/one-pass.md#age-and-epochs). Default "trusted".
   */
  clock?: "trusted" | "untrusted" | undefined;
  /** Default `crypto.getRandomValues`. */
  random?: Random | undefined;
}

export interface OpenerOptions<Context = unknown> extends CommonOptions {
  /** The replay record. Every opener of this name must share it, and it should outlast them. */
  store: Store;
  /** Successors, if `credential` lists credentials of several authorities. */
  trust?: readonly Trust[] | undefined;
  /** How long after it was sealed a message is opened. Default a day; at most 30 days. */
  maxAgeSeconds?: number | undefined;
  /** How far the clocks of openers that share the store may be from each other. Default 0. */
  clockErrorSeconds?: number | undefined;
  /** Whether to open messages that carry no time. Default true. */
  clockless?: boolean | undefined;
  /**
   * Runs for each authentic message or segment, replays included. A truthy result admits it, and becomes `context`.
   * Any other result, or a throw, refuses it.
   */
  authorize?: AuthorizeHook<[peer: IdentityPeer], Context> | undefined;
  /** As for a gateway. A store that can share revocations is a source without being listed. */
  revocations?: RevocationSource | readonly RevocationSource[] | undefined;
  /** How many senders' pairwise secrets are kept. The least recently used goes first. Default 10,000. */
  maxSenders?: number | undefined;
  /** How many packets a second may cost a pairing and then be refused. Default 20. */
  maxFailuresPerSecond?: number | undefined;
}

const COMMON_OPTIONS = ["credential", "clockToleranceSeconds", "now", "onWarning"] as const;
export const sealerOptions = (): string[] => [...COMMON_OPTIONS, "peer", "ephemeral", "clock", "random"];
export const openerOptions = (): string[] => [
  ...COMMON_OPTIONS,
  "store",
  "trust",
  "maxAgeSeconds",
  "clockErrorSeconds",
  "clockless",
  "authorize",
  "revocations",
  "maxSenders",
  "maxFailuresPerSecond",
];

export interface CommonSettings {
  readonly toleranceSeconds: number;
  now(): number;
  warn(code: Warning["code"], message: string | undefined): void;
}

export function commonSettings(options: CommonOptions): CommonSettings {
  checkFunctions(options, ["now"]);
  const { now = () => Date.now() } = options;
  return {
    toleranceSeconds:
      integerOption(options.clockToleranceSeconds, "clockToleranceSeconds", 0, DAY_SECONDS) ?? 300,
    // NaN would pass every check of a message's age.
    now() {
      const time = now();
      if (!Number.isFinite(time)) {
        throw invalidArgument(`now must return a number of milliseconds, not ${quote(time)}.`);
      }
      return time;
    },
    warn: warnerFor(options),
  };
}
