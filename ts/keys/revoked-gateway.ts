// What a client does about the revoked gateway keys that its credential knows of.
import { type ItlsError, retryable } from "../errors.js";
import { quote } from "../util/options.js";
import type { KeySet } from "./credential.js";
import { epochAt, type PublicAuthority } from "./params.js";
import { covers, type Revocation } from "./revocation.js";

/** Those of this name that any of the key sets knows of. */
export function gatewayRevocations(keys: readonly KeySet[], domain: string, name: string): Revocation[] {
  return keys.flatMap(({ revocations }) => revocations.of({ domain, name }));
}

/** The error is retryable, or whoever stole a gateway's key could end its clients for good. */
export function revokedGatewayError(
  keys: readonly KeySet[],
  name: string,
  { authority, epoch }: { authority: PublicAuthority; epoch: number },
): ItlsError | undefined {
  const key = { domain: authority.domain, name, generation: 0, authority: authority.params, epoch };
  return gatewayRevocations(keys, key.domain, name).some((revocation) => covers(revocation, key))
    ? retryable(
        "revoked",
        `The key of the gateway ${quote(name)} has been revoked, so nothing is sent to it.`,
      )
    : undefined;
}

/** Whether a first flight, which is sealed before the gateway has shown a key, might be sealed to a revoked one. */
export function mayMeetRevokedKey(keys: readonly KeySet[], name: string, earliestMs: () => number): boolean {
  return keys.some(({ authority }) =>
    gatewayRevocations(keys, authority.domain, name).some(
      ({ authority: params = authority.params, lastEpoch = Infinity }) =>
        params === authority.params && lastEpoch >= epochAt(authority, earliestMs()),
    ),
  );
}
