// Flips in a ServerHello or a HelloRetryRequest.
import { byByte, byFamily } from "./rules.js";

// The extension becomes one that is unknown, or one that may not be here; and one that is needed is missing.
const MISPLACED = ["unsupported_extension", "illegal_parameter"];

export const SERVER_HELLO = [
  // RFC 8446, section 4.2.1: it is ignored beside supported_versions.
  [/^message\.version$/, "bad_record_mac"],
  [/\.random$/, "bad_record_mac"],
  // The low byte of 0x1303 becomes another suite that was offered, but is not a retry's, and has no PSK's hash.
  [/\.suite$/, byByte("illegal_parameter", byFamily({ names: "bad_record_mac" }, "illegal_parameter"))],
  [/\.compression$/, "illegal_parameter"],
  [/\.supported_versions\.type$/, [...MISPLACED, "protocol_version"]],
  [/\.(identity_share|hidden_share|key_share|pre_shared_key)\.type$/, MISPLACED],
  [/\.(sessionId|group|pre_shared_key)$/, "illegal_parameter"],
  // Nearly any 32 bytes are an X25519 share, and nearly no 65 are a point of P-256.
  [/\.share$/, byFamily({ certificates: "illegal_parameter" }, "bad_record_mac")],
  [/\.supported_versions$/, "illegal_parameter"],
  [/\.scheme$/, "illegal_parameter"],
  [/\.authorityId$/, "unknown_ca"],
  [/\.epoch$/, "certificate_expired"],
  [/\.name$/, "bad_certificate"],
  [/\.keyExchange$/, "illegal_parameter"],
  [
    /\.(earlyKey|status)$/,
    (_, { mode }) => (mode.handshake.earlyData === "none" ? "illegal_parameter" : "bad_record_mac"),
  ],
];

export const HELLO_RETRY_REQUEST = [
  // With another random it is a ServerHello, with a share that is cut short or an extension that may not be there.
  [
    /\.random$/,
    byFamily({ puzzle: "illegal_parameter", fetch: ["decode_error", "illegal_parameter"] }, "decode_error"),
  ],
  // A cookie means nothing or another puzzle, and state that does not open leads to a full handshake.
  [/\.(cookie\.value|state)$/, "bad_record_mac"],
  [/\.(cookie|resumption)\.type$/, MISPLACED],
  [/\.key_share$/, "illegal_parameter"],
  // If the client has no clock, and holds a key for the new epoch, it follows.
  [
    /\.epoch$/,
    (at, { mode }) =>
      at.index === 3 && mode.hello.endsWith("epoch retry") ? "bad_record_mac" : "certificate_expired",
  ],
  // Another suite that was offered is not the one that the ServerHello then selects.
  [/\.suite$/, "illegal_parameter"],
  ...SERVER_HELLO,
];
