// The panel about this page's own connection.
const STATES = {
  connecting: "Connecting",
  connected: "Connected",
  waiting: "Reconnecting",
  closed: "Closed",
  failed: "Failed",
};

const element = (id) => document.getElementById(id);

let attempt;

function show(texts) {
  for (const [id, text] of Object.entries(texts)) element(id).textContent = text;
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

export function showState({ state, connection, error }) {
  if (state === "connecting") attempt = { startedAt: performance.now(), bytes: 0, isAnswered: false };
  if (state === "connected") showHandshake(connection);
  show({
    state: STATES[state],
    problem: error === undefined || error.code === "closed" ? "" : error.message,
  });
  document.body.dataset.state = state;
  element("drop").disabled = state !== "connected";
}

/** Counts the handshake's records, both ways. The ticket, which follows under the application keys, is left out. */
export function noteTrace({ kind, contentType, level, size }) {
  if (kind === "record" && contentType === "handshake" && level !== "application") {
    attempt.bytes += size;
    show({ "handshake-bytes": `${attempt.bytes} bytes` });
  }
}

/** Returns whether it is the first on this connection. */
export function noteReply() {
  if (attempt.isAnswered) return false;
  attempt.isAnswered = true;
  show({ "first-reply": `${Math.round(performance.now() - attempt.startedAt)} ms` });
  return true;
}

export function onDrop(listener) {
  element("drop").addEventListener("click", listener);
}
