import { type CipherGCMTypes, createCipheriv, createDecipheriv } from "node:crypto";
import type { HostAead } from "./engine/engine.js";

function cipherFor(key: Uint8Array): CipherGCMTypes {
  return key.length === 16 ? "aes-128-gcm" : "aes-256-gcm";
}

/** Node's AES-GCM, which `connect` and gateways use by themselves. An Endpoint takes it as `aead`. */
export const nodeAead: HostAead = {
  fromSize: 256,

  seal(key, nonce, aad, data, tag) {
    const cipher = createCipheriv(cipherFor(key), key, nonce).setAAD(aad);
    data.set(cipher.update(data));
    cipher.final();
    tag.set(cipher.getAuthTag());
  },

  open(key, nonce, aad, data, tag) {
    const decipher = createDecipheriv(cipherFor(key), key, nonce, { authTagLength: tag.length });
    const plaintext = decipher.setAAD(aad).setAuthTag(tag).update(data);
    try {
      decipher.final();
      data.set(plaintext);
      return true;
    } catch {
      return false;
    } finally {
      plaintext.fill(0);
    }
  },
};
