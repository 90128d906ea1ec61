// The answer to an enrolment or a renewal, as JSON or in the compact form (protocol section 13).
import type { Connection } from "../connection/connection.js";
import { compactCredential, encodeUint } from "../keys/compact.js";
import type { ItlsCredential } from "../keys/credential.js";
import { COMPACT_SUFFIX, type Reply, sendLine } from "../lifecycle/messages.js";
import { concat, toUtf8 } from "../util/bytes.js";

const STATUS = { notDue: 0, credential: 1, error: 2 };
// A device must hold a whole record before it can decrypt it.
const RECORD_SIZE = 1024;

const wantsCompact = ({ alpn }: Connection): boolean => alpn?.endsWith(COMPACT_SUFFIX) === true;

/** The function that it returns erases the credential. */
export function replyFor(connection: Connection): (credential: ItlsCredential | undefined) => Reply {
  return (credential) => {
    const encoded =
      credential &&
      (wantsCompact(connection) ? compactCredential(credential) : JSON.parse(credential.export()));
    credential?.destroy();
    return { credential: encoded };
  };
}

export async function sendReply(connection: Connection, reply: Reply): Promise<void> {
  if (!wantsCompact(connection)) {
    return sendLine(connection, reply);
  }
  const { credential, error } = reply;
  const body = (credential as Uint8Array | undefined) ?? toUtf8(error?.code ?? "", "The code");
  const status = credential ? STATUS.credential : error ? STATUS.error : STATUS.notDue;
  const bytes = concat([Uint8Array.of(status), encodeUint(body.length, 4), body]);
  body.fill(0);
  for (let at = 0; at < bytes.length; at += RECORD_SIZE) {
    await connection.send(bytes.subarray(at, at + RECORD_SIZE));
  }
  bytes.fill(0);
}
