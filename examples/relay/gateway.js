// A gateway behind NAT. It opens no port: it dials out to a relay, and echoes what clients send through it.
// Usage: node gateway.js CREDENTIAL_FILE RELAY_URL
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { createGateway, ItlsCredential } from "itls";

const [credentialFile, relayUrl] = process.argv.slice(2);
if (relayUrl === undefined) {
  console.error("Usage: node gateway.js CREDENTIAL_FILE RELAY_URL");
  process.exit(2);
}
const { hostname: host, port } = new URL(relayUrl);

const credential = await ItlsCredential.import(await readFile(credentialFile));
const gateway = createGateway({ credential }, async (connection) => {
  for await (const message of connection) {
    console.log(`${connection.peer.name} sent ${JSON.stringify(message.text())}`);
    await connection.send(message.data);
  }
});

/** Opens a spare stream, and resolves to it when the relay sends the one byte that says a client has come. */
async function nextClient(signal) {
  // Keep-alive holds the NAT's mapping open, and finds a relay that has vanished.
  const keepAlive = { keepAlive: true, keepAliveInitialDelay: 20_000 };
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true, ...keepAlive });
  try {
    await once(socket, "connect", { signal });
    console.log("Waiting for a client");
    await once(socket, "readable", { signal });
    if (socket.read(1) === null) throw new Error("it closed the stream");
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

const stopping = new AbortController();
process.once("SIGINT", () => stopping.abort());

while (!stopping.signal.aborted) {
  try {
    // accept starts the handshake's deadline, so it must wait for the client. It is not awaited, so that
    // the next spare is dialled at once.
    gateway.accept(await nextClient(stopping.signal));
  } catch (error) {
    if (stopping.signal.aborted) break;
    console.log(`No stream to the relay: ${error.message}`);
    await setTimeout(500 + Math.random() * 500);
  }
}
await gateway.close();
