import { faultError } from "../engine/faults.js";
import type { HeaderPacket } from "../engine/onepass.js";
import { retryable } from "../errors.js";
import type { KeySet } from "../keys/credential.js";
import { type Credentials, keySetsOf, openKeyring, type Trust } from "../keys/keyring.js";
import { equalBytes } from "../util/bytes.js";

type KeySets = [KeySet, ...KeySet[]];

/**
 * An opener's keys. A message may be older than the present credential, so there may be several of one
 * authority, and those that a renewal replaced are kept while they are of use.
 */
export class HeldKeys {
  readonly #credential: Credentials;
  readonly #trust: readonly Trust[] | undefined;
  readonly #oldestUsefulMs: () => number;
  #present: readonly KeySet[] = [];
  #replaced: readonly KeySet[] = [];

  constructor(credential: Credentials, trust: readonly Trust[] | undefined, oldestUsefulMs: () => number) {
    this.#credential = credential;
    this.#trust = trust;
    this.#oldestUsefulMs = oldestUsefulMs;
  }

  present(): KeySets {
    const sets = keySetsOf(this.#credential, "server");
    if (sets.length !== this.#present.length || sets.some((keys, index) => keys !== this.#present[index])) {
      this.#check(sets);
      const isUseful = (old: KeySet): boolean =>
        old.authority.epochSeconds !== 0 &&
        old.endMs(["server"]) > this.#oldestUsefulMs() &&
        !sets.includes(old) &&
        sets.some(({ authority, name }) => authority.params === old.authority.params && name === old.name);
      this.#replaced = [...this.#replaced, ...this.#present].filter(isUseful);
      this.#present = sets;
    }
    return sets;
  }

  find({ authorityId, epoch }: HeaderPacket): KeySet {
    const sets = [...this.present(), ...this.#replaced.filter(({ core }) => !core.released)].filter(
      ({ authority }) => equalBytes(authority.hash.subarray(0, authorityId.length), authorityId),
    );
    if (sets.length === 0) {
      throw retryable(
        "unknown-authority",
        "The message is under an authority that this opener has no key from. Both sides need the same one.",
      );
    }
    const holders = sets.filter(({ epochs }) => epochs.server.includes(epoch));
    if (holders.length === 0) {
      throw retryable(
        "epoch-mismatch",
        `The message is for the key of epoch ${epoch}, which this opener lacks. List that credential too, or ` +
          "check the sender's clock.",
      );
    }
    const keys = holders.find(({ core }) => !core.released);
    if (keys === undefined) {
      throw faultError("KEY_ERASED");
    }
    return keys;
  }

  /** The core's rules on names, domains and successors, with one credential standing for each authority. */
  #check(sets: KeySets): void {
    const distinct = new Map(sets.map((keys) => [`${keys.authority.params} ${keys.name}`, keys]));
    openKeyring([...distinct.values()] as KeySets, this.#trust).release();
  }
}
