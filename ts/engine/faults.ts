// What each of the core's faults, and each alert from a peer, means to an application.
import { type ErrorCode, ItlsError } from "../errors.js";

type Meaning = readonly [code: ErrorCode, message: string];

const CLOCKLESS = 'If this device keeps no time, set clock: "untrusted".';

// Faults of this side's own keys and configuration: trying again changes nothing.
const LASTING: Readonly<Record<string, Meaning>> = {
  MISUSE: ["invalid-state", "That cannot be done in the connection's present state."],
  INTERNAL: ["internal", "The connection was ended by an error on this side."],
  NO_RANDOMNESS: ["internal", "The random number generator failed."],
  BAD_PARAMS: [
    "invalid-authority",
    "The authority's parameters are damaged. Copy them again from the authority.",
  ],
  BAD_MASTER_SECRET: [
    "invalid-authority",
    "The master secret does not match its parameters. Restore a backup.",
  ],
  BAD_KEY: [
    "invalid-credential",
    "A key in the credential is damaged, or is not for its name, epoch and authority. Issue the credential again.",
  ],
  DUPLICATE_KEY: ["invalid-credential", "The credential lists one epoch twice. Issue it again."],
  KEY_ERASED: ["destroyed", "The credential has been destroyed, and its keys erased."],
  KEYS_EXPIRED: [
    "credential-expired",
    "The credential's last key has expired. Issue a new one, or check the clock.",
  ],
  MIXED_CREDENTIALS: [
    "invalid-argument",
    "Several credentials must be for one name and domain, each from a different authority.",
  ],
  AUTHORITY_ID_CLASH: [
    "invalid-authority",
    "Two different authorities have the same id. Trust only one of them.",
  ],
  DOMAIN_CLASH: [
    "invalid-authority",
    "Two authorities claim one domain. Trust only one, or declare { authority, successorOf } in trust.",
  ],
  BAD_SUCCESSION: [
    "invalid-authority",
    "Successors must share a domain and form one line, with no fork or loop.",
  ],
  BAD_WATERMARK: [
    "store-failed",
    "The stored record of the newest epoch is damaged. Remove it from the store to start from the first key.",
  ],
  AUTHORITY_SUPERSEDED: [
    "unknown-authority",
    "The peer has moved to a successor of the credential's authority. Use a credential from the successor.",
  ],
  REVOKED: ["revoked", "The peer's identity is revoked."],
  ACCESS_DENIED: ["access-denied", "The peer was not authorized."],
};

// Faults that pass, or that anyone on the path can cause. The rest of this kind are protocol errors.
const PASSING: Readonly<Record<string, Meaning>> = {
  OUT_OF_MEMORY: ["overloaded", "The iTLS module has run out of memory. Close some connections."],
  OVERLOADED: ["overloaded", "This side has too much work waiting to take the connection."],
  PEER_SILENT: [
    "timeout",
    "The peer never acknowledged the handshake, so nothing may have arrived. Connect again.",
  ],
  KEY_WORN_OUT: ["connection-lost", "A key reached its limit and could not be replaced. Connect again."],
  CONNECTION_ID_TOO_LONG: [
    "negotiation-failed",
    "The peer's connection ID leaves no room in a datagram. Raise the MTU.",
  ],
  KEYS_NOT_YET_VALID: [
    "clock",
    `The clock is earlier than the credential's keys. Set the clock. ${CLOCKLESS}`,
  ],
  EPOCH_AGAINST_CLOCK: [
    "clock",
    `The peer is in an epoch that this device's clock does not allow. Check both clocks. ${CLOCKLESS}`,
  ],
  UNKNOWN_AUTHORITY: [
    "unknown-authority",
    "The peer is under an authority that is not trusted here. A gateway lists others in trust; a client names " +
      "one in peer: { name, authority }.",
  ],
  NO_COMMON_EPOCH: [
    "epoch-mismatch",
    "The peer is in an epoch that the credential has no key for, or that is already past. Renew the credential, " +
      "and check the peer's clock.",
  ],
  WRONG_SERVER_NAME: [
    "wrong-name",
    "The gateway gave another name than the one in peer. Check peer and the URL.",
  ],
  HELLO_NOT_OPENED: [
    "wrong-name",
    "The client's hidden name does not open with this gateway's key: its peer option has another name, or the " +
      "hello was changed on the way.",
  ],
  OTHER_KEY_WANTED: [
    "epoch-mismatch",
    "The gateway asks for the credential's key of another epoch or authority, which takes a new connection. " +
      "Give connect a URL or a function, or give a new Endpoint this one's redial.",
  ],
  UNSUPPORTED_SCHEME: ["negotiation-failed", "The peer asked for an unknown key agreement scheme."],
  SCHEME_NEEDS_ONE_AUTHORITY: [
    "negotiation-failed",
    'The scheme "yuan-li" works under one authority only. Use "sck" between two.',
  ],
  NOT_POST_QUANTUM: [
    "negotiation-failed",
    'postQuantum is "require", and the peer does not use X25519MLKEM768. A client needs the option postQuantum, ' +
      "and a gateway may be too old.",
  ],
  NO_COMMON_SUITE: [
    "negotiation-failed",
    "The two sides have no cipher suite in common. Check suites on both.",
  ],
  NO_COMMON_PROTOCOL: ["alpn-mismatch", "The two sides have no ALPN protocol in common. Check alpn on both."],
  NO_COMMON_VERSION: ["not-itls", "The peer speaks a TLS older than 1.3, not iTLS. Check the address."],
  NO_IDENTITY_SHARE: [
    "not-itls",
    "The peer speaks plain TLS, not iTLS. Check the address, or allow it with fallback on a client or certificate on a gateway.",
  ],
  NOT_TLS: ["not-itls", "The peer does not speak iTLS. Check the address and port."],
  BAD_RECORD_MAC: [
    "authentication-failed",
    "A record failed authentication: the peer does not hold the key it claims, or the data was changed on the way.",
  ],
  BAD_FINISHED: ["authentication-failed", "The peer's Finished is wrong: it has not proved its identity."],
  NO_COMMON_GROUP: [
    "negotiation-failed",
    "The peer offers none of X25519MLKEM768, X25519 and P-256 that this side has.",
  ],
  NO_COMMON_SIGNATURE: [
    "negotiation-failed",
    "The peer accepts no signature that the certificate's key can make.",
  ],
  FALLBACK_AFTER_RETRY: [
    "protocol-error",
    "The peer began as an iTLS gateway and then turned to certificates.",
  ],
  CERTIFICATE_REQUIRED: ["certificate-required", "The client sent no certificate, and one is required."],
  CERTIFICATE_EXPIRED: [
    "certificate-expired",
    "A certificate of the peer's has expired. Renew it, or check the clock.",
  ],
  CERTIFICATE_NOT_YET_VALID: [
    "certificate-expired",
    "A certificate of the peer's is not valid yet. Check the clock.",
  ],
  CERTIFICATE_SELF_SIGNED: [
    "certificate-self-signed",
    "The peer's certificate is self-signed. To trust it, pass it as ca.",
  ],
  CERTIFICATE_UNTRUSTED: [
    "certificate-untrusted",
    "The peer's chain leads to no trusted root. Check ca, and its intermediates.",
  ],
  CERTIFICATE_WRONG_HOST: [
    "certificate-wrong-host",
    "The peer's certificate is not for fallback.servername.",
  ],
  CERTIFICATE_WRONG_PURPOSE: [
    "certificate-wrong-purpose",
    "The peer's certificate is not meant for its role in TLS.",
  ],
  CERTIFICATE_WEAK: ["certificate-refused", "The peer's chain has a key or a hash that is too weak."],
  CERTIFICATE_INVALID: ["certificate-refused", "The peer's chain is not valid."],
  BAD_SIGNATURE: [
    "authentication-failed",
    "The peer's signature is wrong: it does not hold its certificate's key.",
  ],
  UNKNOWN_PSK: ["unknown-psk", "The client offered no PSK that is known here and fits its suites and modes."],
  PSK_REFUSED: ["unknown-psk", "The server did not take the PSK. Check its identity, suite and modes."],
  BAD_BINDER: [
    "authentication-failed",
    "The client's PSK binder is wrong: the two sides hold different keys.",
  ],
  PUZZLE_TOO_HARD: [
    "puzzle-too-hard",
    "The gateway is busy, and asks for more work than maxPuzzleDifficulty. Try again later.",
  ],
  MESSAGE_TOO_LARGE: [
    "message-too-large",
    "The peer began a message larger than maxMessageSize. Raise that limit, or send smaller messages.",
  ],
};

const ALERTS: Readonly<Record<number, readonly [name: string, code?: ErrorCode, message?: string]>> = {
  0: ["close_notify", "connection-lost", "The peer closed the connection during the handshake."],
  10: ["unexpected_message"],
  20: [
    "bad_record_mac",
    "authentication-failed",
    "The peer could not authenticate a record: the data was changed on the way, or the keys do not match.",
  ],
  22: [
    "record_overflow",
    "message-too-large",
    "A message or record was too large for the peer. Check its limit.",
  ],
  40: [
    "handshake_failure",
    "negotiation-failed",
    "The peer accepts no suite, group or scheme that was offered, or is a plain TLS server. Check suites, " +
      "postQuantum, scheme and the address.",
  ],
  42: ["bad_certificate", "wrong-name", "The peer expected another name. Check its peer option."],
  43: ["unsupported_certificate"],
  44: ["certificate_revoked", "revoked", "The peer says that this identity is revoked. Ask the authority."],
  45: [
    "certificate_expired",
    "epoch-mismatch",
    "The peer has no epoch in common with this side: a credential has expired, or a clock is wrong.",
  ],
  46: ["certificate_unknown"],
  47: ["illegal_parameter"],
  48: [
    "unknown_ca",
    "unknown-authority",
    "The peer does not trust this credential's authority. Use a credential from its authority, or add this one " +
      "to its trust.",
  ],
  49: [
    "access_denied",
    "access-denied",
    "The peer does not authorize this identity. Check its authorize hook.",
  ],
  50: ["decode_error"],
  51: [
    "decrypt_error",
    "authentication-failed",
    "The peer could not verify this side's Finished, signature or PSK.",
  ],
  70: ["protocol_version", "not-itls", "The peer does not speak TLS 1.3 or iTLS. Check the address."],
  71: [
    "insufficient_security",
    "negotiation-failed",
    "The peer requires post-quantum secrecy. On a client, set postQuantum.",
  ],
  80: ["internal_error", "peer-error", "The peer ended the connection for an error or overload of its own."],
  109: ["missing_extension", "not-itls", "The peer wants plain TLS, not iTLS. Check the address."],
  110: ["unsupported_extension"],
  115: [
    "unknown_psk_identity",
    "unknown-psk",
    "The peer does not know the PSK. Check its identity, suite and modes.",
  ],
  116: [
    "certificate_required",
    "certificate-required",
    "The peer requires a client certificate: give fallback a cert and key.",
  ],
  120: [
    "no_application_protocol",
    "alpn-mismatch",
    "The peer has none of the ALPN protocols offered. Check alpn on both sides.",
  ],
};

function alertName(alert: number): string {
  return ALERTS[alert]?.[0] ?? `alert_${alert}`;
}

/** `detail` is a sentence that only the caller can know. */
export function faultError(fault: string, alert?: number, detail?: string): ItlsError {
  const words = fault.toLowerCase().replaceAll("_", " ");
  const [code, message] = LASTING[fault] ??
    PASSING[fault] ?? [
      "protocol-error",
      `The peer broke the protocol (${words}): it is faulty, or the data was changed on the way.`,
    ];
  return new ItlsError(code, detail === undefined ? message : `${message} ${detail}`, {
    retryable: LASTING[fault] === undefined,
    alert: alert === undefined ? undefined : alertName(alert),
  });
}

// What two alerts mean when they answer a hello with a hidden name.
const TO_A_HIDDEN_NAME: Readonly<Record<number, Meaning>> = {
  51: [
    "wrong-name",
    "The gateway could not open the hello, so it may have another name than the one in peer. Check peer and the URL.",
  ],
  109: [
    "not-itls",
    "The gateway may be too old for hidden names: upgrade it, or set hideName: false meanwhile. Otherwise it is a " +
      "plain TLS server, so check the address.",
  ],
};

/** Undefined for an alert that means what it always does. Anyone on the path can send one. */
export function hiddenHelloError(alert: number): ItlsError | undefined {
  const meaning = TO_A_HIDDEN_NAME[alert];
  return meaning && new ItlsError(...meaning, { retryable: true, alert: alertName(alert) });
}

const ABOUT_A_CERTIFICATE = [42, 43, 44, 45, 46, 48];

/** `isPlainTls` if the connection is one with certificates, where some alerts have their usual meaning. */
export function alertError(alert: number, authenticated: boolean, isPlainTls: boolean): ItlsError {
  const name = alertName(alert);
  if (isPlainTls && ABOUT_A_CERTIFICATE.includes(alert)) {
    const message = `The peer refused this side's certificate (${name}).`;
    // A certificate's dates are judged by the peer's clock, which may be wrong just now.
    const retryable = !authenticated || name === "certificate_expired";
    return new ItlsError("certificate-refused", message, { retryable, alert: name });
  }
  const [, code = "protocol-error", message = `The peer refused what this side sent (${name}).`] =
    ALERTS[alert] ?? [];
  const isVerdict = authenticated && ["access-denied", "revoked", "certificate-required"].includes(code);
  return new ItlsError(code, message, { retryable: !isVerdict, alert: name });
}
