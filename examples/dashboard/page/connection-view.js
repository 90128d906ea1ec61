// The panel about this page's own connection.
import { element, show } from "./text.js";

/** The client pings after two seconds of silence, so a gateway that works is never silent for much longer. */
export const LIVENESS = { intervalMs: 2000, timeoutMs: 15_000 };
const SILENCE_MS = 4000;
const CHECK_MS = 250;

/** Each state's label and message. */
const STATES = {
  connecting: ["Connecting", ""],
  connected: ["Connected", ""],
  silent: ["Not responding", "The gateway has stopped answering. The readings are not live."],
  unreachable: [
    "Reconnecting",
    "The gateway cannot be reached. The readings are not live, and this page keeps trying.",
  ],
};

let attempt;
/** Undefined while the client expects nothing from the gateway. */
let heardAt;

function enter(state) {
  const [label, problem] = STATES[state];
  document.body.dataset.state = state;
  show({ state: label, problem });
  element("drop").disabled = state !== "connected";
}

function showHandshake({ peer, carrier, handshake: { mode, earlyData, earlyDataReason, suite } }) {
  show({
    peer: `${peer.name} of ${peer.domain}`,
    carrier: carrier === "webtransport" ? "WebTransport" : "WebSocket",
    mode,
    "early-data": earlyDataReason === undefined ? earlyData : `${earlyData} (${earlyDataReason})`,
    suite,
    "round-trips": earlyData === "accepted" ? "0-RTT" : "1-RTT",
    "first-reply": "…",
  });
}

/** Once the gateway is unreachable, the panel says so until it is connected, and not each attempt in between. */
export function showState({ state, connection, error }) {
  heardAt = state === "connecting" || state === "connected" ? performance.now() : undefined;
  if (state === "connecting") attempt = { startedAt: heardAt, bytes: 0 };
  if (state === "connected") {
    showHandshake(connection);
    enter("connected");
  } else if (state === "waiting" && error.code !== "closed") {
    enter("unreachable");
  } else if (state === "closed" || document.body.dataset.state !== "unreachable") {
    enter("connecting");
  }
}

/** Notes that the gateway lives, and counts the handshake's records without the ticket, which follows it. */
export function noteTrace({ kind, direction, contentType, level, size }) {
  if (direction === "received") heardAt = performance.now();
  if (direction === "received" && document.body.dataset.state === "silent") enter("connected");
  if (kind === "record" && contentType === "handshake" && level !== "application") {
    attempt.bytes += size;
    show({ "handshake-bytes": `${attempt.bytes} bytes` });
  }
}

export function noteReply() {
  show({ "first-reply": `${Math.round(performance.now() - attempt.startedAt)} ms` });
}

export function onDrop(listener) {
  element("drop").addEventListener("click", listener);
}

setInterval(() => {
  const next = { connected: "silent", connecting: "unreachable" }[document.body.dataset.state];
  if (next !== undefined && performance.now() - heardAt >= SILENCE_MS) enter(next);
}, CHECK_MS);
