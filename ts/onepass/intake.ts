// The checks that a message and a segment both pass, cheapest first.

import type { Engine } from "../engine/engine.js";
import { faultError } from "../engine/faults.js";
import { type HeaderPacket, parsePacket, type SamplePacket } from "../engine/onepass.js";
import { describe, ItlsError, invalidArgument, retryable } from "../errors.js";
import type { KeySet } from "../keys/credential.js";
import { checkNotExpired, expiryWarning } from "../keys/expiry.js";
import { acceptedAuthorities } from "../keys/keyring.js";
import { parseWireName } from "../keys/name.js";
import type { IdentityPeer } from "../keys/peer.js";
import { RevocationFeed } from "../keys/revocation-feed.js";
import { type Authorizer, authorizer } from "../options/authorize.js";
import { checkStore } from "../options/store.js";
import { handled } from "../util/async.js";
import { fromUtf8, toBase64Url, viewOf } from "../util/bytes.js";
import { checkFunctions, checkOptions, flagOption, integerOption, quote } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";
import { HeldKeys } from "./held-keys.js";
import type { Origin } from "./opened.js";
import { checkAge, type Dating, OpenedRecord, type Terms } from "./opened-record.js";
import { type CommonSettings, commonSettings, type OpenerOptions, openerOptions } from "./options.js";
import { type Proof, Senders } from "./senders.js";

const LONGEST_AGE_DAYS = 30;

/** A header whose tag has verified. Its holder releases the series. */
export interface Authentic extends Proof {
  readonly packet: HeaderPacket;
  readonly id: string;
  readonly peer: IdentityPeer;
  readonly keys: KeySet;
  readonly dating: Dating;
}

export class Intake<Context> {
  readonly record: OpenedRecord;
  readonly revocations: RevocationFeed;
  readonly #engine: Engine;
  readonly #settings: CommonSettings;
  readonly #terms: Terms;
  readonly #keys: HeldKeys;
  readonly #senders: Senders;
  readonly #acceptsClockless: boolean;
  readonly #authorize: Authorizer<[IdentityPeer], Context>;
  #isClosed = false;

  constructor(options: OpenerOptions<Context>) {
    checkOptions(options, openerOptions(), "An opener");
    checkFunctions(options, ["authorize"]);
    const { store, revocations } = options;
    if (store === undefined) {
      throw invalidArgument("An opener needs a store, such as a FileStore, to remember what it has opened.");
    }
    checkStore(store);
    this.#settings = commonSettings(options);
    const { toleranceSeconds, now, warn } = this.#settings;
    const maxAgeSeconds =
      integerOption(options.maxAgeSeconds, "maxAgeSeconds", 1, LONGEST_AGE_DAYS * DAY_SECONDS) ?? DAY_SECONDS;
    const clockErrorSeconds = integerOption(options.clockErrorSeconds, "clockErrorSeconds", 0, DAY_SECONDS);
    this.#terms = { maxAgeSeconds, toleranceSeconds, clockErrorSeconds: clockErrorSeconds ?? 0 };
    this.#acceptsClockless = flagOption(options.clockless, "clockless") ?? true;
    this.#authorize = authorizer(options.authorize, warn);
    this.#senders = new Senders(
      integerOption(options.maxSenders, "maxSenders", 1, 1_000_000) ?? 10_000,
      integerOption(options.maxFailuresPerSecond, "maxFailuresPerSecond", 1, 1_000_000) ?? 20,
    );
    const oldestUsefulMs = (): number => now() - (maxAgeSeconds + toleranceSeconds) * 1000;
    this.#keys = new HeldKeys(options.credential, options.trust, oldestUsefulMs);
    const sets = this.#keys.present();
    checkNotExpired(sets, "server", oldestUsefulMs());
    warn("credential-expiring", expiryWarning(sets, "server", now()));

    const [{ core, authority, name }] = sets;
    this.#engine = core.engine;
    const authorities = () => acceptedAuthorities(this.#keys.present(), options.trust);
    this.revocations = new RevocationFeed({
      authorities,
      revocations,
      store,
      credential: options.credential,
      warn,
    });
    const firstKeyMs = Math.min(...sets.map((keys) => keys.startMs("server")));
    this.record = new OpenedRecord(
      store,
      [authority.domain, name],
      this.#terms,
      now,
      firstKeyMs - toleranceSeconds * 1000,
    );
    handled(this.record.start());
  }

  checkOpen(): void {
    if (this.#isClosed) {
      throw new ItlsError("closed", "The opener is closed.");
    }
  }

  parse(packet: unknown): HeaderPacket | SamplePacket {
    this.checkOpen();
    const bytes = viewOf(packet);
    if (bytes === undefined) {
      throw invalidArgument("A packet is bytes: an ArrayBuffer or a view of one.");
    }
    return parsePacket(this.#engine, bytes);
  }

  authenticate(packet: HeaderPacket): Authentic {
    const { now, warn } = this.#settings;
    warn("credential-expiring", expiryWarning(this.#keys.present(), "server", now()));
    const keys = this.#keys.find(packet);
    const dating = this.#date(packet, keys);
    checkAge(dating, this.#terms, now());
    const proof = this.#senders.open(keys, fromUtf8(packet.name) as string, packet);
    const { domain } = keys.authority;
    const peer = Object.freeze({ kind: "identity", ...parseWireName(packet.name), domain } as const);
    return { ...proof, packet, id: toBase64Url(proof.series.id()), peer, keys, dating };
  }

  checkNotRevoked({ peer, keys, packet }: Authentic): void {
    if (this.revocations.covers({ ...peer, authority: keys.authority.params, epoch: packet.epoch })) {
      throw faultError("REVOKED", undefined, `It is ${quote(peer.name)}.`);
    }
  }

  /** Recording comes last, so that what was refused for a passing reason can be offered again. */
  async admit(header: Authentic, id: string): Promise<Origin<Context>> {
    const { peer, packet, dating } = header;
    await this.revocations.loaded();
    // Throws once the authority has been dropped or the credential destroyed, which a stream may outlast.
    this.#keys.find(packet);
    this.checkNotRevoked(header);
    const context = await this.#askApplication(peer);
    await this.record.admit(id, dating);
    this.checkNotRevoked(header);
    const sealedAt = packet.flags.time ? new Date(dating.latest * 1000) : undefined;
    return { peer, sealedAt, ephemeral: packet.flags.ephemeral, context };
  }

  close(): void {
    this.#isClosed = true;
    this.revocations.close();
    this.#senders.clear();
  }

  #date({ flags, epoch, time }: HeaderPacket, { authority: { epochSeconds } }: KeySet): Dating {
    const { toleranceSeconds, now } = this.#settings;
    const earliest = epochSeconds === 0 ? -Infinity : epoch * epochSeconds;
    const latest = epochSeconds === 0 ? Infinity : earliest + epochSeconds - 1;
    if (!flags.time) {
      if (!this.#acceptsClockless) {
        throw retryable(
          "clock",
          "The message carries no time, and clockless is off. Give the sender a clock.",
        );
      }
      return { earliest, latest };
    }
    const present = Math.floor(now() / 1000);
    const sealed = present + ((time - present) | 0);
    if (sealed < earliest - toleranceSeconds || sealed > latest + toleranceSeconds) {
      throw retryable(
        "epoch-mismatch",
        "The message is dated outside its key's epoch. Renew the sender's key.",
      );
    }
    return { earliest: sealed, latest: sealed };
  }

  async #askApplication(peer: IdentityPeer): Promise<Context> {
    let admitted: { readonly context: Context } | undefined;
    try {
      admitted = await this.#authorize(peer);
    } catch (cause) {
      const message = `authorize failed for ${quote(peer.name)}: ${describe(cause)}`;
      throw cause instanceof ItlsError ? cause : new ItlsError("access-denied", message, { cause });
    }
    if (admitted === undefined) {
      throw faultError("ACCESS_DENIED", undefined, `It is ${quote(peer.name)}.`);
    }
    return admitted.context;
  }
}
