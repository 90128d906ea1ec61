import { invalidArgument } from "../errors.js";
import { fromBase64Url, fromUtf8, NO_BYTES } from "../util/bytes.js";
import { checkOptions, integerOption, quote } from "../util/options.js";
import { ItlsCredential, keysOf } from "./credential.js";
import { givenName, LAST_GENERATION } from "./name.js";

/** The keys of one name that are no longer accepted. */
export interface Revocation {
  readonly domain: string;
  readonly name: string;
  /** `authority.params`. Default: every authority of the domain. */
  readonly authority?: string | undefined;
  /** Default 0. */
  readonly firstEpoch?: number | undefined;
  /** Default: for ever. */
  readonly lastEpoch?: number | undefined;
  /** The last generation that it covers. Default "all". One that a source returns without it covers generation 0. */
  readonly lastGeneration?: number | "all" | undefined;
}

/** One key, as a revocation sees it. */
export interface KeyIdentity {
  readonly domain: string;
  readonly name: string;
  readonly generation: number;
  readonly authority: string;
  readonly epoch: number;
}

const LAST_EPOCH = 2 ** 32 - 1;
// Longer than any clock tolerance, and than a one-pass message is likely to be held.
const KEPT_AFTER_END_MS = 35 * 86_400_000;

// Read without the module, so that a process that only passes revocations on need not load it.
function termsOf(params: unknown): { domain: string | undefined; epochSeconds: number } | undefined {
  const bytes = fromBase64Url(params) ?? NO_BYTES;
  const end = 2 + (bytes[1] ?? 0);
  return bytes.length === end + 4 + 48 + 96
    ? { domain: fromUtf8(bytes.subarray(2, end)), epochSeconds: new DataView(bytes.buffer).getUint32(end) }
    : undefined;
}

/**
 * A stored revocation in its one form, so that equal ones have equal JSON. If it names no generation, it was stored
 * before there were any, and covers generation 0. What a caller passes goes through `revocationsOf` instead.
 */
export function checkRevocation(given: Revocation): Revocation {
  checkOptions(
    given,
    ["domain", "name", "authority", "firstEpoch", "lastEpoch", "lastGeneration"],
    "A revocation",
  );
  const domain = givenName(given.domain, "A revocation's domain").text;
  const firstEpoch = integerOption(given.firstEpoch, "firstEpoch", 0, LAST_EPOCH) || undefined;
  const { authority, lastGeneration = 0 } = given;
  if (authority !== undefined && termsOf(authority)?.domain?.normalize("NFC") !== domain) {
    throw invalidArgument(`A revocation's authority must be the params of an authority of ${quote(domain)}.`);
  }
  return Object.freeze({
    domain,
    name: givenName(given.name, "A revocation's name").text,
    authority,
    firstEpoch,
    lastEpoch: integerOption(given.lastEpoch, "lastEpoch", firstEpoch ?? 0, LAST_EPOCH),
    lastGeneration:
      lastGeneration === "all"
        ? lastGeneration
        : integerOption(lastGeneration, 'lastGeneration, if not "all",', 0, LAST_GENERATION),
  });
}

/**
 * What a caller means to revoke. A name with no generation stands for all of them, since the caller may not know
 * that a device was replaced. A credential stands for exactly the keys that it holds, and every earlier one of its name.
 */
export function revocationsOf(what: Revocation | ItlsCredential): Revocation[] {
  if (!(what instanceof ItlsCredential)) {
    const checked = checkRevocation(what);
    return [
      what.lastGeneration === undefined ? Object.freeze({ ...checked, lastGeneration: "all" }) : checked,
    ];
  }
  const keys = keysOf(what);
  return [keys, ...keys.predecessors]
    .filter((each) => each.lastEpoch() >= 0)
    .map((each) =>
      checkRevocation({
        domain: what.domain,
        name: what.name,
        authority: each.authority.params,
        lastEpoch: each.lastEpoch(),
        lastGeneration: what.generation,
      }),
    );
}

/** Whether it is about epochs so long past that it may be forgotten. */
export function hasLapsed({ authority, lastEpoch = Infinity }: Revocation, nowMs: number): boolean {
  const epochMs = (termsOf(authority)?.epochSeconds || Infinity) * 1000;
  return (lastEpoch + 1) * epochMs + KEPT_AFTER_END_MS < nowMs;
}

export function coversGeneration({ lastGeneration = 0 }: Revocation, generation: number): boolean {
  return lastGeneration === "all" || generation <= lastGeneration;
}

export function covers(revocation: Revocation, { authority, epoch, generation }: KeyIdentity): boolean {
  const { firstEpoch = 0, lastEpoch = Infinity } = revocation;
  return (
    (revocation.authority ?? authority) === authority &&
    epoch >= firstEpoch &&
    epoch <= lastEpoch &&
    coversGeneration(revocation, generation)
  );
}

// Another implementation's authority may have issued a name that is not in NFC.
function keyOf({ domain, name }: { domain: string; name: string }): string {
  return `${domain}\n${name}`.normalize("NFC");
}

/** Revocations by name. Nothing is ever taken back: a name returns with a later epoch or generation. */
export class RevocationSet {
  readonly #byName = new Map<string, Revocation[]>();

  /** False if it was there already. */
  add(revocation: Revocation): boolean {
    const known = this.of(revocation);
    const json = JSON.stringify(revocation);
    const isNew = !known.some((each) => JSON.stringify(each) === json);
    if (isNew) {
      this.#byName.set(keyOf(revocation), [...known, revocation]);
    }
    return isNew;
  }

  of(identity: { domain: string; name: string }): readonly Revocation[] {
    return this.#byName.get(keyOf(identity)) ?? [];
  }

  covers(key: KeyIdentity): boolean {
    return this.of(key).some((revocation) => covers(revocation, key));
  }

  all(): Revocation[] {
    return [...this.#byName.values()].flat();
  }

  forgetLapsed(nowMs: number): void {
    for (const [key, revocations] of this.#byName) {
      if (revocations.every((revocation) => hasLapsed(revocation, nowMs))) {
        this.#byName.delete(key);
      }
    }
  }
}
