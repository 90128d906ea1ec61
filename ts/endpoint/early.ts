// What becomes of a client's early data once the handshake has settled.

import type { Early } from "../options/settings.js";
import type { Facts } from "./facts.js";

/** The facts as the application should hear them, and the data if it is now to go as an ordinary message. */
export function settleEarlyData(facts: Facts, early: Early | undefined): { facts: Facts; unsent?: Early } {
  if (early === undefined) {
    return { facts };
  }
  // Early data is written for the first protocol offered, and would mean something else in another.
  const isMisplaced = facts.alpn !== early.protocol;
  const earlyDataReason = isMisplaced ? "mismatch" : "peer-declined";
  const handshake =
    isMisplaced || early.wasDeclined
      ? Object.freeze({ ...facts.handshake, earlyData: "declined", earlyDataReason })
      : facts.handshake;
  const isDue = handshake.earlyData === "none" || (handshake.earlyData === "declined" && early.idempotent);
  return { facts: { ...facts, handshake }, ...(isDue && !isMisplaced && { unsent: early }) };
}
