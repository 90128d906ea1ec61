// What a device and the authority service say to each other: lines of JSON on a byte stream.

import type { Connection } from "../connection/connection.js";
import type { Role } from "../engine/abi.js";
import { type ErrorCode, ItlsError, retryable } from "../errors.js";
import type { Revocation } from "../keys/revocation.js";
import { type Bytes, concat, fromUtf8, toBase64Url } from "../util/bytes.js";
import { subtleCrypto } from "../util/globals.js";

/** The service's own name, in every domain. Whoever has its server key can hand devices any credential. */
export const SERVICE_NAME = "itls-authority";
export const ENROL_ALPN = "itls-enrol/1";
export const RENEW_ALPN = "itls-renew/1";
/** After either of those, it asks for a reply that a C device can read without a JSON parser. */
export const COMPACT_SUFFIX = "+compact";
export const FOLLOW_ALPN = "itls-revocations/1";

/** The longest that the service keeps a follower waiting for its next line. */
export const FOLLOW_HOLD_MS = 2000;

export interface RenewalRequest {
  /** The last epoch that the device has a key for, in each of its roles. */
  readonly lastEpochs: Partial<Record<Role, number>>;
  /** Whether it still has keys of a predecessor. */
  readonly inOverlap: boolean;
  readonly force: boolean;
  /** With a last server epoch: shows that the device has that key. */
  readonly serverProof?: string | undefined;
  /** Asks for the revocations of gateways, and names some that the log may not show as such. */
  readonly peers?: readonly string[] | undefined;
}

export interface FollowRequest {
  /** That of the last page. */
  readonly cursor?: string | undefined;
  /** In the first request: the epoch of a server key, and the proof that the gateway has it. */
  readonly serverEpoch?: number | undefined;
  readonly serverProof?: string | undefined;
}

/** A renewal's reply with neither `credential` nor `error` says that the device's credential is good as it is. */
export interface Reply {
  readonly credential?: object;
  readonly revocations?: readonly Revocation[];
  readonly cursor?: string;
  readonly more?: boolean;
  readonly error?: { readonly code: ErrorCode; readonly message: string; readonly retryable: boolean };
}

export const MAX_REQUEST_SIZE = 4096;
export const MAX_REPLY_SIZE = 16 * 2 ** 20;

const NEWLINE = 0x0a;

/** The handshake proves only the client key. This one is good on this connection alone. Wipes `serverKey`. */
export async function serverProof(connection: Connection, serverKey: Bytes): Promise<string> {
  const key = await subtleCrypto().importKey("raw", serverKey, { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  serverKey.fill(0);
  const proof = await subtleCrypto().sign("HMAC", key, connection.exportKeyingMaterial(32, "itls1 renewal"));
  return toBase64Url(new Uint8Array(proof));
}

export function sendLine(connection: Connection, value: object): Promise<void> {
  return connection.send(`${JSON.stringify(value)}\n`);
}

/** Each side waits for the other's line before it sends another, so nothing can follow this one. */
export async function receiveLine<T>(
  connection: Connection,
  maxSize: number,
  signal: AbortSignal,
): Promise<T> {
  const parts: Uint8Array[] = [];
  for (let size = 0; parts.at(-1)?.at(-1) !== NEWLINE; ) {
    const { bytes } = await connection.receive({ signal }).catch((error: ItlsError) => {
      throw error.code === "closed"
        ? retryable("connection-lost", "The peer closed before it had answered.")
        : error;
    });
    size += bytes.length;
    if (size > maxSize) {
      throw new ItlsError("message-too-large", `The peer sent a line of more than ${maxSize} bytes.`);
    }
    parts.push(bytes);
  }
  try {
    return { ...JSON.parse(fromUtf8(concat(parts)) ?? "") };
  } catch {
    // The parser's own message quotes the text, which holds keys.
    throw retryable("protocol-error", "The peer sent a line that is not JSON.");
  }
}
