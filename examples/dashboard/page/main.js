// Follows the login, which all tabs share, and hands what happens to the views.
import * as connectionView from "./connection-view.js";
import * as loginView from "./login-view.js";
import { showReadings } from "./readings-view.js";
import { Session } from "./session.js";

let session;
let finished = Promise.resolve();

async function watch(session) {
  const messages = session.messages({
    // Sent on every connection: in the first flight if there is a ticket, else just after the handshake.
    earlyData: { data: "subscribe", idempotent: true },
    backoff: { maxMs: 2000 },
    trace: connectionView.noteTrace,
    onState: connectionView.showState,
    onCredential: loginView.showLoggedIn,
  });
  try {
    for await (const message of messages) {
      // The first reply on a connection is the whole history.
      showReadings(JSON.parse(message.text()), { replace: connectionView.noteReply() });
    }
    showReadings([], { replace: true });
    loginView.showLoggedOut();
  } catch (error) {
    connectionView.showState({ state: "failed", error });
    loginView.showFailed();
  }
}

function follow(news) {
  session?.end();
  const next = new Session();
  session = next;
  if (news === "logout") next.end();
  finished = finished.then(() => watch(next));
}

const otherTabs = new BroadcastChannel("itls-demo");
otherTabs.addEventListener("message", ({ data }) => follow(data));

function tellAllTabs(news) {
  otherTabs.postMessage(news);
  follow(news);
}

async function post(path, body) {
  const response = await fetch(path, { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
}

loginView.onLogIn(async (user) => {
  await post("/login", user);
  tellAllTabs("login");
});
loginView.onLogOut(() => {
  // The tabs erase their keys even if the server cannot be reached. One that misses this is revoked.
  tellAllTabs("logout");
  return post("/logout");
});
connectionView.onDrop(() => session.client.connection?.close());
follow("login");
