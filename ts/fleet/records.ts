// Credentials that were made without the log, such as by `authority.issue()`. The service renews them once recorded.
import { ROLES, type Role } from "../engine/abi.js";
import { invalidArgument } from "../errors.js";
import type { Authority } from "../keys/authority.js";
import { ItlsCredential, keysOf } from "../keys/credential.js";
import { givenName } from "../keys/name.js";
import type { PublicAuthority } from "../keys/params.js";
import { type Duration, epochsToIssue, secondsOf } from "../keys/validity.js";
import { checkOptions, choiceOption, listOf, quote } from "../util/options.js";
import { Ledger, lineOf } from "./ledger.js";
import type { FleetLog } from "./log.js";
import { authorityId, type Issuance } from "./log-entry.js";

export interface RecordOptions {
  /** The role of those that are given by name. Default "client". */
  role?: Role | "both" | undefined;
  /** How long each renewal lasts. Default: as for `authority.issue()`. */
  validFor?: Duration | undefined;
}

/** The log's entry for a credential, or for a name whose credential is not at hand. */
export function recordOf(
  what: ItlsCredential | string,
  owner: PublicAuthority,
  isOwn: (authority: PublicAuthority) => boolean,
  options: RecordOptions,
): Issuance {
  const validFor = options.validFor === undefined ? undefined : secondsOf(options.validFor, "validFor");
  // A length that could not be issued is refused now, and not at each renewal.
  epochsToIssue(owner, "client", validFor, Date.now());
  const entry = { event: "record", domain: owner.domain } as const;
  if (!(what instanceof ItlsCredential)) {
    const role = choiceOption(options.role, "role", [...ROLES, "both"]) ?? "client";
    return { ...entry, name: givenName(what, "A name").text, role, validFor, authority: authorityId(owner) };
  }
  const keys = keysOf(what);
  if (what.domain !== owner.domain || !isOwn(keys.authority)) {
    throw invalidArgument(`The credential of ${quote(what.name)} was issued by another authority.`);
  }
  return {
    ...entry,
    name: what.name,
    generation: what.generation || undefined,
    role: what.roles.length > 1 ? "both" : (what.roles[0] as Role),
    validFor,
    authority: authorityId(keys.authority),
    firstEpoch: Math.min(...keys.epochs.client, ...keys.epochs.server),
    lastEpoch: keys.lastEpoch(),
  };
}

/**
 * Records credentials or names in the log as issued, so that the service renews them. `authority.issue()` itself
 * writes no log. It takes back no revocation.
 */
export async function recordCredentials(
  authority: Authority,
  log: FleetLog,
  credentials: readonly (ItlsCredential | string)[],
  options: RecordOptions = {},
): Promise<void> {
  checkOptions(options, ["role", "validFor"], "recordCredentials");
  const isOwn = ({ params }: PublicAuthority): boolean =>
    lineOf(authority).some((each) => each.params === params);
  const owner = authority.masterKeys()[0].authority;
  const entries = listOf(credentials).map((each) => recordOf(each, owner, isOwn, options));
  await Ledger.open(log, authority);
  await log.append(entries);
}
