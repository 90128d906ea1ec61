// Connects to the gateway, and hands what happens to the two views.
import { createClient, IndexedDbStore, ItlsCredential } from "/itls/index.js";
import * as connectionView from "./connection-view.js";
import { showReadings } from "./readings-view.js";

/** A real site does this after a login. The credential stays in memory, and ends within two hours. */
async function fetchCredential() {
  const response = await fetch("/credential", { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
  const credential = await ItlsCredential.import(await response.text());
  connectionView.showCredential(credential);
  return credential;
}

/** Asked before each attempt, because the WebTransport URL holds the hash of a certificate that is renewed. */
async function fetchUrls(signal) {
  const { webTransport } = await (await fetch("/carriers.json", { signal })).json();
  return [webTransport, `ws://${location.host}/gateway`].filter(Boolean);
}

try {
  const client = createClient(fetchUrls, {
    credential: await fetchCredential(),
    refreshCredential: fetchCredential,
    peer: "gateway",
    // Tickets outlast the page here, so a reload is 0-RTT too.
    store: new IndexedDbStore(),
    // Sent on every connection: in the first flight if there is a ticket, else just after the handshake.
    earlyData: { data: "subscribe", idempotent: true },
    backoff: { maxMs: 2000 },
    trace: connectionView.noteTrace,
  });
  client.on("state", connectionView.showState);
  connectionView.onDrop(() => client.connection?.close());

  for await (const message of client) {
    const isFirstReply = connectionView.noteReply();
    // The first reply on a connection is the whole history.
    showReadings(JSON.parse(message.text()), { replace: isFirstReply });
  }
} catch (error) {
  connectionView.showState({ state: "failed", error });
}
