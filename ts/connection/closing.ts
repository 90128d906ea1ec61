// How long a closing connection waits for its own application, and what it then writes.
//
// When the peer has ended, or a close is asked for, this side goes on sending for as long as its application is at
// work on a message, and then ends too. It sends its final ack and close_notify once the application has finished
// reading. Each wait is over after half of closeTimeoutMs with no progress, or after a second if there is no sign that
// the application is at work.
import type { Channel } from "../delivery/channel.js";
import { type CloseOptions, encodeClose } from "../endpoint/control.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Writer } from "./writer.js";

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

/** What the close of a connection with acknowledgements depends on, beside its channel. */
export interface Closing {
  readonly endpoint: Endpoint;
  readonly settings: { readonly closeTimeoutMs: number };
  readonly peerHasEnded: boolean;
  /** Whether there has been no progress for this long. If not, the connection runs again when that may be so. */
  hasPassed(limitMs: number): boolean;
}

/** Writes the close code, the `end` and the final ack, each when it is due. Says whether close_notify is due too. */
export function writeLastFrames(
  connection: Closing,
  channel: Channel,
  writer: Writer,
  ownClose: CloseOptions | undefined,
): boolean {
  const { inbox, session } = channel;
  const { peerHasEnded, endpoint, settings } = connection;
  const isLast = peerHasEnded || (inbox.isAbandoned && channel.isPeerBlocked);
  const hasRead =
    channel.hasFinished ||
    (isLast && connection.hasPassed(readingPatienceMs(inbox, settings.closeTimeoutMs / 2)));
  const mayNotify = hasRead && (channel.peerEnd?.closesFirst ? endpoint.peerHasClosed : peerHasEnded);
  if (channel.isDrained && channel.sending !== "ended") {
    const code = encodeClose(ownClose ?? {});
    const end = channel.end();
    if (code !== undefined) {
      writer.write({ kind: "control", bytes: code });
    }
    // A close_notify says as much, except that a client will return.
    if (!mayNotify || session.kind === "client") {
      writer.write(end);
    }
  }
  if (hasRead && !channel.hasFinished) {
    if (inbox.activity === "holding") {
      inbox.markHandled();
    }
    writer.write(channel.finalAck());
  }
  return mayNotify && channel.sending === "ended";
}
