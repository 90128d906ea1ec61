// The two kinds of client.
import { once } from "node:events";
import tls from "node:tls";
import { WebSocket } from "ws";
import { Authority, connect, ItlsCredential } from "../../../dist/node.js";
import { keys } from "./part.mjs";

export const TLS_PEER = "`ws` over node:tls";

// Made once, as a credential is imported once.
const secureContext = tls.createSecureContext(keys.tlsClient);
let authority;
let names = 0;

/** For a name that no gateway has seen. Importing it checks its key, which the first hello would have to do. */
export async function newCredential() {
  authority ??= await Authority.import(keys.authority);
  const issued = await authority.issue(`sensor-${process.pid}-${names++}`, { validFor: "1h" });
  const file = issued.export();
  issued.destroy();
  return ItlsCredential.import(file);
}

export function dialItls(url, options) {
  return connect(url, { peer: "gateway", ...options });
}

/** `memory.session` is resumed if there is one, and is replaced by the next. */
export async function dialWebSocket(url, memory = {}) {
  const createConnection = ({ host, port }) =>
    tls.connect({ host, port, secureContext, session: memory.session }).on("session", (session) => {
      memory.session = session;
    });
  const socket = new WebSocket(url, {
    perMessageDeflate: false,
    ...(url.startsWith("wss:") && { createConnection }),
  });
  socket.on("upgrade", (response) => {
    memory.resumed = response.socket.isSessionReused?.();
  });
  await once(socket, "open");
  return socket;
}

export function expect(actual, expected) {
  if (actual !== expected) throw new Error(`the benchmark got ${actual}, not ${expected}`);
}

export async function echoItls(connection, data) {
  connection.send(data);
  expect((await connection.receive()).bytes.length, data.length);
}

export async function echoWebSocket(socket, data) {
  socket.send(data);
  expect((await once(socket, "message"))[0].length, data.length);
}
