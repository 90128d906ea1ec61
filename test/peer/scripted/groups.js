// RFC 8446, sections 4.2.8 and 7.4.
import { x25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { hex } from "./bytes.js";
import { memoised } from "./memoised.js";

export const P256 = 0x0017;
export const X25519 = 0x001d;

const keyOf = (group, ...values) => [group, ...values.map(hex)].join();

/** A KeyShareEntry. `secret` is 32 bytes. */
export const keyShare = (group, secret) => ({ group, share: publicValue(group, secret) });

const publicValue = memoised(keyOf, (group, secret) =>
  Buffer.from(group === X25519 ? x25519.getPublicKey(secret) : p256.getPublicKey(secret, false)),
);

const agree = memoised(keyOf, (group, secret, share) =>
  Buffer.from(
    group === X25519
      ? x25519.getSharedSecret(secret, share)
      : p256.getSharedSecret(secret, share).subarray(1),
  ),
);

/** Undefined without the other side's entry, as under psk_ke. */
export const sharedWith = (entry, secret) => entry && agree(entry.group, secret, entry.share);
