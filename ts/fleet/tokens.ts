import { createHmac, randomBytes } from "node:crypto";
import { ROLES, type Role } from "../engine/abi.js";
import type { Authority, MasterKey } from "../keys/authority.js";
import { givenName } from "../keys/name.js";
import { TOKEN_ID_SIZE, writeToken } from "../keys/token.js";
import { type Duration, secondsOf } from "../keys/validity.js";
import type { Bytes } from "../util/bytes.js";
import { checkFunctions, checkOptions, choiceOption, listOf } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";
import { authorityId, Ledger } from "./ledger.js";
import type { FleetLog, LogEvent } from "./log.js";

export interface TokenOptions {
  /** Of the credential that it stands for. Default "client". */
  role?: Role | "both" | undefined;
  validFor?: Duration | undefined;
  /** Of the token itself. Default a week. */
  expiresIn?: Duration | undefined;
  now?: (() => number) | undefined;
}

export interface EnrolmentToken {
  readonly name: string;
  /** Secret. Whoever shows it first gets the credential. */
  readonly token: string;
  readonly expiresAt: Date;
}

type TokenEvent = LogEvent & { event: "token" };

/**
 * The PSK comes from the master secret and all that the token grants. So the log need hold no secret, and changing
 * an entry voids its token. Undefined if the token's authority is gone.
 */
export function tokenKey(masterKeys: readonly MasterKey[], entry: TokenEvent): Bytes | undefined {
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
  ]);
  const key = createHmac("sha256", secret).update(`itls1 enrolment token ${grant}`).digest();
  secret.fill(0);
  return new Uint8Array(key);
}

/** One token for each name, which a service on the same authority and log will honour. */
export async function createTokens(
  authority: Authority,
  log: FleetLog,
  names: readonly string[],
  options: TokenOptions = {},
): Promise<EnrolmentToken[]> {
  checkOptions(options, ["role", "validFor", "expiresIn", "now"], "createTokens");
  checkFunctions(options, ["now"]);
  const nowMs = (options.now ?? Date.now)();
  const [present] = authority.masterKeys();
  const role = choiceOption(options.role, "role", [...ROLES, "both"]) ?? "client";
  const validFor = options.validFor === undefined ? undefined : secondsOf(options.validFor, "validFor");
  const expiresAt = new Date(
    Math.min(8.64e15, nowMs + secondsOf(options.expiresIn ?? 7 * DAY_SECONDS, "expiresIn") * 1000),
  );
  // What could not be issued is found now, not by the device.
  authority.plan({ role: "both", validFor })(present, "client");
  const ledger = new Ledger(log, authority.domain);
  await ledger.update();
  const entries = listOf(names).map((given): TokenEvent => {
    const name = givenName(given, "The name").text;
    ledger.checkIssuable(authority, name, nowMs);
    return {
      event: "token",
      token: randomBytes(TOKEN_ID_SIZE).toString("base64url"),
      domain: authority.domain,
      name,
      role,
      validFor,
      authority: authorityId(present.authority),
      expiresAt: expiresAt.toISOString(),
    };
  });
  await log.append(entries, nowMs);
  return entries.map((entry) => {
    const { token: id, name } = entry;
    const key = tokenKey([present], entry) as Bytes;
    return { name, token: writeToken({ id, key, authorityHash: present.authority.hash, name }), expiresAt };
  });
}
