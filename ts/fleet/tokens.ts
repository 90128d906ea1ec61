import { createHmac, randomBytes } from "node:crypto";
import { ROLES, type Role } from "../engine/abi.js";
import type { Authority, MasterKey } from "../keys/authority.js";
import { givenName, type Holder } from "../keys/name.js";
import { TOKEN_ID_SIZE, writeToken } from "../keys/token.js";
import { type Duration, secondsOf } from "../keys/validity.js";
import type { Bytes } from "../util/bytes.js";
import { checkFunctions, checkOptions, choiceOption, listOf } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";
import { Ledger } from "./ledger.js";
import type { FleetLog } from "./log.js";
import { authorityId, type TokenGrant } from "./log-entry.js";

export interface TokenOptions {
  /** The role of the credential that the token is exchanged for. Default "client". */
  role?: Role | "both" | undefined;
  /** How long that credential lasts. Default: as for `authority.issue()`. */
  validFor?: Duration | undefined;
  /** How long the token itself lasts. Default a week. */
  expiresIn?: Duration | undefined;
  now?: (() => number) | undefined;
}

export interface EnrolmentToken {
  readonly name: string;
  /** Secret. Whoever shows it first gets the credential. */
  readonly token: string;
  readonly expiresAt: Date;
}

/**
 * The PSK comes from the master secret and all that the token grants. So the log need hold no secret, and changing
 * an entry voids its token. Undefined if the token's authority is gone.
 */
export function tokenKey(masterKeys: readonly MasterKey[], entry: TokenGrant): Bytes | undefined {
  const secret = masterKeys
    .find(({ authority }) => authorityId(authority) === entry.authority)
    ?.master?.secret();
  if (secret === undefined) {
    return undefined;
  }
  const grant = JSON.stringify([
    entry.token,
    entry.name,
    entry.role,
    entry.validFor ?? null,
    entry.expiresAt,
    ...(entry.generation ? [entry.generation] : []),
  ]);
  const key = createHmac("sha256", secret).update(`itls1 enrolment token ${grant}`).digest();
  secret.fill(0);
  return new Uint8Array(key);
}

/** The log's entry for a new token. Throws now, and not at the device, if its credential could not be issued. */
export function grantToken(
  authority: Authority,
  holder: Holder,
  options: TokenOptions,
  nowMs: number,
): TokenGrant {
  const [present] = authority.masterKeys();
  const role = choiceOption(options.role, "role", [...ROLES, "both"]) ?? "client";
  const validFor = options.validFor === undefined ? undefined : secondsOf(options.validFor, "validFor");
  const lifeMs = secondsOf(options.expiresIn ?? 7 * DAY_SECONDS, "expiresIn") * 1000;
  authority.plan({ role, validFor, generation: holder.generation })(
    present,
    role === "server" ? role : "client",
  );
  return {
    event: "token",
    token: randomBytes(TOKEN_ID_SIZE).toString("base64url"),
    domain: authority.domain,
    name: holder.name,
    generation: holder.generation || undefined,
    role,
    validFor,
    authority: authorityId(present.authority),
    expiresAt: new Date(Math.min(8.64e15, nowMs + lifeMs)).toISOString(),
  };
}

export function tokenFor(authority: Authority, grant: TokenGrant): EnrolmentToken {
  const [present] = authority.masterKeys();
  const { token: id, name } = grant;
  const key = tokenKey([present], grant) as Bytes;
  const token = writeToken({ id, key, authorityHash: present.authority.hash, name });
  return { name, token, expiresAt: new Date(grant.expiresAt) };
}

export async function logTokens(
  authority: Authority,
  ledger: Ledger,
  names: readonly string[],
  options: TokenOptions,
): Promise<EnrolmentToken[]> {
  const nowMs = (options.now ?? Date.now)();
  const grants = names.map((given) => {
    const name = givenName(given, "The name").text;
    const holder = { name, generation: ledger.generationOf(name) };
    ledger.checkIssuable(authority, holder, nowMs);
    return grantToken(authority, holder, options, nowMs);
  });
  await ledger.log.append(grants, nowMs);
  return grants.map((grant) => tokenFor(authority, grant));
}

/** Makes a one-time enrolment token for each name. A service on the same authority and log honours them. */
export async function createTokens(
  authority: Authority,
  log: FleetLog,
  names: readonly string[],
  options: TokenOptions = {},
): Promise<EnrolmentToken[]> {
  checkOptions(options, ["role", "validFor", "expiresIn", "now"], "createTokens");
  checkFunctions(options, ["now"]);
  return logTokens(authority, await Ledger.open(log, authority), listOf(names), options);
}
