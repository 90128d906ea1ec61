// Hidden names: section 15 of the protocol. A party is [authority, epoch, name].
import { createCipheriv, createDecipheriv, createHash, hkdfSync } from "node:crypto";
import { bigEndian, join } from "./bytes.js";
import { decode, idOf, pairing, publicServer, serverKey, times } from "./curve.js";
import { encodeMessage } from "./messages.js";

export const REFUSAL = 2;
const CIPHER = "chacha20-poly1305";
const NONCE = Buffer.alloc(12);
const TAG_SIZE = 16;

function keysFrom(A, X, server) {
  const bytes = Buffer.from(hkdfSync("sha256", A, "itls1 hidden", join(X, idOf(...server)), 36));
  return { A, key: bytes.subarray(0, 32), mask: bytes.readUInt32BE(32) };
}

export function sealingKeys(x, X, server) {
  const { ppub1, S } = publicServer(...server);
  return keysFrom(pairing([times(x, ppub1), S]), X, server);
}

export const openingKeys = (X, server) => keysFrom(pairing([decode(X), serverKey(...server).sk]), X, server);

export function hiddenIdentity(authority, epoch, name) {
  const bare = join(authority.id, bigEndian(epoch, 4), [Buffer.byteLength(name)], name);
  return join(bare, Buffer.alloc(-bare.length & 63));
}

export const roomFor = (plaintext) => Buffer.alloc(plaintext.length + TAG_SIZE);

/** A binder is still zeros when this is called. */
function additionalData(hello) {
  const { extensions } = hello;
  const share = { ...extensions.hidden_share, sealed: Buffer.alloc(extensions.hidden_share.sealed.length) };
  return encodeMessage("ClientHello", { ...hello, extensions: { ...extensions, hidden_share: share } }).bytes;
}

export function seal({ key }, plaintext, hello) {
  const cipher = createCipheriv(CIPHER, key, NONCE).setAAD(additionalData(hello));
  return join(cipher.update(plaintext), cipher.final(), cipher.getAuthTag());
}

/** `bytes` is the hello as it came, which may have extensions that the script does not know. */
export function open({ key }, { bytes, extensions }) {
  const { sealed } = extensions.hidden_share;
  const aad = Buffer.from(bytes);
  aad.fill(0, aad.indexOf(sealed), aad.indexOf(sealed) + sealed.length);
  const cipher = createDecipheriv(CIPHER, key, NONCE).setAAD(aad).setAuthTag(sealed.subarray(-TAG_SIZE));
  const plaintext = join(cipher.update(sealed.subarray(0, -TAG_SIZE)), cipher.final());
  const name = String(plaintext.subarray(13, 13 + plaintext[12]));
  return { authorityId: plaintext.subarray(0, 8), epoch: plaintext.readUInt32BE(8), name };
}

/** The handshake's secret, from Z || K. */
export function hiddenSecret(status, shared, { A }, client, server) {
  const ids = [client, server].map((party) => idOf(...party)).flatMap((id) => [bigEndian(id.length, 2), id]);
  return status === REFUSAL
    ? join(shared.subarray(0, 48), A)
    : join(
        shared,
        createHash("sha256")
          .update(join(...ids))
          .digest(),
      );
}

/** From the scheme's key in the clear, which ends with sigma. */
export const hiddenContactKey = ({ A }, inClear) => join(A, inClear.subarray(-A.length));
