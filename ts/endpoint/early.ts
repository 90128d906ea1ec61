// A client's early data: how it is written, and what becomes of it once the handshake has settled.
import type { CoreConnection, Outcome } from "../engine/connection.js";
import { ItlsError } from "../errors.js";

import type { Early } from "../options/settings.js";
import type { Facts, HandshakeInfo } from "./facts.js";

// Before a preamble, which is shorter than 4,096 bytes.
const PREFIX_SIZE = 2;

export function sizeInFlight({ bytes, isRequest, asControl, preamble }: Early): number {
  if (isRequest && asControl === undefined) {
    throw new ItlsError(
      "unsupported",
      "Early data can be a request only on a connection of messages, over a stream.",
    );
  }
  return (asControl ?? bytes).length + (preamble === undefined ? 0 : PREFIX_SIZE + preamble.length);
}

export function writeEarlyData(core: CoreConnection, early: Early, isStream: boolean): Outcome {
  const { kind, bytes, asControl, preamble } = early;
  const fault = preamble && core.write("control", preamble);
  return (
    fault ?? (asControl ? core.write("control", asControl) : core.write(isStream ? undefined : kind, bytes))
  );
}

/**
 * The facts as the application should hear them, and the data if the Endpoint is now to send it as an ordinary
 * message. Where messages are acknowledged, the connection does that.
 */
export function settleEarlyData(facts: Facts, early: Early | undefined): { facts: Facts; unsent?: Early } {
  if (early === undefined) {
    return { facts };
  }
  // Early data is written for the first protocol offered, and would mean something else in another.
  const isMisplaced = facts.alpn !== early.protocol;
  let { earlyData, earlyDataReason } = facts.handshake;
  if (isMisplaced || early.wasDeclined) {
    earlyData = "declined";
    earlyDataReason = isMisplaced ? "mismatch" : "peer-declined";
  } else if (earlyData === "declined" && early.idempotent === undefined && facts.delivery !== undefined) {
    earlyData = "resent";
  }
  const handshake = Object.freeze({ ...facts.handshake, earlyData, earlyDataReason });
  const isDue = facts.delivery === undefined && !early.isRequest && goesAfterHandshake(handshake, early);
  return { facts: { ...facts, handshake }, ...(isDue && { unsent: early }) };
}

/** Whether early data that was not accepted is sent, once the handshake has settled. */
export function goesAfterHandshake(
  { earlyData, earlyDataReason }: HandshakeInfo,
  { idempotent }: Early,
): boolean {
  return earlyData === "declined"
    ? idempotent === true && earlyDataReason !== "mismatch"
    : earlyData !== "accepted";
}
