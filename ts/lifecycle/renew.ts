import type { Connect } from "../api.js";
import type { ClientTarget } from "../client/connect.js";
import { ItlsError, retryable } from "../errors.js";
import { ItlsCredential, KeySet, keysOf } from "../keys/credential.js";
import { epochAt } from "../keys/params.js";
import { checkOptions, flagOption, quote } from "../util/options.js";
import { CALL_OPTIONS, type CallOptions, call, receiveCredential, type Service } from "./call.js";
import { RENEW_ALPN, type RenewalRequest, SERVICE_NAME, sendLine, serverProof } from "./messages.js";

export interface RenewOptions extends CallOptions {
  credential: ItlsCredential;
  /** Asks for a new one even if it is not due. */
  force?: boolean | undefined;
}

/** Resolves to a new credential if the service finds one due, and else to the one that it was given. */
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

// The clock may be anything, and the service can lead a client forward only. A key that is too old or too new
// costs one handshake.
function epochsToTry(keys: KeySet, nowMs: number): number[] {
  const held = [...keys.epochs.client].sort((a, b) => a - b);
  const byClock = held.find((epoch) => epoch >= epochAt(keys.authority, nowMs)) ?? held.at(-1);
  return [...new Set([byClock, held.at(-1), held[0]])] as number[];
}

function keysFrom(keys: KeySet, firstEpoch: number): ItlsCredential {
  const part = new KeySet(keys.authority, keys);
  for (const epoch of keys.epochs.client.filter((each) => each >= firstEpoch)) {
    part.add("client", epoch, keys.core.key("client", epoch));
  }
  return new ItlsCredential([part]);
}

async function ask(
  service: Service,
  keys: KeySet,
  request: RenewalRequest,
): Promise<ItlsCredential | undefined> {
  let mismatch: unknown;
  for (const epoch of epochsToTry(keys, (service.options.now ?? Date.now)())) {
    const credential = keysFrom(keys, epoch);
    try {
      const options = { credential, peer: SERVICE_NAME, clock: "untrusted", alpn: RENEW_ALPN } as const;
      return await call(service, options, async (connection, signal) => {
        const { server } = request.lastEpochs;
        const proof =
          server === undefined ? undefined : await serverProof(connection, keys.core.key("server", server));
        await sendLine(connection, { ...request, serverProof: proof });
        return receiveCredential(connection, signal);
      });
    } catch (error) {
      const { code } = error as ItlsError;
      if (code === "unknown-authority") {
        throw retryable(
          code,
          "The service renews nothing of this credential's authority. Check the URL, or enrol again.",
          error,
        );
      }
      if (code !== "epoch-mismatch") {
        throw error;
      }
      mismatch = error;
    } finally {
      credential.destroy();
    }
  }
  throw retryable(
    "epoch-mismatch",
    "The credential ended longer ago than the service's grace period. Enrol again.",
    mismatch,
  );
}

export function renewFor(connect: Connect): Renew {
  return async (target, options) => {
    checkOptions(options, [...CALL_OPTIONS, "credential", "force"], "renew");
    const { credential } = options;
    const keys = checkRenewable(credential);
    const fresh = await ask({ connect, target, options }, keys, {
      lastEpochs: Object.fromEntries(credential.roles.map((role) => [role, keys.lastEpoch([role])])),
      inOverlap: keys.predecessors.some((earlier) => earlier.lastEpoch() >= 0),
      force: flagOption(options.force, "force") ?? false,
    });
    if (fresh === undefined) {
      return credential;
    }
    const follows = [fresh.authority, ...fresh.predecessors].includes(credential.authority);
    if (fresh.name !== credential.name || fresh.generation !== credential.generation || !follows) {
      fresh.destroy();
      throw new ItlsError(
        "invalid-credential",
        "The service sent a credential of another name, generation or authority.",
      );
    }
    return fresh;
  };
}
