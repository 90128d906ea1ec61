// How long a closing connection waits for its own application.
//
// When the peer has ended, or a close is asked for, this side goes on sending for as long as its application is at
// work on a message, and then ends too. It sends its final ack and close_notify once the application has finished
// reading. Each wait is over after half of closeTimeoutMs with no progress, or after a second if there is no sign that
// the application is at work.
import type { Channel } from "../delivery/channel.js";
import type { Role } from "../engine/abi.js";

/** How both sides see a close that came because an epoch had ended. */
export const EPOCH_ENDED = { code: 1012, reason: "epoch ended" } as const;

/** For an application that may have more to say, or may not. */
export const LINGER_MS = 1000;
// An application that has closed may be waiting inside its own reading loop. This lets any other loop catch up.
const AFTER_CLOSE_MS = 20;

/** How long the application may go on sending, with no progress, once a close is due. */
export function sendingPatienceMs(channel: Channel, closeTimeoutMs: number): number {
  const { inbox, session, unanswered, peerEnd, isAcknowledged } = channel;
  if (unanswered > 0 && peerEnd?.awaitsReplies) {
    return closeTimeoutMs / 2;
  }
  if (session.kind === "client") {
    // Whatever it sends later waits for its next connection, which only a reply might not reach.
    return unanswered > 0 ? LINGER_MS : 0;
  }
  switch (inbox.activity) {
    case "working":
      return closeTimeoutMs / 2;
    case "idle":
      return (unanswered > 0 && peerEnd === undefined) || (inbox.hasHandler && !channel.isDrained)
        ? LINGER_MS
        : 0;
    default:
      return isAcknowledged || inbox.hasHandler || inbox.hasLoop ? LINGER_MS : 0;
  }
}

/** How long the application may go on reading, with no progress, before what it has left stays unacknowledged. */
export function readingPatienceMs({ activity, isAbandoned }: Channel["inbox"], limitMs: number): number {
  if (activity === "idle") {
    return 0;
  }
  if (isAbandoned) {
    return AFTER_CLOSE_MS;
  }
  return activity === "working" || activity === "answered" ? limitMs : Math.min(LINGER_MS, limitMs);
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
