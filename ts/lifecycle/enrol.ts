import type { ClientTarget, Connect } from "../client/connect.js";
import { ItlsError, invalidArgument, retryable } from "../errors.js";
import { type ItlsCredential, keysOf } from "../keys/credential.js";
import { readToken, type Token } from "../keys/token.js";
import { ignore } from "../util/async.js";
import { equalBytes } from "../util/bytes.js";
import { checkOptions } from "../util/options.js";
import { CALL_OPTIONS, type CallOptions, call, credentialIn } from "./call.js";
import { ENROL_ALPN, MAX_REPLY_SIZE, type Reply, receiveLine, sendLine } from "./messages.js";

export interface EnrolOptions extends CallOptions {
  token: string;
  /** Stores the credential for good. The token is spent only once this has returned. */
  save: (credential: ItlsCredential) => unknown;
}

/**
 * Exchanges a one-time token for its credential. It refuses a credential of another name or authority than the
 * token's. After any failure it can be called again.
 */
export type Enrol = (service: ClientTarget, options: EnrolOptions) => Promise<ItlsCredential>;

function isPromised(credential: ItlsCredential, { name, authorityHash }: Token): boolean {
  const keys = keysOf(credential);
  const line = [keys, ...keys.predecessors];
  return credential.name === name && line.some(({ authority }) => equalBytes(authority.hash, authorityHash));
}

// Anyone on the path can forge these, so they stay retryable.
function explain(error: unknown): never {
  if (error instanceof ItlsError && ["unknown-psk", "authentication-failed"].includes(error.code)) {
    throw retryable(
      error.code,
      "This service does not know the token. Check the URL, and the log that it reads.",
      error,
    );
  }
  throw error;
}

export function enrolFor(connect: Connect): Enrol {
  return async (target, options) => {
    checkOptions(options, [...CALL_OPTIONS, "token", "save"], "enrol");
    if (typeof options.save !== "function") {
      throw invalidArgument(
        "enrol needs save, a function that stores the credential before the token is spent.",
      );
    }
    const token = readToken(options.token);
    const proof = { psk: { identity: token.id, key: token.key, p256: false }, alpn: ENROL_ALPN };
    return call({ connect, target, options }, proof, async (connection, signal) => {
      const credential = await credentialIn(await receiveLine<Reply>(connection, MAX_REPLY_SIZE, signal));
      if (credential === undefined || !isPromised(credential, token)) {
        credential?.destroy();
        throw new ItlsError(
          "invalid-credential",
          "The service sent no credential of the token's name and authority.",
        );
      }
      await options.save(credential);
      // If this is lost, the first renewal spends the token.
      await sendLine(connection, { saved: true }).catch(ignore);
      return credential;
    })
      .catch(explain)
      .finally(() => token.key.fill(0));
  };
}
