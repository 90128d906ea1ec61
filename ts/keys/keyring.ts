import type { Role } from "../engine/abi.js";
import { CoreKeyring } from "../engine/keys.js";
import { ItlsError, invalidArgument } from "../errors.js";
import { viewOf } from "../util/bytes.js";
import { checkOptions, listOf, quote } from "../util/options.js";
import { type ItlsCredential, type KeySet, keysOf } from "./credential.js";
import { givenName } from "./name.js";
import { type AuthorityParams, loadAuthority, type PublicAuthority } from "./params.js";
import type { RevocationSource } from "./revocation-source.js";

/**
 * Another domain's authority, or an authority that replaces an earlier one of its domain. With `domain`, parameters
 * that claim any other are refused.
 */
export type Trust =
  | AuthorityParams
  | { authority: AuthorityParams; successorOf?: AuthorityParams | undefined; domain?: string | undefined };

/** A credential that changes, such as a renewer's. It is read anew for each connection. */
export interface CredentialSource {
  readonly credential: ItlsCredential;
  /** Asked by `createClient` when the credential is near its end or was refused. */
  refresh?(): Promise<unknown>;
  /** A gateway or an opener that has this credential follows these too. */
  readonly revocations?: RevocationSource | undefined;
}

/** One credential, or during a rotation one from each authority. */
export type Credentials = ItlsCredential | readonly ItlsCredential[] | CredentialSource;

export function sourceOf(credentials: Credentials | undefined): CredentialSource | undefined {
  return (
    (credentials as Partial<CredentialSource> | undefined)?.credential && (credentials as CredentialSource)
  );
}

/** A credential's older keys come first, since a gateway shows other domains the first that is still good. */
export function keySetsOf(credentials: Credentials | undefined, role: Role): [KeySet, ...KeySet[]] {
  const [first, ...rest] = listOf<unknown>(sourceOf(credentials)?.credential ?? credentials)
    .map(keysOf)
    .flatMap((keys) => [
      ...keys.predecessors.filter(({ epochs }) => epochs[role].length > 0).reverse(),
      keys,
    ]);
  if (first === undefined) {
    throw invalidArgument("credential is required: issue or import one first.");
  }
  for (const { epochs, name } of [first, ...rest]) {
    if (epochs[role].length === 0) {
      throw new ItlsError(
        "wrong-role",
        `The credential of ${quote(name)} has no ${role} key. Issue one with { role: "${role}" }.`,
      );
    }
  }
  return [first, ...rest];
}

interface Trusted {
  readonly authority: PublicAuthority;
  readonly predecessor?: PublicAuthority | undefined;
}

function trustedBy(keys: readonly [KeySet, ...KeySet[]], trust: readonly Trust[] | undefined): Trusted[] {
  const { engine } = keys[0].core;
  const trusted = listOf(trust).map((entry): Trusted => {
    if (typeof entry !== "object" || viewOf(entry) !== undefined) {
      return { authority: loadAuthority(engine, entry) };
    }
    checkOptions(
      entry,
      ["authority", "successorOf", "domain"],
      "An entry of trust that is not authority.params",
    );
    const { authority: params, successorOf, domain } = entry as Exclude<Trust, AuthorityParams>;
    const authority = loadAuthority(engine, params);
    if (domain !== undefined && givenName(domain, "domain").text !== authority.domain) {
      throw new ItlsError(
        "invalid-authority",
        `The authority given for ${quote(domain)} is of ${quote(authority.domain)}.`,
      );
    }
    return {
      authority,
      predecessor: successorOf === undefined ? undefined : loadAuthority(engine, successorOf),
    };
  });
  for (const { authority, predecessors } of keys) {
    const line = [authority, ...predecessors.map((earlier) => earlier.authority)];
    for (const [index, earlier] of predecessors.entries()) {
      trusted.push({ authority: line[index] as PublicAuthority, predecessor: earlier.authority });
    }
  }
  return trusted;
}

/** The params of those whose clients are let in, and not sent to a successor. */
export function acceptedAuthorities(
  keys: readonly [KeySet, ...KeySet[]],
  trust: readonly Trust[] | undefined,
): Set<string> {
  const trusted = trustedBy(keys, trust);
  const replaced = new Set(trusted.map(({ predecessor }) => predecessor?.params));
  const listed = trusted.filter(
    ({ authority, predecessor }) => !predecessor || !replaced.has(authority.params),
  );
  return new Set([...keys, ...listed].map(({ authority }) => authority.params));
}

/** The caller releases it. */
export function openKeyring(
  keys: readonly [KeySet, ...KeySet[]],
  trust: readonly Trust[] | undefined,
  peerAuthority?: PublicAuthority,
): CoreKeyring {
  const trusted: Trusted[] = [
    ...trustedBy(keys, trust),
    ...listOf(peerAuthority && { authority: peerAuthority }),
  ];
  return new CoreKeyring(
    keys[0].core.engine,
    keys.map(({ core }) => core),
    trusted.map(({ authority, predecessor }) => ({
      authority: authority.core,
      predecessor: predecessor?.core,
    })),
  );
}
