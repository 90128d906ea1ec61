// What the specifications require when the lowest bit of a byte is inverted behind the sender's back.
import { malformed, starved, undecryptable } from "./faults.js";
import { CLIENT_HELLO, SECOND_CLIENT_HELLO } from "./flips/client-hellos.js";
import {
  CERTIFICATE,
  CERTIFICATE_REQUEST,
  CERTIFICATE_VERIFY,
  CLIENT_TICKET,
  ENCRYPTED_EXTENSIONS,
  NEW_SESSION_TICKET,
} from "./flips/encrypted.js";
import { outcomeIfSealed } from "./flips/hidden.js";
import { resolve } from "./flips/rules.js";
import { HELLO_RETRY_REQUEST, SERVER_HELLO } from "./flips/server-hellos.js";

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

const SHARED = [
  [/^message\.type$/, "unexpected_message"],
  [/^message\.length$/, messageLength],
  // A server with one certificate has no need to look inside server_name.
  [/\.server_name\.item\.host\.length$/, ["decode_error", "bad_record_mac"]],
  // Parts of the chain, which differs in each run, are read as extensions or as other certificates.
  [
    /\.entries\.item\..*length$/,
    ["decode_error", "unsupported_extension", "illegal_parameter", "bad_certificate"],
  ],
  [/\.length$/, "decode_error"],
];

const MESSAGE_RULES = {
  ClientHello: CLIENT_HELLO,
  SecondClientHello: SECOND_CLIENT_HELLO,
  ServerHello: SERVER_HELLO,
  HelloRetryRequest: HELLO_RETRY_REQUEST,
  EncryptedExtensions: ENCRYPTED_EXTENSIONS,
  CertificateRequest: CERTIFICATE_REQUEST,
  Certificate: CERTIFICATE,
  CertificateVerify: CERTIFICATE_VERIFY,
  EndOfEarlyData: [],
  Finished: [[/\.verifyData$/, "decrypt_error"]],
  NewSessionTicket: NEW_SESSION_TICKET,
  ClientTicket: CLIENT_TICKET,
};

const PLAINTEXT_RECORD = [
  // A ChangeCipherSpec becomes an alert of one byte.
  [
    /^record\.type$/,
    ({ scene }) => [
      "unexpected_message",
      ...(scene.item.name === "ChangeCipherSpec" ? ["decode_error"] : []),
    ],
  ],
  [/^change_cipher_spec$/, "unexpected_message"],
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

export function outcomeOfFlip(at, cell) {
  const { item } = at.scene;
  const recordRules = item.key.level === "plaintext" ? PLAINTEXT_RECORD : ENCRYPTED_RECORD;
  const rules = at.path.startsWith("message.") ? [...SHARED, ...MESSAGE_RULES[item.name]] : recordRules;
  const rule = rules.find(([pattern]) => pattern.test(at.path));
  if (rule === undefined) {
    throw new Error(`No rule says what a flip in ${at.path} of ${item.name} must do.`);
  }
  return outcomeIfSealed(at, resolve(rule[1], at, cell));
}
