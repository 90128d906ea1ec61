// Follows the login, which all tabs share, and hands what happens to the views.
import * as connectionView from "./connection-view.js";
import * as loginView from "./login-view.js";
import * as readingsView from "./readings-view.js";
import * as server from "./server.js";
import { Session } from "./session.js";

let session;
let finished = Promise.resolve();

async function showHistory({ earlyAnswer }) {
  // If this connection ends first, the next one asks again.
  const answer = await earlyAnswer.catch(() => undefined);
  if (answer === undefined) return;
  connectionView.noteReply();
  readingsView.showHistory(JSON.parse(answer.text()));
}

async function watch(session) {
  const messages = session.messages({
    // Sent on every connection: in the first flight if there is a ticket, else just after the handshake.
    earlyData: { data: "subscribe", request: true, idempotent: true },
    backoff: { maxMs: 2000 },
    liveness: connectionView.LIVENESS,
    trace: connectionView.noteTrace,
    onState(change) {
      connectionView.showState(change);
      if (change.state === "connected") showHistory(change.connection);
    },
    onCredential: loginView.showLoggedIn,
    onServerFailure: loginView.showServerFailure,
  });
  try {
    for await (const message of messages) readingsView.showReading(JSON.parse(message.text()));
    if (session.loginState !== undefined) loginView.showLoggedOut(session.loginState);
  } catch (error) {
    console.error(error);
    loginView.showFailed();
  }
  readingsView.clear();
}

/** Goes on until the gateway has revoked the keys, or the user logs in again. */
async function finishLogout({ signal }) {
  const confirm = () => server.isMarkedLoggedOut() && server.confirmLogout(signal);
  loginView.showLoggedOut("logged-out");
  try {
    await server.keepTrying(confirm, signal, () => loginView.showLoggedOut("revoking"));
    loginView.showLoggedOut("logged-out");
  } catch {
    // A newer session has taken its place.
  }
}

/** Starts again from what the cookies say. */
function restart() {
  session?.end();
  const next = new Session();
  session = next;
  finished = finished.then(() => (server.isMarkedLoggedOut() ? finishLogout(next) : watch(next)));
}

const otherTabs = new BroadcastChannel("itls-demo");
otherTabs.addEventListener("message", restart);

function restartAllTabs() {
  otherTabs.postMessage("restart");
  restart();
}

loginView.onLogIn(async (user) => {
  await server.logIn(user);
  restartAllTabs();
});
loginView.onLogOut(() => {
  server.markLoggedOut();
  restartAllTabs();
});
loginView.onRetry(restart);
connectionView.onDrop(() => session.client.connection?.close());
restart();
