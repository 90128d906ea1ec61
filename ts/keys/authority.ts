import { ROLES, type Role, SECRET_SIZE } from "../engine/abi.js";
import type { Engine } from "../engine/engine.js";
import { CoreMaster } from "../engine/keys.js";
import { loadEngine } from "../engine/load.js";
import { invalidArgument } from "../errors.js";
import { type Bytes, fromBase64Url, toBase64Url, toUtf8 } from "../util/bytes.js";
import { checkFunctions, checkOptions, choiceOption, flagOption, integerOption } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";
import { ItlsCredential, KeySet, MAX_PREDECESSORS, predecessorsIn } from "./credential.js";
import { damaged, AUTHORITY_FILE as FILE, type KeyFile, readKeyFile, writeKeyFile } from "./key-file.js";
import { givenName, type Holder, LAST_GENERATION, wireName } from "./name.js";
import { describeAuthority, epochAt, loadAuthority, type PublicAuthority } from "./params.js";
import { type Duration, epochsToIssue, secondsOf } from "./validity.js";

export type { Duration };

export interface AuthorityOptions {
  /** The domain in which this authority's names are valid, such as "plant.example". */
  domain: string;
  /** How long each key lasts. Default 30 days; 0 makes keys that never expire. */
  epochSeconds?: number;
}

export interface IssueOptions {
  /** Whether the holder connects, serves or does both. Default "client". */
  role?: Role | "both" | undefined;
  /**
   * How long the credential lasts, rounded up to the end of an epoch. Default: for a client a year, or 400 epochs
   * if that is less; for a server, this epoch and the next.
   */
  validFor?: Duration | undefined;
  /** A higher number gives a client other keys under the same name, to replace a device. Default 0. */
  generation?: number | undefined;
  /** The clock, in milliseconds. Default `Date.now`. */
  now?: (() => number) | undefined;
}

export interface RotateOptions {
  /** How long new credentials also hold keys of the old secret, up to the end of an epoch. Default 30 days. */
  overlap?: Duration | undefined;
  /** Drops every old secret, so that nothing it issued can be renewed. There is then no overlap. */
  compromised?: boolean | undefined;
  now?: (() => number) | undefined;
}

export interface Predecessor {
  readonly params: string;
  readonly overlapEndsAt: Date;
  /** False once its secret has been dropped. */
  readonly renews: boolean;
}

/** One master secret of a domain, the present one or an earlier. */
export interface MasterKey {
  readonly authority: PublicAuthority;
  readonly master: CoreMaster | undefined;
  /** Infinity for the present one. */
  readonly overlapEndMs: number;
}

/** The epochs to extract, for one master key and role. */
export type IssuePlan = (masterKey: MasterKey, role: Role) => readonly number[];

const KEYS_BETWEEN_YIELDS = 32;

function loadMasterKey(engine: Engine, json: Record<string, unknown>, overlapEndMs: number): MasterKey {
  if (typeof json.authority !== "string") {
    throw damaged(FILE, "has no authority parameters");
  }
  const authority = loadAuthority(engine, json.authority);
  if (json.secret === undefined && overlapEndMs !== Infinity) {
    return { authority, master: undefined, overlapEndMs };
  }
  const secret = fromBase64Url(json.secret);
  if (secret?.length !== SECRET_SIZE) {
    throw damaged(FILE, `has no secret of ${SECRET_SIZE} bytes in base64url`);
  }
  try {
    return { authority, master: CoreMaster.load(authority.core, secret), overlapEndMs };
  } finally {
    secret.fill(0);
  }
}

function loadPredecessor(engine: Engine, json: Record<string, unknown>, of: PublicAuthority): MasterKey {
  const overlapEndMs = typeof json.overlapEndsAt === "string" ? Date.parse(json.overlapEndsAt) : Number.NaN;
  const masterKey = loadMasterKey(engine, json, overlapEndMs);
  const { domain, epochSeconds } = masterKey.authority;
  if (Number.isNaN(overlapEndMs) || domain !== of.domain || epochSeconds !== of.epochSeconds) {
    throw damaged(FILE, "has a predecessor with no end to its overlap, or of another domain or epoch length");
  }
  return masterKey;
}

function membersOf({ authority, master, overlapEndMs }: MasterKey): Record<string, unknown> {
  const secret = master?.secret();
  const members = {
    authority: authority.params,
    secret: secret && toBase64Url(secret),
    overlapEndsAt: overlapEndMs === Infinity ? undefined : new Date(overlapEndMs).toISOString(),
  };
  secret?.fill(0);
  return members;
}

async function newMasterKey(domain: Bytes, epochSeconds: number): Promise<MasterKey> {
  const master = CoreMaster.create(await loadEngine(), domain, epochSeconds);
  return { master, authority: describeAuthority(master.authority()), overlapEndMs: Infinity };
}

/** Holds a domain's master secret and issues its credentials. Only `export()` shows the secret. */
export class Authority {
  readonly domain: string;
  readonly epochSeconds: number;
  /** The public parameters, in base64url: what `trust` and `peer.authority` take. */
  readonly params: string;
  readonly #masterKeys: readonly [MasterKey, ...MasterKey[]];

  private constructor(present: MasterKey, earlier: readonly MasterKey[] = []) {
    this.#masterKeys = [present, ...earlier];
    this.domain = present.authority.domain;
    this.epochSeconds = present.authority.epochSeconds;
    this.params = present.authority.params;
  }

  /** The authorities that this one has replaced, newest first. */
  get predecessors(): Predecessor[] {
    return this.#masterKeys.slice(1).map(({ authority, master, overlapEndMs }) => ({
      params: authority.params,
      overlapEndsAt: new Date(overlapEndMs),
      renews: master !== undefined,
    }));
  }

  /** Makes an authority with a new master secret. */
  static async create(options: AuthorityOptions): Promise<Authority> {
    checkOptions(options, ["domain", "epochSeconds"], "Authority.create");
    const domain = givenName(options.domain, "domain");
    const epochSeconds =
      integerOption(options.epochSeconds, "epochSeconds", 0, 2 ** 32 - 1) ?? 30 * DAY_SECONDS;
    return new Authority(await newMasterKey(domain.bytes, epochSeconds));
  }

  /** Reads an unencrypted authority file. `readAuthorityFile` from itls/fleet also reads encrypted ones. */
  static async import(file: KeyFile): Promise<Authority> {
    const json = readKeyFile(FILE, file);
    const engine = await loadEngine();
    const present = loadMasterKey(engine, json, Infinity);
    const earlier = predecessorsIn(FILE, json).map((each) =>
      loadPredecessor(engine, each, present.authority),
    );
    return new Authority(present, earlier);
  }

  /** @internal Newest first. */
  masterKeys(): readonly [MasterKey, ...MasterKey[]] {
    return this.#masterKeys;
  }

  /**
   * Issues a name's credential, which holds one key for each epoch, up to 10,000. During a rotation's overlap it
   * holds keys of the old secret as well.
   */
  async issue(name: string, options: IssueOptions = {}): Promise<ItlsCredential> {
    checkOptions(options, ["role", "validFor", "generation", "now"], "issue");
    checkFunctions(options, ["now"]);
    const generation = integerOption(options.generation, "generation", 0, LAST_GENERATION) ?? 0;
    return this.extract({ name, generation }, this.plan(options));
  }

  /** @internal */
  plan({ role, validFor, generation = 0, now = Date.now }: IssueOptions): IssuePlan {
    const chosen = choiceOption(role, "role", [...ROLES, "both"]) ?? "client";
    if (generation > 0 && chosen !== "client") {
      throw invalidArgument("Only a client has a generation, since a server's clients must know its key.");
    }
    const nowMs = now();
    return ({ authority, overlapEndMs }, each) =>
      (chosen === each || chosen === "both") && nowMs < overlapEndMs
        ? epochsToIssue(authority, each, validFor, nowMs).filter(
            (epoch) => epoch <= epochAt(authority, overlapEndMs - 1),
          )
        : [];
  }

  /** @internal */
  async extract({ name, generation }: Holder, plan: IssuePlan): Promise<ItlsCredential> {
    const holder = { name: givenName(name, "The name").text, generation };
    const bytes = toUtf8(wireName(holder), "The name");
    const sets: KeySet[] = [];
    let count = 0;
    try {
      for (const masterKey of this.#masterKeys) {
        const { authority, master } = masterKey;
        const wanted = ROLES.flatMap((role) => plan(masterKey, role).map((epoch) => [role, epoch] as const));
        const keys = new KeySet(authority, holder);
        sets.push(keys);
        for (const [role, epoch] of master === undefined ? [] : wanted) {
          keys.add(role, epoch, (master as CoreMaster).extract(role, epoch, bytes));
          if (++count % KEYS_BETWEEN_YIELDS === 0) {
            await new Promise((resolve) => setTimeout(resolve));
          }
        }
      }
    } catch (error) {
      for (const keys of sets) {
        keys.core.erase();
      }
      throw error;
    }
    return new ItlsCredential(sets);
  }

  /**
   * A successor with a new master secret, for the same domain and epochs. It keeps copies of the old secrets, for
   * the overlap and to renew what they issued. This authority is not changed.
   */
  async rotate(options: RotateOptions = {}): Promise<Authority> {
    checkOptions(options, ["overlap", "compromised", "now"], "rotate");
    checkFunctions(options, ["now"]);
    const compromised = flagOption(options.compromised, "compromised");
    const overlap = secondsOf(options.overlap ?? (compromised ? 0 : 30 * DAY_SECONDS), "overlap", {
      orNone: true,
    });
    if (compromised && overlap > 0) {
      throw invalidArgument("A compromised secret can have no overlap.");
    }
    const engine = await loadEngine();
    const endMs = (options.now ?? Date.now)() + overlap * 1000;
    const earlier = this.#masterKeys.slice(0, MAX_PREDECESSORS).map((masterKey) => {
      const { authority, secret } = membersOf(masterKey);
      const overlapEndMs = Math.min(endMs, masterKey.overlapEndMs);
      return loadMasterKey(engine, { authority, secret: compromised ? undefined : secret }, overlapEndMs);
    });
    const domain = this.#masterKeys[0].authority.core.bytes("domain");
    return new Authority(await newMasterKey(domain, this.epochSeconds), earlier);
  }

  /** The authority file, with the master secret in the clear. Whoever reads it can be anyone in the domain. */
  export(): string {
    const [present, ...earlier] = this.#masterKeys.map(membersOf);
    return writeKeyFile(FILE, { ...present, predecessors: earlier.length > 0 ? earlier : undefined });
  }

  /** Erases the master secret. Credentials already issued keep working. */
  destroy(): void {
    for (const { master } of this.#masterKeys) {
      master?.release();
    }
  }
}
