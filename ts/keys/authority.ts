import { ROLES, type Role, SECRET_SIZE } from "../engine/abi.js";
import { CoreMaster } from "../engine/keys.js";
import { loadEngine } from "../engine/load.js";
import { invalidArgument } from "../errors.js";
import { fromBase64Url, toBase64Url } from "../util/bytes.js";
import { checkFunctions, checkOptions, choiceOption, integerOption, quote } from "../util/options.js";
import { ItlsCredential, KeySet } from "./credential.js";
import { damaged, type FileKind, type KeyFile, readKeyFile, writeKeyFile } from "./key-file.js";
import { givenName } from "./name.js";
import { describeAuthority, epochAt, loadAuthority, type PublicAuthority } from "./params.js";

export interface AuthorityOptions {
  domain: string;
  /** How long each key lasts. Default 30 days; 0 makes keys that never expire. */
  epochSeconds?: number;
}

/** Seconds, or a number with a unit: "90s", "15m", "12h", "30d", "2w", "1y". */
export type Duration = number | `${number}${"s" | "m" | "h" | "d" | "w" | "y"}`;

export interface IssueOptions {
  /** Default "client". */
  role?: Role | "both";
  /** Rounded up to the end of an epoch. Default: a year for a client; this epoch and the next for a server. */
  validFor?: Duration;
  /** The clock, in milliseconds. Default `Date.now`. */
  now?: () => number;
}

const FILE: FileKind = {
  format: "itls-authority",
  noun: "authority file",
  code: "invalid-authority",
  remedy: "Restore it from a backup.",
};

const DAY = 86_400;
const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: DAY, w: 7 * DAY, y: 365 * DAY };
// A year of daily epochs fits; with shorter epochs the default is cut to this many.
const MAX_DEFAULT_EPOCHS = 400;
const MAX_EPOCHS = 10_000;
const KEYS_BETWEEN_YIELDS = 32;

function secondsOf(duration: unknown): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([smhdwy])$/.exec(String(duration)) ?? [];
  const seconds =
    typeof duration === "number"
      ? duration
      : Number(amount) * UNIT_SECONDS[unit as keyof typeof UNIT_SECONDS];
  if (!(seconds > 0 && Number.isFinite(seconds))) {
    throw invalidArgument(
      `validFor must be seconds above 0 or a string such as "90d", not ${quote(duration)}.`,
    );
  }
  return seconds;
}

function epochsToIssue(authority: PublicAuthority, role: Role, validFor: unknown, nowMs: number): number[] {
  const first = epochAt(authority, nowMs);
  const countFor = (seconds: number): number => epochAt(authority, nowMs + seconds * 1000) - first + 1;
  let count = Math.min(
    countFor(role === "server" ? authority.epochSeconds : UNIT_SECONDS.y),
    MAX_DEFAULT_EPOCHS,
  );
  if (validFor !== undefined) {
    if (authority.epochSeconds === 0) {
      throw invalidArgument(
        "validFor cannot be kept: this authority has no epochs, so its keys never expire.",
      );
    }
    count = countFor(secondsOf(validFor));
  }
  if (!(count <= MAX_EPOCHS && first >= 0 && first + count <= 2 ** 32)) {
    throw invalidArgument(
      `validFor spans ${count} epochs from epoch ${first}; a credential holds at most ${MAX_EPOCHS}.`,
    );
  }
  return Array.from({ length: count }, (_, i) => first + i);
}

/** Holds a domain's master secret and issues its credentials. Only `export()` shows the secret. */
export class Authority {
  readonly domain: string;
  readonly epochSeconds: number;
  /** The public parameters, in base64url: what `trust` and `peer.authority` take. */
  readonly params: string;
  readonly #master: CoreMaster;
  readonly #public: PublicAuthority;

  private constructor(master: CoreMaster, authority: PublicAuthority) {
    this.#master = master;
    this.#public = authority;
    this.domain = authority.domain;
    this.epochSeconds = authority.epochSeconds;
    this.params = authority.params;
  }

  static async create(options: AuthorityOptions): Promise<Authority> {
    checkOptions(options, ["domain", "epochSeconds"], "Authority.create");
    const domain = givenName(options.domain, "domain");
    const epochSeconds = integerOption(options.epochSeconds, "epochSeconds", 0, 2 ** 32 - 1) ?? 30 * DAY;
    const master = CoreMaster.create(await loadEngine(), domain.bytes, epochSeconds);
    return new Authority(master, describeAuthority(master.authority()));
  }

  static async import(file: KeyFile): Promise<Authority> {
    const json = readKeyFile(FILE, file);
    if (typeof json.authority !== "string") {
      throw damaged(FILE, "has no authority parameters");
    }
    const authority = loadAuthority(await loadEngine(), json.authority);
    const secret = fromBase64Url(json.secret);
    if (secret?.length !== SECRET_SIZE) {
      throw damaged(FILE, `has no secret of ${SECRET_SIZE} bytes in base64url`);
    }
    try {
      return new Authority(CoreMaster.load(authority.core, secret), authority);
    } finally {
      secret.fill(0);
    }
  }

  async issue(name: string, options: IssueOptions = {}): Promise<ItlsCredential> {
    checkOptions(options, ["role", "validFor", "now"], "issue");
    checkFunctions(options, ["now"]);
    const { text, bytes } = givenName(name, "The name");
    const role = choiceOption(options.role, "role", [...ROLES, "both"]) ?? "client";
    const nowMs = (options.now ?? Date.now)();
    const wanted = (role === "both" ? ROLES : [role]).flatMap((each) =>
      epochsToIssue(this.#public, each, options.validFor, nowMs).map((epoch) => [each, epoch] as const),
    );
    const keys = new KeySet(this.#public, text);
    try {
      for (const [index, [each, epoch]] of wanted.entries()) {
        keys.add(each, epoch, this.#master.extract(each, epoch, bytes));
        if ((index + 1) % KEYS_BETWEEN_YIELDS === 0) {
          await new Promise((resolve) => setTimeout(resolve));
        }
      }
    } catch (error) {
      keys.core.erase();
      throw error;
    }
    return new ItlsCredential(keys);
  }

  /** The authority file, with the master secret in the clear. Whoever reads it can be anyone in the domain. */
  export(): string {
    const secret = this.#master.secret();
    const file = writeKeyFile(FILE, { authority: this.params, secret: toBase64Url(secret) });
    secret.fill(0);
    return file;
  }

  /** Erases the master secret. Credentials already issued keep working. */
  destroy(): void {
    this.#master.release();
  }
}
