// RFC 8446, section 7.
import { createHash, createHmac } from "node:crypto";
import { bigEndian, EMPTY, join } from "./bytes.js";

const suite = (name, cipher, keySize, tagSize = 16, hash = "sha256", hashSize = 32) => ({
  name,
  cipher,
  keySize,
  tagSize,
  hash,
  hashSize,
  labelPrefix: "tls13 ",
});

export const SUITES = new Map([
  [0x1301, suite("TLS_AES_128_GCM_SHA256", "aes-128-gcm", 16)],
  [0x1302, suite("TLS_AES_256_GCM_SHA384", "aes-256-gcm", 32, 16, "sha384", 48)],
  [0x1303, suite("TLS_CHACHA20_POLY1305_SHA256", "chacha20-poly1305", 32)],
  [0x1304, suite("TLS_AES_128_CCM_SHA256", "aes-128-ccm", 16)],
  [0x1305, suite("TLS_AES_128_CCM_8_SHA256", "aes-128-ccm", 16, 8)],
]);

/** RFC 9147, section 5.9. */
export const DATAGRAM_SUITES = new Map(
  [...SUITES].map(([id, each]) => [id, { ...each, labelPrefix: "dtls13" }]),
);

const MESSAGE_HASH = 254;

const digest = ({ hash }, bytes) => createHash(hash).update(bytes).digest();
const hmac = ({ hash }, key, bytes) => createHmac(hash, key).update(bytes).digest();

export function expandLabel(suite, secret, label, context, size) {
  const name = join(suite.labelPrefix, label);
  const info = join(bigEndian(size, 2), [name.length], name, [context.length], context);
  const blocks = [];
  while (blocks.length * suite.hashSize < size) {
    blocks.push(hmac(suite, secret, join(blocks.at(-1) ?? EMPTY, info, [blocks.length + 1])));
  }
  return join(...blocks).subarray(0, size);
}

function finishedMac(suite, secret, messages) {
  return hmac(suite, expandLabel(suite, secret, "finished", EMPTY, suite.hashSize), digest(suite, messages));
}

/** Section 4.2.11.2. `messages` end with the hello, up to its binders. */
export function binder(suite, psk, label, messages) {
  const early = hmac(suite, Buffer.alloc(suite.hashSize), psk);
  return finishedMac(suite, expandLabel(suite, early, label, digest(suite, EMPTY), suite.hashSize), messages);
}

export class KeySchedule {
  suite;
  /** Under their labels in a key log. */
  secrets = {};
  #transcript = EMPTY;
  #current;
  #resumption;

  get transcript() {
    return this.#transcript;
  }

  transcriptHash() {
    return digest(this.suite, this.#transcript);
  }

  add(message) {
    this.#transcript = join(this.#transcript, message);
  }

  /** Replaces the first ClientHello with its hash (section 4.4.1). `retrySize` bytes already follow it. */
  foldForRetry(retrySize = 0) {
    const helloSize = this.#transcript.length - retrySize;
    const hash = digest(this.suite, this.#transcript.subarray(0, helloSize));
    this.#transcript = join([MESSAGE_HASH, 0, 0, hash.length], hash, this.#transcript.subarray(helloSize));
  }

  usePsk(psk) {
    this.#current = hmac(this.suite, this.#zeros(), psk);
  }

  enterEarly(psk) {
    this.usePsk(psk);
    this.secrets.CLIENT_EARLY_TRAFFIC_SECRET = this.#derive(this.#current, "c e traffic");
  }

  /** There is no shared secret under psk_ke. */
  enterHandshake(sharedSecret, keepEarlySecret) {
    if (!keepEarlySecret) {
      this.#current = hmac(this.suite, this.#zeros(), this.#zeros());
    }
    this.#advance(sharedSecret ?? this.#zeros());
    this.secrets.CLIENT_HANDSHAKE_TRAFFIC_SECRET = this.#derive(this.#current, "c hs traffic");
    this.secrets.SERVER_HANDSHAKE_TRAFFIC_SECRET = this.#derive(this.#current, "s hs traffic");
  }

  enterApplication() {
    this.#advance(this.#zeros());
    this.secrets.CLIENT_TRAFFIC_SECRET_0 = this.#derive(this.#current, "c ap traffic");
    this.secrets.SERVER_TRAFFIC_SECRET_0 = this.#derive(this.#current, "s ap traffic");
    this.secrets.EXPORTER_SECRET = this.#derive(this.#current, "exp master");
  }

  enterResumption() {
    this.#resumption = this.#derive(this.#current, "res master");
  }

  resumptionKey(nonce) {
    return expandLabel(this.suite, this.#resumption, "resumption", nonce, this.suite.hashSize);
  }

  trafficSecret(sender, level) {
    const stage = level === "application" ? "TRAFFIC_SECRET_0" : `${level}_TRAFFIC_SECRET`;
    return this.secrets[`${sender}_${stage}`.toUpperCase()];
  }

  verifyData(sender) {
    return finishedMac(this.suite, this.trafficSecret(sender, "handshake"), this.#transcript);
  }

  exporter(size, label, context) {
    const secret = this.#derive(this.secrets.EXPORTER_SECRET, label, EMPTY);
    return expandLabel(this.suite, secret, "exporter", digest(this.suite, context), size);
  }

  #zeros() {
    return Buffer.alloc(this.suite.hashSize);
  }

  #derive(secret, label, messages = this.#transcript) {
    return expandLabel(this.suite, secret, label, digest(this.suite, messages), this.suite.hashSize);
  }

  #advance(input) {
    this.#current = hmac(this.suite, this.#derive(this.#current, "derived", EMPTY), input);
  }
}
