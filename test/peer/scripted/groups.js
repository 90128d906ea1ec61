// RFC 8446, sections 4.2.8 and 7.4, and draft-ietf-tls-ecdhe-mlkem.
import { x25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { ml_kem768 } from "@noble/post-quantum/ml-kem.js";
import { hex, join } from "./bytes.js";
import { memoised } from "./memoised.js";

export const P256 = 0x0017;
export const X25519 = 0x001d;
export const HYBRID = 0x11ec;

const keyOf = (group, ...values) => [group, ...values.map(hex)].join();

const kemKeys = memoised(hex, (secret) => ml_kem768.keygen(join(secret, secret)));
const kemPart = (share) => share.subarray(0, -32);
const curvePart = (share) => ({ group: X25519, share: share.subarray(-32) });

/** A client's KeyShareEntry. `secret` is 32 bytes. */
export const keyShare = (group, secret) => ({ group, share: publicValue(group, secret) });

const publicValue = memoised(keyOf, (group, secret) =>
  group === HYBRID
    ? join(Buffer.from(kemKeys(secret).publicKey), publicValue(X25519, secret))
    : Buffer.from(group === X25519 ? x25519.getPublicKey(secret) : p256.getPublicKey(secret, false)),
);

const agree = memoised(keyOf, (group, secret, share) =>
  Buffer.from(
    group === X25519
      ? x25519.getSharedSecret(secret, share)
      : p256.getSharedSecret(secret, share).subarray(1),
  ),
);

const encapsulate = memoised(keyOf, (_, secret, share) => ml_kem768.encapsulate(kemPart(share), secret));
const decapsulate = memoised(keyOf, (_, secret, share) =>
  ml_kem768.decapsulate(kemPart(share), kemKeys(secret).secretKey),
);

/** A server's entry and secret, for the client's entry. Both are undefined without that, as under psk_ke. */
export function answerShare(entry, secret) {
  if (entry?.group !== HYBRID) {
    return { entry: entry && keyShare(entry.group, secret), shared: sharedWith(entry, secret) };
  }
  const { cipherText, sharedSecret } = encapsulate(HYBRID, secret, entry.share);
  return {
    entry: { group: HYBRID, share: join(Buffer.from(cipherText), publicValue(X25519, secret)) },
    shared: join(Buffer.from(sharedSecret), sharedWith(curvePart(entry.share), secret)),
  };
}

/** A client's secret, for the server's entry. */
export const sharedWith = (entry, secret) =>
  entry?.group === HYBRID
    ? join(Buffer.from(decapsulate(HYBRID, secret, entry.share)), sharedWith(curvePart(entry.share), secret))
    : entry && agree(entry.group, secret, entry.share);
