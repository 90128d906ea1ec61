// Makes one real connection, and turns it into a lane.
import { connect, type ItlsCredential, type Store } from "itls";
import type { Lane } from "../diagram/lane.js";
import { messagesOf } from "../inspector/messages.js";
import { html } from "../ui/dom.js";
import { duration, size } from "../ui/format.js";
import { hint } from "../ui/parts.js";
import { Capture } from "./live-capture.js";

const REPLY_WAIT_MS = 10_000;

export interface Call {
  readonly url: string;
  readonly peer: string;
  readonly authority?: string | undefined;
  readonly credential: ItlsCredential;
  readonly request: string;
  /** Holds the ticket from one call to the next. */
  readonly store: Store;
}

/** Connects, sends the request, waits for one reply, and closes. */
async function exchange({ url, peer, authority, credential, request, store }: Call, capture: Capture) {
  const connection = await connect(() => capture.dial(url), {
    credential,
    peer: authority === undefined ? peer : { name: peer, authority },
    store,
    earlyData: { data: request, idempotent: true },
    trace: (trace) => capture.trace(trace),
    keyLog: (line) => capture.keyLog(line),
  });
  try {
    const signal = AbortSignal.timeout(REPLY_WAIT_MS);
    const firstReplyMs = await connection.receive({ signal }).then(
      () => capture.nowMs,
      (error) => (signal.aborted ? Infinity : Promise.reject(error)),
    );
    return { handshake: connection.handshake, firstReplyMs };
  } finally {
    await connection.close();
  }
}

export async function callGateway(call: Call, number: number): Promise<Lane> {
  const capture = new Capture();
  const { handshake, firstReplyMs } = await exchange(call, capture);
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
      hint(`${size(handshakeSize)} handshake`),
      hint(`${handshake.scheme}, ${handshake.suite}`),
    ),
    ends: { client: call.credential.name, server: call.peer },
    arrows: captions.map(({ arrow }) => arrow),
    captions,
    busy: capture.busy,
    setUp: { title: "Hello made, socket open", untilMs: capture.openMs },
    firstReplyMs,
    records,
    serverIsUnknown: true,
  };
}
