import { KEY_SIZE, ROLES, type Role } from "../engine/abi.js";
import type { Engine } from "../engine/engine.js";
import { CoreCredential } from "../engine/keys.js";
import { loadEngine } from "../engine/load.js";
import { ItlsError, invalidArgument } from "../errors.js";
import { fromBase64Url, toBase64Url, toUtf8 } from "../util/bytes.js";
import { damaged, type FileKind, type KeyFile, readKeyFile, writeKeyFile } from "./key-file.js";
import { KnownRevocations } from "./known-revocations.js";
import { type Holder, LAST_GENERATION, nameProblem, wireName } from "./name.js";
import { epochAt, loadAuthority, type PublicAuthority } from "./params.js";

const FILE: FileKind = {
  format: "itls-credential",
  noun: "credential file",
  code: "invalid-credential",
  remedy: "Copy the credential again, or issue a new one.",
  version: 2,
};

const LATEST_DATE_MS = 8.64e15;
export const MAX_PREDECESSORS = 8;

/** A credential's insides, which the public class does not show. */
export class KeySet {
  readonly core: CoreCredential;
  readonly authority: PublicAuthority;
  readonly name: string;
  readonly generation: number;
  readonly epochs: Record<Role, number[]> = { client: [], server: [] };
  /** The same name under earlier authorities, newest first. They may have no keys. */
  predecessors: readonly KeySet[] = [];
  revocations = new KnownRevocations();

  constructor(authority: PublicAuthority, holder: Holder) {
    this.core = new CoreCredential(authority.core, toUtf8(wireName(holder), "The name"));
    this.authority = authority;
    this.name = holder.name;
    this.generation = holder.generation;
  }

  /** Wipes `key`. */
  add(role: Role, epoch: number, key: Uint8Array): void {
    try {
      this.core.add(role, epoch, key);
      this.epochs[role].push(epoch);
    } finally {
      key.fill(0);
    }
  }

  /** -1 if there is no key. */
  lastEpoch(roles: readonly Role[] = ROLES): number {
    return roles.flatMap((role) => this.epochs[role]).reduce((a, b) => Math.max(a, b), -1);
  }

  /** When the first key of this role starts, in milliseconds. */
  startMs(role: Role): number {
    return Math.min(...this.epochs[role]) * this.authority.epochSeconds * 1000;
  }

  /** When the last key of these roles ends, in milliseconds; Infinity if keys never expire. */
  endMs(roles: readonly Role[]): number {
    const { epochSeconds } = this.authority;
    return epochSeconds === 0 ? Infinity : (this.lastEpoch(roles) + 1) * epochSeconds * 1000;
  }
}

export function predecessorsIn(kind: FileKind, file: Record<string, unknown>): Record<string, unknown>[] {
  const { predecessors = [] } = file;
  if (!Array.isArray(predecessors) || predecessors.length > MAX_PREDECESSORS) {
    throw damaged(kind, `must have a list of at most ${MAX_PREDECESSORS} as its predecessors`);
  }
  return predecessors.map((entry) => entry ?? {});
}

function addEntry(keys: KeySet, entry: unknown, position: number): void {
  const { epoch, ...members } = (entry ?? {}) as Record<string, unknown>;
  if (typeof epoch !== "number" || !Number.isInteger(epoch) || epoch < 0 || epoch >= 2 ** 32) {
    throw damaged(FILE, `has no valid epoch in key ${position}`);
  }
  const roles = ROLES.filter((role) => members[role] !== undefined);
  if (roles.length === 0) {
    throw damaged(FILE, `has neither a client nor a server key for epoch ${epoch}`);
  }
  if (keys.generation > 0 && roles.includes("server")) {
    throw damaged(FILE, "has a server key, though only a client has a generation");
  }
  for (const role of roles) {
    const key = fromBase64Url(members[role]);
    if (key?.length !== KEY_SIZE[role]) {
      throw damaged(
        FILE,
        `has a ${role} key for epoch ${epoch} that is not ${KEY_SIZE[role]} bytes of base64url`,
      );
    }
    keys.add(role, epoch, key);
  }
}

// Each check costs pairings, so only the keys wanted first are checked now, and the rest at their first use.
function checkNearestKeys(keys: KeySet): void {
  const now = epochAt(keys.authority, Date.now());
  for (const role of ROLES) {
    const [nearest] = [...keys.epochs[role]].sort((a, b) => Math.abs(a - now) - Math.abs(b - now));
    if (nearest !== undefined) {
      keys.core.check(role, nearest);
    }
  }
}

function generationIn({ version, generation }: Record<string, unknown>): number {
  if (version === 1) {
    return 0;
  }
  if (!Number.isInteger(generation) || Number(generation) < 0 || Number(generation) > LAST_GENERATION) {
    throw damaged(FILE, "has no valid generation");
  }
  return generation as number;
}

function restoreRevocations(keys: KeySet, json: unknown = { list: [] }): void {
  try {
    keys.revocations.restore(json);
  } catch (cause) {
    throw damaged(FILE, "has a damaged list of revocations", cause);
  }
}

function loadKeys(engine: Engine, file: Record<string, unknown>, name: string): KeySet[] {
  const holder = { name, generation: generationIn(file) };
  const sets: KeySet[] = [];
  try {
    for (const { authority, keys: entries = [] } of [file, ...predecessorsIn(FILE, file)]) {
      const keys = new KeySet(loadAuthority(engine, authority), holder);
      sets.push(keys);
      if (!Array.isArray(entries) || keys.authority.domain !== sets[0]?.authority.domain) {
        throw damaged(FILE, "has a predecessor of another domain, or whose keys are not a list");
      }
      for (const [index, entry] of entries.entries()) {
        addEntry(keys, entry, index + 1);
      }
      checkNearestKeys(keys);
    }
    restoreRevocations(sets[0] as KeySet, file.revocations);
    return sets;
  } catch (error) {
    for (const keys of sets) {
      keys.core.erase();
    }
    const badParams = error instanceof ItlsError && error.code === "invalid-authority";
    throw badParams ? damaged(FILE, "has damaged authority parameters", error) : error;
  }
}

function entriesOf({ core, epochs }: KeySet): Record<string, unknown>[] {
  const entries = new Map<number, Record<string, unknown>>();
  for (const role of ROLES) {
    for (const epoch of epochs[role]) {
      const key = core.key(role, epoch);
      entries.set(epoch, { epoch, ...entries.get(epoch), [role]: toBase64Url(key) });
      key.fill(0);
    }
  }
  return [...entries].sort(([a], [b]) => a - b).map(([, entry]) => entry);
}

const insides = /* @__PURE__ */ new WeakMap<object, KeySet>();

export function keysOf(credential: unknown): KeySet {
  const keys = insides.get(credential as object);
  if (keys === undefined) {
    throw invalidArgument("credential must come from authority.issue() or ItlsCredential.import(), awaited.");
  }
  return keys;
}

/** One name's private keys. Logging or serialising it shows no key; only `export()` does. */
export class ItlsCredential {
  readonly name: string;
  /** How many times the name has been given new keys because a device was replaced. */
  readonly generation: number;
  readonly domain: string;
  /** The public parameters of the authority that issued it. */
  readonly authority: string;
  readonly roles: readonly Role[];
  /**
   * When the credential stops serving if it has server keys, and otherwise when it stops connecting. It is null if
   * keys never expire.
   */
  readonly expiresAt: Date | null;
  /** When the last key of each of its roles ends. */
  readonly expiresAtByRole: { readonly [role in Role]?: Date | null };

  /** @internal */
  constructor(sets: readonly KeySet[]) {
    const [keys, ...predecessors] = Array.isArray(sets) ? (sets as KeySet[]) : [];
    if (!(keys instanceof KeySet)) {
      throw invalidArgument("Get a credential from authority.issue() or ItlsCredential.import().");
    }
    keys.predecessors = predecessors;
    insides.set(this, keys);
    this.name = keys.name;
    this.generation = keys.generation;
    this.domain = keys.authority.domain;
    this.authority = keys.authority.params;
    this.roles = ROLES.filter((role) => keys.epochs[role].length > 0);
    const dateOf = (end: number): Date | null =>
      end === Infinity ? null : new Date(Math.min(end, LATEST_DATE_MS));
    this.expiresAt = dateOf(keys.endMs(this.roles.includes("server") ? ["server"] : ["client"]));
    this.expiresAtByRole = Object.freeze(
      Object.fromEntries(this.roles.map((role) => [role, dateOf(keys.endMs([role]))])),
    );
    Object.freeze(this);
  }

  /** The parameters of the authorities that its own has replaced, newest first. */
  get predecessors(): string[] {
    return keysOf(this).predecessors.map(({ authority }) => authority.params);
  }

  /** Reads a credential file, and checks that the key nearest to now is genuine. */
  static async import(file: KeyFile): Promise<ItlsCredential> {
    const json = readKeyFile(FILE, file);
    const problem = nameProblem(json.name);
    if (problem !== undefined) {
      throw damaged(FILE, `has a bad name: it ${problem}`);
    }
    if (!Array.isArray(json.keys) || json.keys.length === 0) {
      throw damaged(FILE, "has no keys");
    }
    const engine = await loadEngine();
    const name = json.name as string;
    try {
      return new ItlsCredential(loadKeys(engine, json, name));
    } catch (error) {
      // An editor may have decomposed the name's accents. The pairing check says which form the keys are for.
      if (name === name.normalize("NFC")) {
        throw error;
      }
      return new ItlsCredential(loadKeys(engine, json, name.normalize("NFC")));
    }
  }

  /** The credential file, private keys included. */
  export(): string {
    const keys = keysOf(this);
    const earlier = keys.predecessors.map((each) => ({
      authority: each.authority.params,
      keys: entriesOf(each),
    }));
    const members = {
      authority: this.authority,
      name: this.name,
      generation: this.generation || undefined,
      keys: entriesOf(keys),
      predecessors: earlier.length > 0 ? earlier : undefined,
      revocations: keys.revocations,
    };
    // A reader that knows no generations would call the keys false. Version 2 has it ask for an upgrade.
    return writeKeyFile(FILE, members, this.generation === 0 ? 1 : 2);
  }

  /** Erases the keys. Open connections go on; new ones fail with `destroyed`. */
  destroy(): void {
    const keys = keysOf(this);
    for (const { core } of [keys, ...keys.predecessors]) {
      core.erase();
    }
  }
}
