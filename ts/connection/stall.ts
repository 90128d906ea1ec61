// A peer that waits because the application does not read is an error, and not a silent stall.
import type { Channel } from "../delivery/channel.js";
import type { Role } from "../engine/abi.js";
import { ItlsError } from "../errors.js";

export function isStalled(channel: Channel): boolean {
  return (
    (channel.isPeerBlocked || channel.isFlushIgnored) && !channel.inbox.isAbandoned && channel.ackDue === "no"
  );
}

/** How long the application may leave a full window unread, or a flush unanswered, before the connection fails. */
export function stallPatienceMs(
  { inbox, isBlocked, isPeerBlocked }: Channel,
  role: Role,
  hasWriter: boolean,
  closeTimeoutMs: number,
): number {
  if (!isPeerBlocked) {
    // A client may look for messages as seldom as it likes. A handler that has returned will not look again.
    return role === "client" && inbox.wasAsked ? Infinity : 3 * closeTimeoutMs;
  }
  if (!inbox.wasAsked) {
    return closeTimeoutMs;
  }
  // A loop may be as slow as it likes, unless it waits to send to a peer that is waiting to send too. Through a
  // writer that is a stream's backpressure, which in TCP may last in both directions at once.
  return inbox.hasLoop && (hasWriter || !isBlocked) ? Infinity : 3 * closeTimeoutMs;
}

export function stallError(): ItlsError {
  const advice = "Read messages as they come, even those that need no action.";
  return new ItlsError("queue-full", `The peer is kept waiting, because this side does not read. ${advice}`);
}
