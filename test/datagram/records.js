// DTLS 1.3's keys and records with node:crypto, written from RFC 9147 and sharing nothing with the core.
import { createCipheriv, createDecipheriv, createHmac } from "node:crypto";

export const [ALERT, HANDSHAKE, DATA, ACK] = [21, 22, 23, 26];

const SUITES = {
  TLS_AES_128_GCM_SHA256: { cipher: "aes-128-gcm", keySize: 16, hash: "sha256" },
  TLS_AES_256_GCM_SHA384: { cipher: "aes-256-gcm", keySize: 32, hash: "sha384" },
  TLS_CHACHA20_POLY1305_SHA256: { cipher: "chacha20-poly1305", keySize: 32, hash: "sha256" },
  TLS_AES_128_CCM_SHA256: { cipher: "aes-128-ccm", keySize: 16, hash: "sha256" },
};

export const hashOf = (suite) => SUITES[suite].hash;
export const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
export const uint = (value, width) => Buffer.from(value.toString(16).padStart(2 * width, "0"), "hex");
export const vector = (width, bytes) => join(uint(bytes.length, width), bytes);

/** Nothing here is longer than one block of the hash. */
export function expandLabel(hash, secret, label, context = [], size = secret.length) {
  const info = join(uint(size, 2), vector(1, `dtls13${label}`), vector(1, context), [1]);
  return createHmac(hash, secret).update(info).digest().subarray(0, size);
}

export function fragment(type, length, messageSeq, offset, bytes) {
  return join([type], uint(length, 3), uint(messageSeq, 2), uint(offset, 3), vector(3, bytes));
}

export function plaintext(type, content, sequence = 999) {
  return join([type, 0xfe, 0xfd], uint(sequence, 8), vector(2, content));
}

export function ackOf(...numbers) {
  return vector(2, join(...numbers.flatMap(([epoch, sequence]) => [uint(epoch, 8), uint(sequence, 8)])));
}

/** One epoch's keys in one direction. */
export class EpochKeys {
  constructor(suite, secret, epoch) {
    const { cipher, keySize, hash } = SUITES[suite];
    const derive = (label, size) => expandLabel(hash, secret, label, [], size);
    Object.assign(this, { cipher, epoch, key: derive("key", keySize), iv: derive("iv", 12) });
    this.snKey = derive("sn", keySize);
    this.next = () => new EpochKeys(suite, derive("traffic upd"), epoch + 1);
  }

  #mask(bytes, ciphertext) {
    const sample = ciphertext.subarray(0, 16);
    const mask = this.cipher.startsWith("aes")
      ? createCipheriv(`aes-${8 * this.key.length}-ecb`, this.snKey, null).update(sample)
      : createCipheriv("chacha20", this.snKey, sample).update(Buffer.alloc(2));
    return bytes.map((byte, at) => byte ^ mask[at]);
  }

  #start(create, sequence) {
    const nonce = uint(sequence, 12).map((byte, at) => byte ^ this.iv[at]);
    return create(this.cipher, this.key, nonce, { authTagLength: 16 });
  }

  seal(type, content, sequence, { id = [], width = 2, hasLength = true, padding = 0 } = {}) {
    const inner = join(content, [type], Buffer.alloc(padding));
    const flags =
      0x20 | (id.length > 0 ? 0x10 : 0) | (width === 2 ? 8 : 0) | (hasLength ? 4 : 0) | (this.epoch & 3);
    const header = (low) => join([flags], id, low, hasLength ? uint(inner.length + 16, 2) : []);
    const low = uint(sequence % 256 ** width, width);
    const cipher = this.#start(createCipheriv, sequence).setAAD(header(low), {
      plaintextLength: inner.length,
    });
    const body = join(cipher.update(inner), cipher.final(), cipher.getAuthTag());
    return join(header(this.#mask(low, body)), body);
  }

  /** For a record from `splitRecords`, with a sequence number below 65,536. */
  open({ header, body, idSize }) {
    const clear = Buffer.from(header);
    clear.set(this.#mask(header.subarray(1 + idSize, 3 + idSize), body), 1 + idSize);
    const sequence = clear.readUInt16BE(1 + idSize);
    const cipher = this.#start(createDecipheriv, sequence).setAuthTag(body.subarray(-16));
    cipher.setAAD(clear, { plaintextLength: body.length - 16 });
    const inner = join(cipher.update(body.subarray(0, -16)), cipher.final());
    return { sequence, type: inner.at(-1), content: inner.subarray(0, -1) };
  }
}

export function splitRecords(datagram, expectedIdSize = 0) {
  const records = [];
  for (let rest = Buffer.from(datagram); rest.length > 0; ) {
    const isProtected = rest[0] >> 5 === 1;
    const idSize = isProtected && rest[0] & 0x10 ? expectedIdSize : 0;
    const hasLength = !isProtected || (rest[0] & 4) !== 0;
    const headerSize = isProtected ? 3 + idSize + (hasLength ? 2 : 0) : 13;
    const end = hasLength ? headerSize + rest.readUInt16BE(headerSize - 2) : rest.length;
    const epoch = isProtected ? rest[0] & 3 : 0;
    records.push({
      isProtected,
      epoch,
      idSize,
      header: rest.subarray(0, headerSize),
      body: rest.subarray(headerSize, end),
    });
    rest = rest.subarray(end);
  }
  return records;
}

/** A side's first application keys, from its key log. */
export function applicationKeys(link, side) {
  const label = `${side.toUpperCase()}_TRAFFIC_SECRET_0 `;
  const { line } = link.of("client", "keylog").find((event) => event.line.startsWith(label));
  return new EpochKeys(link.client.handshake.suite, Buffer.from(line.split(" ")[2], "hex"), 3);
}
