// Flips in a client's hellos.
import { flipped } from "../../scripted/bytes.js";
import { solves } from "../../scripted/puzzle.js";
import { isRetried } from "../faults.js";
import { anyOf, byByte, byFamily, fieldOf } from "./rules.js";

// A binder covers the first hello as well, unless the server has lost its PSK.
const hasBinder = ({ mode }) => ["psk", "resumed"].includes(mode.handshake.mode);

/** Nothing is wrong with the message, but the transcripts now differ, and so do the binders or the keys. */
function diverges(_, cell) {
  const { earlyData } = cell.mode.handshake;
  if (hasBinder(cell)) {
    return "decrypt_error";
  }
  // A server that declines skips every record that it cannot read.
  return { none: "bad_record_mac", declined: "stall", accepted: ["bad_record_mac", "stall"] }[earlyData];
}

/** For what a second hello may not change. */
const kept = (at, cell) => (isRetried(at.scene) ? "illegal_parameter" : diverges(at, cell));

function spoilsName({ scene, path, index }) {
  const { bytes } = scene.item.fields.find((field) => field.path === path);
  return path.endsWith(".name") && /[\p{Cc}\ufffd]/u.test(String(flipped(bytes, index)));
}

// The extension becomes one that it cannot be read as, and which may be there already.
const MISTAKEN = ["decode_error", "illegal_parameter"];

// RFC 8446, sections 4.1.1 and 6.2, leave the choice.
const NO_PSK = ["handshake_failure", "unknown_psk_identity"];

const PLAIN_TLS = [
  [/\.sessionId$/, kept],
  // 1 is max_fragment_length, which has one byte.
  [/\.server_name\.type$/, byByte(anyOf(diverges, kept), MISTAKEN)],
  // An unknown extension, and a host name that a server with one certificate need not read.
  [/\.server_name\./, anyOf(diverges, kept)],
  // RFC 8446, section 9.2. The binder may be checked first, and a handshake under names reads none of these.
  [
    /\.(supported_groups|signature_algorithms|key_share)\.type$/,
    byFamily({ certificates: "missing_extension" }, anyOf("missing_extension", diverges)),
  ],
  [
    /\.supported_groups\.item$/,
    byFamily(
      { certificates: "handshake_failure" },
      anyOf(diverges, "illegal_parameter", "handshake_failure"),
    ),
  ],
  [/\.signature_algorithms\.item$/, anyOf(diverges, kept, "handshake_failure")],
  [/\.key_share\.item\.group$/, anyOf(diverges, "illegal_parameter")],
  // Nearly any 32 bytes are an X25519 share, and nearly no 65 are a point of P-256. A flip can put a coefficient
  // of an ML-KEM key out of range.
  [
    /\.key_share\.item\.share$/,
    byFamily(
      { certificates: "illegal_parameter" },
      anyOf(diverges, (at) => (at.size > 65 ? "illegal_parameter" : [])),
    ),
  ],
];

// Resumption state that is not found, or does not fit, leads to a full handshake, in which the flip shows.
const NOT_RESUMED = "bad_record_mac";
const byPsk = (external, resumed) => (at, cell) =>
  anyOf(cell.mode.handshake.mode === "psk" ? external : resumed)(at, cell);

const PSKS = [
  // 44 is cookie.
  [
    /\.psk_key_exchange_modes\.type$/,
    byByte(
      (at, cell) => ["missing_extension", fieldOf(at, /binders/) ? [] : diverges(at, cell)].flat(),
      MISTAKEN,
    ),
  ],
  [/\.psk_key_exchange_modes\.item$/, byPsk(NO_PSK, anyOf(NOT_RESUMED, diverges))],
  // What is left is a hello with no way to authenticate, or a claim that finds no state.
  [/\.pre_shared_key\.type$/, byPsk("missing_extension", ["missing_extension", NOT_RESUMED])],
  [/\.identity$/, byPsk(NO_PSK, NOT_RESUMED)],
  [/\.(age|binders\.item)$/, diverges],
  // 0xff13 is puzzle_solution.
  [
    /\.resumption\.type$/,
    byByte(
      (at) => (fieldOf(at, /keyExchange/) ? "bad_record_mac" : [...NO_PSK, "missing_extension"]),
      MISTAKEN,
    ),
  ],
  [/\.kinds\.item$/, anyOf(diverges, NOT_RESUMED, kept)],
  [/\.claim\.(epoch|name)$/, NOT_RESUMED],
];

export const CLIENT_HELLO = [
  ...PLAIN_TLS,
  ...PSKS,
  [/^message\.version$/, diverges],
  [/\.suites\./, "handshake_failure"],
  [/\.compression$/, "illegal_parameter"],
  // 42 is early_data, which has no body.
  [/\.supported_versions\.type$/, (at) => ["protocol_version", ...(at.index === 1 ? ["decode_error"] : [])]],
  [/\.supported_versions\.item$/, "protocol_version"],
  // 0xff11 is early_key, which the share is too long to be, and which may be there already.
  [/\.identity_share\.type$/, byByte("missing_extension", MISTAKEN)],
  // 0xff15 is delivery, which it is too long to be as well.
  [/\.hidden_share\.type$/, byByte("missing_extension", "decode_error")],
  [/\.hidden_share\.(authorityId|sealed)$/, "bad_record_mac"],
  // Beside pre_shared_key, early_data needs no early_key.
  [
    /\.early_data\.type$/,
    byByte((_, cell) => (hasBinder(cell) ? "decrypt_error" : "missing_extension"), MISTAKEN),
  ],
  // 43 is a second supported_versions, and 0xff10 a second identity_share.
  [/\.early_key\.type$/, byByte("missing_extension", MISTAKEN)],
  [/\.alpn\.type$/, "bad_record_mac"],
  [/\.alpn\.item$/, anyOf(diverges, "no_application_protocol")],
  [/\.scheme$/, "handshake_failure"],
  [/\.authorityId$/, "unknown_ca"],
  [/\.epoch$/, "bad_record_mac"],
  [
    /\.keyExchange$/,
    (at, cell) => ["illegal_parameter", isRetried(at.scene) ? diverges(at, cell) : []].flat(),
  ],
  // The second hello no longer matches the first.
  [/\.(random|name)$/, (at, cell) => (spoilsName(at) ? "illegal_parameter" : kept(at, cell))],
  [/\.early_key\.(time|ticket)$/, diverges],
];

const stillSolves = (at) => solves(fieldOf(at, /cookie\.value$/), flipped(fieldOf(at, /nonce$/), at.index));

// Whatever else is wrong with a flipped second hello, it has changed something that it may not.
export const SECOND_CLIENT_HELLO = [
  // A claim beside pre_shared_key had no name to keep.
  [/\.name$/, byFamily({ "lost state": "bad_record_mac" }, "illegal_parameter")],
  [/\.(random|keyExchange|cookie\.value)$/, "illegal_parameter"],
  // The server has no key for what the hello is sealed to, and cannot ask again.
  [/\.epoch$|\.hidden_share\.authorityId$/, ["illegal_parameter", "certificate_expired"]],
  // 45 is psk_key_exchange_modes, and 0xff12 is resumption.
  [/\.cookie\.type$/, byByte(["illegal_parameter", "missing_extension"], MISTAKEN)],
  [/\.puzzle_solution\.type$/, byByte(anyOf(diverges, "illegal_parameter"), MISTAKEN)],
  [/\.nonce$/, (at) => (stillSolves(at) ? "bad_record_mac" : "illegal_parameter")],
  ...CLIENT_HELLO.map(([pattern, outcome]) => [pattern, anyOf(outcome, "illegal_parameter")]),
];
