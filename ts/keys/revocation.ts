import { invalidArgument } from "../errors.js";
import { fromBase64Url, fromUtf8, NO_BYTES } from "../util/bytes.js";
import { checkOptions, integerOption, quote } from "../util/options.js";
import { givenName, LAST_GENERATION } from "./name.js";

/** The keys of one name that are no longer accepted. */
export interface Revocation {
  readonly domain: string;
  readonly name: string;
  /** The `params` of the authority whose keys are revoked. Default: every authority of the domain. */
  readonly authority?: string | undefined;
  /**
   * The first epoch covered. An epoch is the unix time in seconds divided by the authority's `epochSeconds`.
   * Default 0.
   */
  readonly firstEpoch?: number | undefined;
  /** The last epoch covered. Default: for ever. */
  readonly lastEpoch?: number | undefined;
  /**
   * The last generation covered. Pass `peer.generation` if the device is to be replaced. Default "all", but a
   * revocation that a source returns without it covers only generation 0.
   */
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

export const REVOCATION_MEMBERS = [
  "domain",
  "name",
  "authority",
  "firstEpoch",
  "lastEpoch",
  "lastGeneration",
] as const;

const LAST_EPOCH = 2 ** 32 - 1;

// Read without the module, so that a process that only passes revocations on need not load it.
function domainOf(params: unknown): string | undefined {
  const bytes = fromBase64Url(params) ?? NO_BYTES;
  const end = 2 + (bytes[1] ?? 0);
  return bytes.length === end + 4 + 48 + 96 ? fromUtf8(bytes.subarray(2, end)) : undefined;
}

/**
 * A stored revocation in its one form, so that equal ones have equal JSON. If it names no generation, it was stored
 * before there were any, and covers generation 0. What a caller passes goes through `revocationsOf` instead.
 */
export function checkRevocation(given: Revocation): Revocation {
  checkOptions(given, REVOCATION_MEMBERS, "A revocation");
  const domain = givenName(given.domain, "A revocation's domain").text;
  const firstEpoch = integerOption(given.firstEpoch, "firstEpoch", 0, LAST_EPOCH) || undefined;
  const { authority, lastGeneration = 0 } = given;
  if (authority !== undefined && domainOf(authority)?.normalize("NFC") !== domain) {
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

/** A key for a map by name. Another implementation's authority may have issued a name that is not in NFC. */
export function nameKeyOf({ domain, name }: { domain: string; name: string }): string {
  return `${domain}\n${name}`.normalize("NFC");
}

function haveSameRange(a: Revocation, b: Revocation): boolean {
  return (
    a.lastEpoch === b.lastEpoch &&
    a.firstEpoch === b.firstEpoch &&
    a.lastGeneration === b.lastGeneration &&
    a.authority === b.authority
  );
}

/**
 * Checked revocations, by name and in the order that they came. None is ever taken back or forgotten: a name returns
 * with a later epoch or generation.
 */
export class RevocationSet {
  readonly #byName = new Map<string, Revocation[]>();
  readonly #inOrder: Revocation[] = [];

  get size(): number {
    return this.#inOrder.length;
  }

  /** Adds it if it is new, and returns the set's own copy. */
  intern(revocation: Revocation): Revocation {
    const key = nameKeyOf(revocation);
    const known = this.#byName.get(key);
    const same = known?.find((each) => haveSameRange(each, revocation));
    if (same === undefined) {
      known === undefined ? this.#byName.set(key, [revocation]) : known.push(revocation);
      this.#inOrder.push(revocation);
    }
    return same ?? revocation;
  }

  /** False if it was there already. */
  add(revocation: Revocation): boolean {
    const { size } = this;
    this.intern(revocation);
    return this.size > size;
  }

  /** Returns those that are new. */
  addAll(revocations: readonly Revocation[]): Revocation[] {
    return revocations.filter((revocation) => this.add(revocation));
  }

  of(identity: { domain: string; name: string }): readonly Revocation[] {
    return this.#byName.get(nameKeyOf(identity)) ?? [];
  }

  covers(key: KeyIdentity): boolean {
    return this.of(key).some((revocation) => covers(revocation, key));
  }

  all(): readonly Revocation[] {
    return this.#inOrder;
  }
}
