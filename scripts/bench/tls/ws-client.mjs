// What client.mjs does, with `ws`: over node:tls with a certificate, or plain.
import { strictEqual } from "node:assert";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import tls from "node:tls";
import { WebSocket } from "ws";
import { keys } from "./role.mjs";

// Made once, as a credential is imported once.
const secureContext = tls.createSecureContext(keys.tlsClient);

/** It remembers the last session, which the next connection resumes. */
export const newIdentity = () => ({ session: undefined, isResumed: false });

export async function dial(url, identity, options) {
  const createConnection = ({ host, port }) =>
    tls.connect({ host, port, secureContext, session: identity.session }).on("session", (session) => {
      identity.session = session;
    });
  const socket = new WebSocket(url, {
    perMessageDeflate: false,
    ...(url.startsWith("wss:") && { createConnection }),
    ...options,
  });
  socket.on("upgrade", (response) => {
    identity.isResumed = response.socket.isSessionReused?.();
  });
  await once(socket, "open");
  return socket;
}

export async function echo(socket, data) {
  socket.send(data);
  strictEqual((await once(socket, "message"))[0].length, data.length);
}

/** Node's TLS has no early data, so it takes "ticket" for a full handshake. */
export async function visit(url, identity, kind, data) {
  identity.session = kind === "resumed" ? identity.session : undefined;
  const socket = await dial(url, identity);
  await echo(socket, data);
  socket.close();
  await once(socket, "close");
  return identity.isResumed ? "resumed" : kind === "ticket" ? kind : "full";
}

/** With the backoff and the timeout of createClient. */
export async function stayConnected(url, identity, data, { onEcho, onTimeout }) {
  for (let failures = 0; ; failures++) {
    try {
      const socket = await dial(url, identity, { handshakeTimeout: 15_000 });
      await echo(socket, data);
      onEcho();
      failures = 0;
      await once(socket, "close");
    } catch (error) {
      if (/timed out/.test(error.message)) onTimeout();
    }
    await sleep((Math.min(30_000, 500 * 2 ** failures) * (1 + Math.random())) / 2);
  }
}
