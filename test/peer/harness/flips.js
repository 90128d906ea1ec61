// What the specifications require when the lowest bit of a byte is inverted behind the sender's back.
import { flipped } from "../scripted/bytes.js";
import { malformed, starved, undecryptable } from "./faults.js";

/** How much the flip adds to a big-endian field. */
const change = ({ size, index, byte }) => (byte & 1 ? -1 : 1) * 256 ** (size - 1 - index);

function messageLength(at) {
  const { scene } = at;
  const { item, after } = scene;
  const inRecord = after.filter(({ record }) => record === item.record);
  const spare = inRecord.reduce((sum, { bytes }) => sum + bytes.length, 0);
  if (change(at) < 0) {
    // The message is malformed, and the bytes left over may be noticed first.
    return [...malformed(scene), "unexpected_message"];
  }
  if (change(at) <= spare) {
    return "decode_error";
  }
  const waiting = starved({ ...scene, isSkipping: false }, after.slice(inRecord.length));
  // No alert is prescribed for a message that is too large to buffer.
  return change(at) >= 2 ** 16 ? [waiting, "illegal_parameter", "decode_error"] : waiting;
}

// The record ends in the wrong place, so what follows it is waited for, or is read out of step.
const MISFRAMED = ["stall", "unexpected_message", "record_overflow"];

/** Nothing is wrong with the message, but the transcripts now differ, and so do the keys. */
function diverges({ mode, role }) {
  const mayDecline = role === "server" && mode.handshake.earlyData !== "none";
  if (!mayDecline) {
    return ["bad_record_mac"];
  }
  // A server that declines skips every record that it cannot read.
  return mode.handshake.earlyData === "declined" ? ["stall"] : ["bad_record_mac", "stall"];
}

const isRetried = ({ scene }) => scene.after[0]?.name === "SecondClientHello";

function spoilsName({ scene, path, index }) {
  const { bytes } = scene.item.fields.find((field) => field.path === path);
  return path.endsWith(".name") && /[\p{Cc}\ufffd]/u.test(String(flipped(bytes, index)));
}

/** Rules are [pattern, outcome], and the first pattern that matches the field's path decides. */
const SHARED = [
  [/^message\.type$/, "unexpected_message"],
  [/^message\.length$/, messageLength],
  [/\.length$/, "decode_error"],
];

const CLIENT_HELLO = [
  [/^message\.version$/, (_, cell) => diverges(cell)],
  [/\.suites\./, "handshake_failure"],
  [/\.compression$/, "illegal_parameter"],
  // 42 is early_data, which has no body.
  [/\.supported_versions\.type$/, (at) => ["protocol_version", ...(at.index === 1 ? ["decode_error"] : [])]],
  [/\.supported_versions\.item$/, "protocol_version"],
  // 0xff11 is early_key, which the share is too long to be, and which may be there already.
  [
    /\.identity_share\.type$/,
    (at) => (at.index === 0 ? "missing_extension" : ["decode_error", "illegal_parameter"]),
  ],
  // 43 is a second supported_versions, and 0xff10 a second identity_share.
  [
    /\.early_(data|key)\.type$/,
    (at) => (at.index === 0 ? "missing_extension" : ["decode_error", "illegal_parameter"]),
  ],
  [/\.alpn\.type$/, "bad_record_mac"],
  [/\.alpn\.item$/, (_, cell) => [...diverges(cell), "no_application_protocol"]],
  [/\.scheme$/, "handshake_failure"],
  [/\.authorityId$/, "unknown_ca"],
  [/\.epoch$/, "bad_record_mac"],
  [/\.keyExchange$/, (at, cell) => ["illegal_parameter", ...(isRetried(at) ? diverges(cell) : [])]],
  // The second hello no longer matches the first.
  [
    /\.(random|name)$/,
    (at, cell) => (isRetried(at) || spoilsName(at) ? "illegal_parameter" : diverges(cell)),
  ],
  [/\.early_key\.(time|ticket)$/, (_, cell) => diverges(cell)],
];

// Whatever else is wrong with a flipped second hello, it has changed something that it may not.
const SECOND_CLIENT_HELLO = [
  [/\.(random|name|keyExchange)$/, "illegal_parameter"],
  [/\.epoch$/, ["illegal_parameter", "certificate_expired"]],
  ...CLIENT_HELLO.map(([pattern, outcome]) => [
    pattern,
    (...args) => [resolve(outcome, ...args), "illegal_parameter"].flat(),
  ]),
];

const SERVER_HELLO = [
  // RFC 8446, section 4.2.1: it is ignored beside supported_versions.
  [/^message\.version$/, "bad_record_mac"],
  [/\.random$/, "bad_record_mac"],
  // The low byte of 0x1303 becomes another suite that was offered.
  [/\.suite$/, (at) => (at.index === 0 ? "illegal_parameter" : "bad_record_mac")],
  [/\.compression$/, "illegal_parameter"],
  // Each becomes an extension that is unknown, or one that may not be here; and one that is needed is missing.
  [/\.supported_versions\.type$/, ["unsupported_extension", "illegal_parameter", "protocol_version"]],
  [/\.identity_share\.type$/, ["unsupported_extension", "illegal_parameter"]],
  [/\.supported_versions$/, "illegal_parameter"],
  [/\.scheme$/, "illegal_parameter"],
  [/\.authorityId$/, "unknown_ca"],
  [/\.epoch$/, "certificate_expired"],
  [/\.name$/, "bad_certificate"],
  [/\.keyExchange$/, "illegal_parameter"],
  [
    /\.earlyKey$/,
    (_, { mode }) => (mode.handshake.earlyData === "none" ? "illegal_parameter" : "bad_record_mac"),
  ],
];

const HELLO_RETRY_REQUEST = [
  // With another random it is a ServerHello, whose identity_share is cut short.
  [/\.random$/, "decode_error"],
  // If the client holds a key for the new epoch, it follows.
  [/\.epoch$/, (at) => (at.index === 3 ? "bad_record_mac" : "certificate_expired")],
  // Another suite that was offered is not the one that the ServerHello then selects.
  [/\.suite$/, "illegal_parameter"],
  ...SERVER_HELLO,
];

const ENCRYPTED_EXTENSIONS = [
  // 43 is supported_versions, which may not be here.
  [/\.early_data\.type$/, (at) => (at.index === 0 ? "unsupported_extension" : "illegal_parameter")],
  [/\.alpn\.type$/, "unsupported_extension"],
  [/\.alpn\.item$/, "illegal_parameter"],
];

const NEW_SESSION_TICKET = [
  // RFC 8446, section 4.6.1: no ticket lasts more than a week. A client may refuse one, or keep it for less.
  [/\.lifetime$/, (at) => (at.index === 0 ? ["illegal_parameter", "closed"] : "closed")],
  [/\.(ageAdd|ticket|early_data)$/, "closed"],
  // An unknown extension is ignored, and leaves half a ticket; a known one may not be here.
  [/\.early_data\.type$/, (at) => (at.index === 0 ? ["closed", "missing_extension"] : "illegal_parameter")],
  [/\.identity_share\.type$/, (at) => (at.index === 0 ? "closed" : "illegal_parameter")],
  ...SERVER_HELLO,
];

const MESSAGE_RULES = {
  ClientHello: CLIENT_HELLO,
  SecondClientHello: SECOND_CLIENT_HELLO,
  ServerHello: SERVER_HELLO,
  HelloRetryRequest: HELLO_RETRY_REQUEST,
  EncryptedExtensions: ENCRYPTED_EXTENSIONS,
  EndOfEarlyData: [],
  Finished: [[/\.verifyData$/, "decrypt_error"]],
  NewSessionTicket: NEW_SESSION_TICKET,
};

const PLAINTEXT_RECORD = [
  [/^record\.type$/, "unexpected_message"],
  // RFC 8446, section 5.1: it must be ignored for all purposes.
  [/^record\.version$/, "closed"],
  [/^record\.length$/, MISFRAMED],
];

function unreadable({ scene }) {
  // Declined early data is never read, so it makes no difference.
  return scene.isSkipping && scene.item.key.level === "early" ? "closed" : undecryptable(scene);
}

const ENCRYPTED_RECORD = [
  [/^record\.type$/, "unexpected_message"],
  [/^record\.length$/, ({ scene }) => (scene.isSkipping ? MISFRAMED : ["bad_record_mac", "stall"])],
  [/^record\.version$|^ciphertext$/, unreadable],
];

const resolve = (outcome, at, cell) => (typeof outcome === "function" ? outcome(at, cell) : outcome);

export function outcomeOfFlip(at, cell) {
  const { item } = at.scene;
  const recordRules = item.key.level === "plaintext" ? PLAINTEXT_RECORD : ENCRYPTED_RECORD;
  const rules = at.path.startsWith("message.") ? [...SHARED, ...MESSAGE_RULES[item.name]] : recordRules;
  const rule = rules.find(([pattern]) => pattern.test(at.path));
  if (rule === undefined) {
    throw new Error(`No rule says what a flip in ${at.path} of ${item.name} must do.`);
  }
  return resolve(rule[1], at, cell);
}
