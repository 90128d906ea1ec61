import { ItlsCredential, keysOf } from "./credential.js";
import { checkRevocation, type Revocation, type RevocationSet } from "./revocation.js";

export interface RevocationPage {
  readonly revocations: readonly Revocation[];
  /** To pass to the next read. */
  readonly cursor: string;
  /** True if the source has more already, which the next read gives. */
  readonly more?: boolean | undefined;
}

export interface RevocationReader {
  /** The parameters of the authorities that it accepts. A source that belongs to none of them must fail. */
  readonly authorities: Iterable<string>;
}

/** Where processes share revocations: a store, the authority's log, or its service. */
export interface RevocationSource {
  addRevocations(revocations: readonly Revocation[]): Promise<void>;
  /**
   * Reads the revocations that came after the cursor, or from the first if the cursor is missing or unknown. A
   * gateway makes one read at a time. It gives up on a read after 10 s, or 60 s during the first load, and doubles
   * that time after each timeout.
   */
  readRevocations(cursor: string | undefined, reader?: RevocationReader): Promise<RevocationPage>;
}

const PAGE_SIZE = 1000;

/** A page of a set in this process. Its cursor is a position in that set. */
export function pageOf(set: RevocationSet, cursor: string | undefined): RevocationPage {
  const position = Number(cursor);
  const start = Number.isInteger(position) && position >= 0 && position <= set.size ? position : 0;
  const end = Math.min(start + PAGE_SIZE, set.size);
  return { revocations: set.all().slice(start, end), cursor: String(end), more: end < set.size };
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
