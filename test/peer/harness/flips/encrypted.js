// Flips in the messages that follow the hellos, made under the encryption.
import { byByte } from "./rules.js";
import { SERVER_HELLO } from "./server-hellos.js";

export const ENCRYPTED_EXTENSIONS = [
  // 43 is supported_versions, which may not be here.
  [/\.early_data\.type$/, (at) => (at.index === 0 ? "unsupported_extension" : "illegal_parameter")],
  [/\.alpn\.type$/, "unsupported_extension"],
  [/\.alpn\.item$/, "illegal_parameter"],
];

// Nothing is wrong with the request, but the server's signature does not cover it as it arrived.
export const CERTIFICATE_REQUEST = [
  [/\.signature_algorithms\.type$/, "missing_extension"],
  [/\.signature_algorithms\.item$/, "decrypt_error"],
];

// A certificate no longer parses, or is not signed, or its issuer is not found. A change that a verifier need not
// see, such as in the count of unused bits, is left for the CertificateVerify to show.
export const CERTIFICATE = [
  [/\.der$/, ["bad_certificate", "unsupported_certificate", "unknown_ca", "decrypt_error"]],
];

export const CERTIFICATE_VERIFY = [
  [/\.algorithm$/, ["illegal_parameter", "decrypt_error"]],
  [/\.signature$/, "decrypt_error"],
];

export const NEW_SESSION_TICKET = [
  // RFC 8446, section 4.6.1: no ticket lasts more than a week. A client may refuse one, or keep it for less.
  [/\.lifetime$/, (at) => (at.index === 0 ? ["illegal_parameter", "closed"] : "closed")],
  [/\.(ageAdd|nonce|ticket|early_data)$/, "closed"],
  // An unknown extension is ignored, and leaves half a ticket; a known one may not be here.
  [/\.early_data\.type$/, (at) => (at.index === 0 ? ["closed", "missing_extension"] : "illegal_parameter")],
  [/\.identity_share\.type$/, (at) => (at.index === 0 ? "closed" : "illegal_parameter")],
  [/\.resumption\.type$/, byByte("closed", "illegal_parameter")],
  // The client has offered one kind.
  [/\.resumption$/, "illegal_parameter"],
  ...SERVER_HELLO,
];

// The server cannot read the state, and ignores the other fields.
export const CLIENT_TICKET = [[/\.(lifetime|ageAdd|ticket)$/, "closed"]];
