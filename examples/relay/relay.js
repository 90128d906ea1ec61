// Joins each client to a stream that a gateway has dialled in. It holds no keys, and does not import itls.
// Usage: node relay.js [CLIENT_PORT [GATEWAY_PORT]]
import { once } from "node:events";
import { createServer } from "node:net";
import { pipeline } from "node:stream";

const [clientPort = "4434", gatewayPort = "4435"] = process.argv.slice(2);

// These bound what the relay holds. It reads a socket only as fast as it can pass the bytes on.
const MAX_SOCKETS_PER_PORT = 256;
const MAX_WAITING = 16;
const CLIENT_WAIT_MS = 10_000;
// A gateway pings a quiet client well within this time, and dials again for a spare that is dropped.
const IDLE_MS = 120_000;

const CLIENT_ARRIVED = Uint8Array.of(1);

const clients = new Set();
const spares = new Set();

function join(client, spare) {
  clients.delete(client);
  spares.delete(spare);
  client.setTimeout(IDLE_MS);
  spare.write(CLIENT_ARRIVED);
  pipeline(client, spare, client, () => {
    client.destroySoon();
    spare.destroySoon();
  });
}

function enqueue(socket, waiting, waitMs) {
  socket.on("error", () => socket.destroy());
  if (waiting.size >= MAX_WAITING) return socket.destroy();
  socket.setTimeout(waitMs, () => socket.destroy());
  socket.on("end", () => waiting.delete(socket) && socket.destroy());
  socket.on("close", () => waiting.delete(socket));
  waiting.add(socket);

  const [[client], [spare]] = [clients, spares];
  if (client && spare) join(client, spare);
}

async function openPort(port, waiting, waitMs) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    enqueue(socket, waiting, waitMs),
  );
  server.maxConnections = MAX_SOCKETS_PER_PORT;
  await once(server.listen(Number(port), "127.0.0.1"), "listening");
  return `tcp://127.0.0.1:${server.address().port}`;
}

console.log(`Clients connect to ${await openPort(clientPort, clients, CLIENT_WAIT_MS)}`);
console.log(`Gateways dial ${await openPort(gatewayPort, spares, IDLE_MS)}`);
