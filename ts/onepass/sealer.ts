import type { Random } from "../engine/engine.js";
import { faultError } from "../engine/faults.js";
import { CorePair, MAX_MESSAGE_SIZE, type WithSeries } from "../engine/onepass.js";
import { ItlsError, invalidArgument } from "../errors.js";
import type { KeySet } from "../keys/credential.js";
import { checkNotExpired, expiryWarning } from "../keys/expiry.js";
import { type Credentials, keySetsOf } from "../keys/keyring.js";
import { givenName } from "../keys/name.js";
import { epochAt, loadAuthority } from "../keys/params.js";
import { revokedGatewayError } from "../keys/revoked-gateway.js";
import { type Data, payloadOf } from "../options/payload.js";
import { type Bytes, NO_BYTES } from "../util/bytes.js";
import { checkFunctions, checkOptions, choiceOption, flagOption } from "../util/options.js";
import { type CommonSettings, commonSettings, type SealerOptions, sealerOptions } from "./options.js";
import { SegmentWriter, type SegmentWriterOptions } from "./segment-writer.js";

interface Key {
  readonly keys: KeySet;
  readonly epoch: number;
}

/** The key whose epoch is nearest to the time, and how far outside that epoch the time is. */
function nearestKey(keys: KeySet, nowMs: number): Key & { offMs: number } {
  const present = epochAt(keys.authority, nowMs);
  const epoch = keys.epochs.client.reduce((a, b) => (Math.abs(b - present) < Math.abs(a - present) ? b : a));
  const epochMs = keys.authority.epochSeconds * 1000;
  const offMs = epoch === present ? 0 : Math.max(epoch * epochMs - nowMs, nowMs + 1 - (epoch + 1) * epochMs);
  return { keys, epoch, offMs };
}

/** Seals messages to one name. It needs no reply, and keeps nothing that must outlast a reboot. */
export class Sealer {
  readonly #credential: Credentials;
  readonly #settings: CommonSettings;
  readonly #peerName: { text: string; bytes: Bytes };
  readonly #authority: string | undefined;
  readonly #flags: { ephemeral: boolean; time: boolean };
  readonly #random: Random | undefined;
  #cached: (Key & { pair: CorePair }) | undefined;
  #isClosed = false;

  /** @internal */
  constructor(options: SealerOptions) {
    checkOptions(options, sealerOptions(), "A sealer");
    checkFunctions(options, ["random"]);
    const [{ core }] = keySetsOf(options.credential, "client");
    const peer = typeof options.peer === "object" ? options.peer : { name: options.peer };
    checkOptions(peer, ["name", "authority"], "peer");
    this.#credential = options.credential;
    this.#settings = commonSettings(options);
    this.#peerName = givenName(peer.name, "peer, the gateway's name,");
    this.#authority =
      peer.authority === undefined ? undefined : loadAuthority(core.engine, peer.authority).params;
    this.#flags = {
      ephemeral: flagOption(options.ephemeral, "ephemeral") ?? false,
      time: choiceOption(options.clock, "clock", ["trusted", "untrusted"]) !== "untrusted",
    };
    this.#random = options.random;
    this.#keySets().at(-1)?.revocations.notePeer(this.#peerName.text);
  }

  /**
   * Seals a string or up to 65,000 bytes into one packet for `opener.open`. The packet is longer by 50 bytes and
   * the sender's name. The first in each epoch costs a pairing.
   */
  seal(data: Data): Bytes {
    const { kind, bytes } = payloadOf(data);
    if (bytes.length > MAX_MESSAGE_SIZE) {
      throw new ItlsError(
        "message-too-large",
        `A one-pass message holds at most ${MAX_MESSAGE_SIZE} bytes, not ${bytes.length}. Send it in parts.`,
      );
    }
    const sealed = this.#seal({ text: kind === "text", stream: false }, bytes);
    sealed.series.release();
    return sealed.bytes;
  }

  /** For samples so small that a header and a tag on each would outweigh them. */
  writer(options: SegmentWriterOptions = {}): SegmentWriter {
    const origin = {
      now: this.#settings.now,
      pair: () => this.#pair(this.#settings.now()),
      begin: () => this.#seal({ text: false, stream: true }, NO_BYTES),
    };
    return new SegmentWriter(origin, options);
  }

  /** Erases the pairwise secret. End its writers first. */
  close(): void {
    this.#isClosed = true;
    this.#cached?.pair.release();
  }

  #seal(flags: { text: boolean; stream: boolean }, data: Uint8Array): WithSeries {
    const nowMs = this.#settings.now();
    return this.#pair(nowMs).seal({ ...flags, ...this.#flags }, Math.floor(nowMs / 1000), data, this.#random);
  }

  #keySets(): KeySet[] {
    const sets = keySetsOf(this.#credential, "client").filter(
      ({ authority }) => authority.params === (this.#authority ?? authority.params),
    );
    if (sets.length === 0) {
      throw invalidArgument(
        "One-pass messages work under one authority: use a credential from peer.authority, or a connection.",
      );
    }
    return sets;
  }

  // The newest authority comes first. Nothing would ever tell a sender that the gateway has left an older one.
  #chooseKey(nowMs: number): Key {
    const { toleranceSeconds, warn } = this.#settings;
    const sets = this.#keySets();
    const nearest = sets.map((keys) => nearestKey(keys, nowMs));
    if (!this.#flags.time) {
      return nearest.at(-1) as Key;
    }
    const key =
      nearest.findLast(({ offMs }) => offMs === 0) ??
      nearest.findLast(({ offMs }) => offMs <= toleranceSeconds * 1000);
    if (key === undefined) {
      checkNotExpired(sets, "client", nowMs);
      throw faultError("KEYS_NOT_YET_VALID");
    }
    warn("credential-expiring", expiryWarning(sets, "client", nowMs));
    return key;
  }

  #pair(nowMs: number): CorePair {
    if (this.#isClosed) {
      throw new ItlsError("closed", "The sealer is closed.");
    }
    const { keys, epoch } = this.#chooseKey(nowMs);
    const held = keySetsOf(this.#credential, "client");
    const revoked = revokedGatewayError(held, this.#peerName.text, { authority: keys.authority, epoch });
    if (revoked !== undefined) {
      throw revoked;
    }
    if (this.#cached?.keys !== keys || this.#cached.epoch !== epoch || keys.core.released) {
      this.#cached?.pair.release();
      this.#cached = undefined;
      this.#cached = { keys, epoch, pair: new CorePair(keys.core, "client", epoch, this.#peerName.bytes) };
    }
    return this.#cached.pair;
  }
}

/** Creates the sending side of one-pass messages (docs/one-pass.md). */
export function createSealer(options: SealerOptions): Sealer {
  return new Sealer(options);
}
