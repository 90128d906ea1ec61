// Makes one real connection, and turns it into a lane.
import {
  type Connection,
  connect,
  type ItlsCredential,
  type ItlsError,
  type Message,
  type Store,
} from "itls";
import type { Lane } from "../diagram/lane.js";
import { messagesOf } from "../inspector/messages.js";
import { html } from "../ui/dom.js";
import { duration, SUITE_TITLES, size } from "../ui/format.js";
import { hint } from "../ui/parts.js";
import { Capture } from "./live-capture.js";

const REPLY_WAIT_MS = 10_000;
const CLOSE_WAIT_MS = 2000;

export const CARRIERS = {
  websocket: "WebSocket",
  stream: "WebTransport stream",
  datagrams: "WebTransport datagrams",
} as const;

export type LiveCarrier = keyof typeof CARRIERS;

/** All that one connection needs. */
export interface LiveTarget {
  readonly url: string;
  readonly carrier: LiveCarrier;
  readonly peer: string;
  readonly authority?: string | undefined;
  readonly credential: ItlsCredential;
  readonly request: string;
}

export interface Attempt {
  /** Counts from 1. */
  readonly number: number;
  readonly hideName: boolean;
  readonly isPostQuantum: boolean;
  /** Holds the ticket from one connection to the next. */
  readonly store: Store;
  readonly signal: AbortSignal;
}

/** Resolves to undefined if the gateway says nothing in time, or closes without a word. */
async function replyOn(connection: Connection, signal: AbortSignal): Promise<Message | undefined> {
  const timeout = AbortSignal.timeout(REPLY_WAIT_MS);
  try {
    return await connection.receive({ signal: AbortSignal.any([signal, timeout]) });
  } catch (error) {
    if (timeout.aborted || (error as ItlsError).code === "closed") return undefined;
    throw error;
  }
}

/** Connects, sends the request, waits for one reply, and closes. */
async function exchange(
  { url, carrier, peer, authority, credential, request }: LiveTarget,
  { store, signal, hideName, isPostQuantum }: Attempt,
) {
  const capture = new Capture(request);
  const dial = (): string => {
    capture.noteDial();
    return url;
  };
  const connection = await connect(dial, {
    credential,
    peer: authority === undefined ? peer : { name: peer, authority },
    store,
    signal,
    hideName,
    postQuantum: isPostQuantum ? "require" : undefined,
    closeTimeoutMs: CLOSE_WAIT_MS,
    datagrams: carrier === "datagrams",
    earlyData: { data: request, idempotent: true },
    trace: (trace) => capture.trace(trace),
    tap: (direction, bytes) => capture.tap(direction, bytes),
    keyLog: (line) => capture.keyLog(line),
  });
  try {
    const reply = await replyOn(connection, signal);
    if (reply !== undefined) capture.noteReply(reply.bytes.length);
    const firstReplyMs = reply === undefined ? Infinity : capture.nowMs;
    // A close that fails takes nothing from what was seen.
    await connection.close().catch(() => {});
    return { capture, handshake: connection.handshake, firstReplyMs };
  } finally {
    connection.abort();
  }
}

export async function traceConnection(target: LiveTarget, attempt: Attempt): Promise<Lane> {
  const { carrier, url } = target;
  const { number } = attempt;
  const { capture, handshake, firstReplyMs } = await exchange(target, attempt);
  const hasReply = Number.isFinite(firstReplyMs);
  const timed = await capture.records(handshake);
  const records = timed.map(({ record }) => record);
  // The far end of each arrow is not known, so it is drawn level. Acknowledgements and the close are not drawn.
  const captions = timed
    .filter(({ record }) => record.title !== "Alert" && record.title !== "Control")
    .map(({ record, atMs }) => ({
      arrow: { from: record.from, part: record.part, sentMs: atMs, arrivesMs: atMs },
      parts: messagesOf(record),
    }));
  const handshakeSize = records.reduce(
    (sum, { part, bytes }) => sum + (part === "handshake" ? bytes.length : 0),
    0,
  );
  const mode = `${handshake.mode}, ${handshake.earlyData === "accepted" ? "0-RTT" : "1-RTT"}`;
  return {
    title: `Connection ${number}: ${mode}`,
    heading: html(
      "header",
      { class: hasReply ? "itls" : "unanswered" },
      html("h3", {}, html("small", {}, `Connection ${number}`), " ", mode),
      html("p", { class: "headline" }, hasReply ? duration(firstReplyMs) : "No reply"),
      hint(`${size(handshakeSize)} handshake, ${CARRIERS[carrier]}`),
      hint(new URL(url).origin),
      hint(`${handshake.scheme}, ${SUITE_TITLES[handshake.suite]}`),
      hint(
        (attempt.hideName ? "Name hidden" : "Name in the clear") +
          (handshake.postQuantum ? ", post-quantum" : ""),
      ),
    ),
    ends: { client: target.credential.name, server: target.peer },
    arrows: captions.map(({ arrow }) => arrow),
    captions,
    busy: capture.busy,
    setUp: {
      title: carrier === "datagrams" ? "Session open, hello made" : "Hello made, carrier open",
      untilMs: capture.openMs,
    },
    firstReplyMs,
    records,
    serverIsUnknown: true,
  };
}
