// The handshake messages of RFC 8446, section 4, with the extensions of the protocol's sections 4 to 10.
import { createHash } from "node:crypto";
import { nameOf } from "./bytes.js";
import { bytesOf, list, opaque, optional, readAll, struct, text, uint, vector, write } from "./syntax.js";

export const TLS_1_2 = 0x0303;
export const TLS_1_3 = 0x0304;
export const RETRY_RANDOM = createHash("sha256").update("HelloRetryRequest").digest();

const EXTENSIONS = {
  server_name: 0,
  max_fragment_length: 1,
  supported_groups: 10,
  signature_algorithms: 13,
  alpn: 16,
  record_size_limit: 28,
  pre_shared_key: 41,
  early_data: 42,
  supported_versions: 43,
  cookie: 44,
  psk_key_exchange_modes: 45,
  key_share: 51,
  connection_id: 54,
  unknown: 0x7a7a,
  identity_share: 0xff10,
  early_key: 0xff11,
  resumption: 0xff12,
  puzzle_solution: 0xff13,
  hidden_share: 0xff14,
};

/**
 * An object with a member for each extension, in order. An undefined member is left out, and one named
 * "cookie again" is a second cookie. An extension that is not in `bodies` is bytes.
 */
function extensions(bodies) {
  const bodyOf = (name) => vector(2, bodies[name] ?? opaque());
  return vector(2, {
    write: (values, path) =>
      Object.entries(values)
        .filter(([, value]) => value !== undefined)
        .flatMap(([key, value]) => {
          const [name] = key.split(" ");
          const type = uint(2).write(EXTENSIONS[name], `${path}.${name}.type`);
          return [...type, ...bodyOf(name).write(value, `${path}.${name}`)];
        }),
    read(reader) {
      const values = {};
      while (reader.rest.length > 0) {
        const type = uint(2).read(reader);
        const name = nameOf(EXTENSIONS, type) ?? `type ${type}`;
        values[name in values ? `${name} again` : name] = bodyOf(name).read(reader);
      }
      return values;
    },
  });
}

const retryShare = { authorityId: opaque(8), epoch: uint(4) };
const claim = { scheme: uint(1), ...retryShare, name: vector(1, text) };
const identityShare = { ...claim, keyExchange: vector(1) };
const keyShareEntry = struct({ group: uint(2), share: vector(2) });
const codes = vector(2, list(uint(2)));
const alpn = vector(2, list(vector(1, text)));
const cookie = struct({ value: vector(2) });
const helloStart = { version: uint(2), random: opaque(32), sessionId: vector(1) };

const serverHello = (bodies) =>
  struct({
    ...helloStart,
    suite: uint(2),
    compression: uint(1),
    extensions: extensions({ supported_versions: uint(2), ...bodies }),
  });

const helloEnd = {
  suites: codes,
  compression: vector(1),
  extensions: extensions({
    supported_versions: vector(1, list(uint(2))),
    identity_share: struct(identityShare),
    hidden_share: struct({ scheme: uint(1), ...retryShare, keyExchange: opaque(48), sealed: vector(2) }),
    early_key: struct({ time: uint(4), ticket: vector(2) }),
    resumption: struct({ kinds: vector(1, list(uint(1))), claim: optional(struct(claim)) }),
    puzzle_solution: struct({ nonce: opaque(8) }),
    server_name: vector(2, list(struct({ type: uint(1), host: vector(2) }))),
    supported_groups: codes,
    signature_algorithms: codes,
    key_share: vector(2, list(keyShareEntry)),
    psk_key_exchange_modes: vector(1, list(uint(1))),
    pre_shared_key: struct({
      identities: vector(2, list(struct({ identity: vector(2), age: uint(4) }))),
      binders: vector(2, list(vector(1))),
    }),
    cookie,
    alpn,
  }),
};
const clientHello = struct({ ...helloStart, ...helloEnd });
const datagramHello = struct({ ...helloStart, legacyCookie: vector(1), ...helloEnd });

const newSessionTicket = struct({
  lifetime: uint(4),
  ageAdd: uint(4),
  nonce: vector(1),
  ticket: vector(2),
  extensions: extensions({ early_data: uint(4), identity_share: struct(identityShare), resumption: uint(1) }),
});

const certificate = struct({
  context: vector(1),
  entries: vector(3, list(struct({ der: vector(3), extensions: vector(2) }))),
});

const MESSAGES = {
  ClientHello: [1, clientHello],
  SecondClientHello: [1, clientHello],
  ServerHello: [
    2,
    serverHello({
      identity_share: struct({ ...identityShare, earlyKey: uint(1) }),
      hidden_share: struct({ keyExchange: vector(1), status: uint(1) }),
      key_share: keyShareEntry,
      pre_shared_key: uint(2),
    }),
  ],
  HelloRetryRequest: [
    2,
    serverHello({
      identity_share: struct(retryShare),
      resumption: struct({ state: vector(2) }),
      key_share: uint(2),
      cookie,
    }),
  ],
  NewSessionTicket: [4, newSessionTicket],
  ClientTicket: [4, newSessionTicket],
  EndOfEarlyData: [5, struct({})],
  EncryptedExtensions: [8, struct({ extensions: extensions({ alpn, identity_share: struct(retryShare) }) })],
  Certificate: [11, certificate],
  CertificateRequest: [
    13,
    struct({ context: vector(1), extensions: extensions({ signature_algorithms: codes }) }),
  ],
  CertificateVerify: [15, struct({ algorithm: uint(2), signature: vector(2) })],
  Finished: [20, struct({ verifyData: opaque() })],
  KeyUpdate: [24, struct({ request: uint(1) })],
};

const syntaxOf = (name, isDatagram) =>
  isDatagram && MESSAGES[name][1] === clientHello ? datagramHello : MESSAGES[name][1];

export function encodeMessage(name, value) {
  const [[type], body] = [MESSAGES[name], syntaxOf(name, value.legacyCookie !== undefined)];
  const fields = [...write(uint(1), type, "message.type"), ...vector(3, body).write(value, "message")];
  return { bytes: bytesOf(fields), fields };
}

/** The first message, if all of it is there. */
export function firstMessage(bytes) {
  const size = bytes.length < 4 ? Infinity : 4 + bytes.readUIntBE(1, 3);
  return size <= bytes.length ? bytes.subarray(0, size) : undefined;
}

export function decodeMessage(bytes, isDatagram = false) {
  const name = bytes.subarray(6, 38).equals(RETRY_RANDOM)
    ? "HelloRetryRequest"
    : Object.keys(MESSAGES).find((each) => MESSAGES[each][0] === bytes[0]);
  return { name, bytes, size: bytes.length, ...readAll(syntaxOf(name, isDatagram), bytes.subarray(4)) };
}
