import type { ClientTarget, Connect } from "../client/connect.js";
import { ItlsError } from "../errors.js";
import { ItlsCredential, type KeySet, keysOf } from "../keys/credential.js";
import { parseRevocations } from "../keys/known-revocations.js";
import { epochAt } from "../keys/params.js";
import { checkOptions, flagOption, quote } from "../util/options.js";
import { CALL_OPTIONS, type CallOptions, callWithKeys, credentialIn, type Service } from "./call.js";
import {
  MAX_REPLY_SIZE,
  RENEW_ALPN,
  type RenewalRequest,
  type Reply,
  receiveLine,
  sendLine,
  serverProof,
} from "./messages.js";

export interface RenewOptions extends CallOptions {
  credential: ItlsCredential;
  /** Asks for a new one even if it is not due. */
  force?: boolean | undefined;
}

/**
 * Resolves to a new credential if one is due or a gateway has been revoked, and otherwise to the one that it was
 * given. The caller must save a new one.
 */
export type Renew = (service: ClientTarget, options: RenewOptions) => Promise<ItlsCredential>;

export function checkRenewable(credential: ItlsCredential): KeySet {
  const keys = keysOf(credential);
  if (keys.epochs.client.length === 0) {
    throw new ItlsError(
      "wrong-role",
      `${quote(keys.name)} has no client key to reach the authority with. Issue it with the role "both".`,
    );
  }
  return keys;
}

function ask(service: Service, keys: KeySet, request: RenewalRequest): Promise<ItlsCredential | undefined> {
  return callWithKeys(service, keys, { alpn: RENEW_ALPN }, async (connection, signal) => {
    const { server } = request.lastEpochs;
    const proof =
      server === undefined ? undefined : await serverProof(connection, keys.core.key("server", server));
    await sendLine(connection, { ...request, serverProof: proof });
    const reply = await receiveLine<Reply>(connection, MAX_REPLY_SIZE, signal);
    keys.revocations.addAll(parseRevocations(reply.revocations ?? []));
    return credentialIn(reply);
  });
}

/** A renewal has the same name and generation, and the same authority or a successor. */
function checkIsRenewal(fresh: ItlsCredential, credential: ItlsCredential): void {
  const follows = [fresh.authority, ...fresh.predecessors].includes(credential.authority);
  if (fresh.name !== credential.name || fresh.generation !== credential.generation || !follows) {
    fresh.destroy();
    throw new ItlsError(
      "invalid-credential",
      "The service sent a credential of another name, generation or authority.",
    );
  }
}

// A service whose clock is ahead issues keys that start later. The old ones that lead up to them must not be lost.
function keepPresentKeys(fresh: ItlsCredential, old: KeySet, nowMs: number): void {
  const keys = keysOf(fresh);
  const present = epochAt(old.authority, nowMs);
  for (const role of keys.authority.params === old.authority.params ? fresh.roles : []) {
    const count = Math.min(...keys.epochs[role]) - present;
    const kept = old.epochs[role].filter((epoch) => epoch >= present && epoch < present + count);
    // The second condition stops the credential of a device whose clock stands still from growing without end.
    for (const epoch of kept.length === count && count <= keys.epochs[role].length ? kept : []) {
      keys.add(role, epoch, old.core.key(role, epoch));
    }
  }
}

export function renewFor(connect: Connect): Renew {
  return async (target, options) => {
    checkOptions(options, [...CALL_OPTIONS, "credential", "force"], "renew");
    const { credential } = options;
    const keys = checkRenewable(credential);
    const { revocations } = keys;
    const knownBefore = revocations.size;
    const renewed = await ask({ connect, target, options }, keys, {
      lastEpochs: Object.fromEntries(credential.roles.map((role) => [role, keys.lastEpoch([role])])),
      inOverlap: keys.predecessors.some((earlier) => earlier.lastEpoch() >= 0),
      force: flagOption(options.force, "force") ?? false,
      peers: [...revocations.peers],
    });
    if (renewed === undefined && revocations.size === knownBefore) {
      return credential;
    }
    // A caller saves what is new, so revocations that came without a renewal go out in a copy.
    const fresh = renewed ?? (await ItlsCredential.import(credential.export()));
    checkIsRenewal(fresh, credential);
    keepPresentKeys(fresh, keys, (options.now ?? Date.now)());
    keysOf(fresh).revocations = revocations;
    return fresh;
  };
}
