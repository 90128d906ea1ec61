// The errors of an Endpoint.
import { alertError, faultError, hiddenHelloError } from "../engine/faults.js";
import { ItlsError } from "../errors.js";
import type { CoreListener } from "./core-listener.js";

export function checkState(condition: boolean, message: string): void {
  if (!condition) {
    throw new ItlsError("invalid-state", message);
  }
}

export function closedError(): ItlsError {
  return new ItlsError("closed", "The connection is closed, so nothing more can be sent.");
}

export function busyError(seconds: number): ItlsError {
  return new ItlsError(
    "overloaded",
    `The gateway has too many handshakes waiting. Try again in ${seconds} s.`,
    {
      retryable: true,
      retryAfterMs: 1000 * seconds,
    },
  );
}

/** `isConfigured` if the limit is the option's, and not a datagram's. */
export function tooLargeError(size: number, limit: number, isConfigured: boolean): ItlsError {
  return new ItlsError(
    "message-too-large",
    isConfigured
      ? `A message of ${size} bytes is over maxMessageSize, ${limit}. Split it, or raise the limit on both sides.`
      : `A message of ${size} bytes is over the ${limit} that one datagram holds. Split it, or use a stream.`,
  );
}

export interface Circumstances {
  readonly isOpen: boolean;
  readonly isPlainTls: boolean;
  /** A client that has sent a hidden name. */
  readonly hidesName: boolean;
  readonly nowMs: number;
}

export function errorForFault(
  fault: string,
  { peerAlert, sentAlert, certificates }: CoreListener,
  { isOpen, isPlainTls, hidesName, nowMs }: Circumstances,
): ItlsError {
  if (fault === "PEER_ALERT" && peerAlert !== undefined) {
    const aboutHello = hidesName && !peerAlert.authenticated ? hiddenHelloError(peerAlert.alert) : undefined;
    // With certificates, the handshake's keys are nobody's in particular until it has finished.
    return (
      aboutHello ??
      alertError(peerAlert.alert, peerAlert.authenticated && (isOpen || !isPlainTls), isPlainTls)
    );
  }
  const now = new Date(nowMs);
  const aboutClock = /^(KEYS_|EPOCH_)/.test(fault) && !Number.isNaN(now.getTime());
  return faultError(
    fault,
    sentAlert,
    aboutClock ? `The clock says ${now.toISOString()}.` : certificates?.detail,
  );
}
