// Makes one real connection, and turns it into a lane.
import { connect, type ItlsCredential, type Store } from "itls";
import type { Lane } from "../diagram/lane.js";
import { messagesOf } from "../inspector/messages.js";
import { html } from "../ui/dom.js";
import { duration, size } from "../ui/format.js";
import { hint } from "../ui/parts.js";
import { Capture } from "./live-capture.js";

const REPLY_WAIT_MS = 10_000;

export const CARRIERS = {
  websocket: "WebSocket",
  stream: "WebTransport stream",
  datagrams: "WebTransport datagrams",
} as const;

export type LiveCarrier = keyof typeof CARRIERS;

export interface Call {
  /** Rejects if the gateway has no such carrier. */
  urlFor(carrier: LiveCarrier): Promise<string>;
  readonly peer: string;
  readonly authority?: string | undefined;
  readonly credential: ItlsCredential;
  readonly request: string;
  /** Holds the ticket from one call to the next. */
  readonly store: Store;
}

/** Connects, sends the request, waits for one reply, and closes. */
async function exchange(call: Call, carrier: LiveCarrier) {
  const { peer, authority, credential, request, store } = call;
  const url = await call.urlFor(carrier);
  const capture = new Capture();
  const target = (): string => {
    capture.noteDial();
    return url;
  };
  const connection = await connect(target, {
    credential,
    peer: authority === undefined ? peer : { name: peer, authority },
    store,
    datagrams: carrier === "datagrams",
    earlyData: { data: request, idempotent: true },
    trace: (trace) => capture.trace(trace),
    tap: (direction, bytes) => capture.tap(direction, bytes),
    keyLog: (line) => capture.keyLog(line),
  });
  try {
    const signal = AbortSignal.timeout(REPLY_WAIT_MS);
    const firstReplyMs = await connection.receive({ signal }).then(
      () => capture.nowMs,
      (error) => (signal.aborted ? Infinity : Promise.reject(error)),
    );
    return { capture, handshake: connection.handshake, firstReplyMs };
  } finally {
    await connection.close();
  }
}

export async function callGateway(call: Call, carrier: LiveCarrier, number: number): Promise<Lane> {
  const { capture, handshake, firstReplyMs } = await exchange(call, carrier);
  const timed = await capture.records();
  const records = timed.map(({ record }) => record);
  // The far end of each arrow is not known, so it is drawn level.
  const captions = timed
    .filter(({ record }) => record.title !== "Alert")
    .map(({ record, atMs }) => ({
      arrow: { from: record.from, part: record.part, sentMs: atMs, arrivesMs: atMs },
      names: messagesOf(record).map(({ name }) => name),
      records: [record],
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
      { class: "itls" },
      html("h3", {}, html("small", {}, `Connection ${number}`), " ", mode),
      html("p", { class: "headline" }, Number.isFinite(firstReplyMs) ? duration(firstReplyMs) : "No reply"),
      hint(`${size(handshakeSize)} handshake, ${CARRIERS[carrier]}`),
      hint(`${handshake.scheme}, ${handshake.suite}`),
    ),
    ends: { client: call.credential.name, server: call.peer },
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
