// RFC 8446, sections 5 and 6. Nothing here limits a size, so that the peer can send too much.
import { createCipheriv, createDecipheriv } from "node:crypto";
import { bigEndian, EMPTY, join } from "./bytes.js";
import { expandLabel } from "./key-schedule.js";

export const CONTENT = { changeCipherSpec: 20, alert: 21, handshake: 22, data: 23, ack: 26 };
export const HEADER_SIZE = 5;
export const MAX_CONTENT = 2 ** 14;

export const ALERTS = {
  close_notify: 0,
  unexpected_message: 10,
  bad_record_mac: 20,
  record_overflow: 22,
  handshake_failure: 40,
  bad_certificate: 42,
  unsupported_certificate: 43,
  certificate_revoked: 44,
  certificate_expired: 45,
  certificate_unknown: 46,
  illegal_parameter: 47,
  unknown_ca: 48,
  access_denied: 49,
  decode_error: 50,
  decrypt_error: 51,
  protocol_version: 70,
  insufficient_security: 71,
  internal_error: 80,
  user_canceled: 90,
  missing_extension: 109,
  unsupported_extension: 110,
  unknown_psk_identity: 115,
  certificate_required: 116,
  no_application_protocol: 120,
};

export const header = (type, size) => join([type, 3, 3], bigEndian(size, 2));

/** The first record, if all of it is there. */
export function firstRecord(bytes) {
  const size = bytes.length < HEADER_SIZE ? Infinity : HEADER_SIZE + bytes.readUInt16BE(3);
  return size <= bytes.length ? bytes.subarray(0, size) : undefined;
}

export const PLAINTEXT = {
  level: "plaintext",
  seal: (type, content) => join(header(type, content.length), content),
  open: (record) =>
    record[0] === CONTENT.data ? undefined : { type: record[0], content: record.subarray(HEADER_SIZE) },
};

export class TrafficKey {
  #sequence = 0;
  #key;
  #iv;

  constructor(suite, secret, level, updates = 0) {
    Object.assign(this, { suite, secret, level, updates });
    this.#key = expandLabel(suite, secret, "key", EMPTY, suite.keySize);
    this.#iv = expandLabel(suite, secret, "iv", EMPTY, 12);
  }

  updated() {
    const { suite, secret, level, updates } = this;
    const next = expandLabel(suite, secret, "traffic upd", EMPTY, suite.hashSize);
    return new TrafficKey(suite, next, level, updates + 1);
  }

  seal(type, content, padding = 0) {
    const inner = join(content, [type], Buffer.alloc(padding));
    const aad = header(CONTENT.data, inner.length + this.suite.tagSize);
    const cipher = this.#start(createCipheriv, aad, inner.length);
    this.#sequence++;
    return join(aad, cipher.update(inner), cipher.final(), cipher.getAuthTag());
  }

  /** Undefined if the record is not the next under this key. */
  open(record) {
    const body = record.subarray(HEADER_SIZE, -this.suite.tagSize);
    const tag = record.subarray(-this.suite.tagSize);
    let inner;
    try {
      const cipher = this.#start(createDecipheriv, record.subarray(0, HEADER_SIZE), body.length, tag);
      inner = join(cipher.update(body), cipher.final());
    } catch {
      return undefined;
    }
    this.#sequence++;
    const end = inner.findLastIndex((byte) => byte !== 0);
    return { type: inner[end], content: inner.subarray(0, end) };
  }

  #start(create, aad, plaintextLength, tag) {
    const nonce = bigEndian(this.#sequence, 12).map((byte, i) => byte ^ this.#iv[i]);
    const cipher = create(this.suite.cipher, this.#key, nonce, { authTagLength: this.suite.tagSize });
    if (tag !== undefined) {
      cipher.setAuthTag(tag);
    }
    return cipher.setAAD(aad, { plaintextLength });
  }
}
