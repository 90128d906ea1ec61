import { type CipherGCMTypes, createCipheriv, createDecipheriv } from "node:crypto";
import type { HostAead } from "./engine/engine.js";
import { loadedAddon } from "./engine/load.js";

function cipherFor(key: Uint8Array): CipherGCMTypes {
  return key.length === 16 ? "aes-128-gcm" : "aes-256-gcm";
}

/** What `connect` and gateways use: the addon's AES-GCM for records of every size, or else Node's. */
export function fastestAead(): HostAead {
  const addon = loadedAddon();
  return addon?.hasFastAes ? { fromSize: 1, seal: addon.seal, open: addon.open } : nodeAead;
}

/** Node's AES-GCM, which `connect` and gateways use unless the addon is installed. An Endpoint takes it as `aead`. */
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
