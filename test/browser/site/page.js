// The globals that tests use in the page. Vitest would rewrite an import() in a function given to evaluate.
import * as itls from "/dist/index.js";

Object.assign(globalThis, {
  itls,

  async dial(target, options = {}) {
    const credential = await itls.ItlsCredential.import(globalThis.credentialFile);
    return itls.connect(target, { credential, peer: "gateway", ...options });
  },

  /** An error, in a form that can leave the page. */
  describeError(error) {
    const { code, retryable, message } = error;
    return { isItlsError: error instanceof itls.ItlsError, code, retryable, message };
  },

  randomBytes(size) {
    const bytes = new Uint8Array(size);
    for (let at = 0; at < size; at += 65_536) crypto.getRandomValues(bytes.subarray(at, at + 65_536));
    return bytes;
  },

  areEqual: (a, b) => a.length === b.length && a.every((byte, i) => byte === b[i]),
});
