// Keys, gateways and sockets for tests. All of it listens on loopback and is closed when its test ends.
import { once } from "node:events";
import { connect as connectTcp, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { Authority, connect, listen, MemoryStore } from "../../ts/node.js";

export const DAY_MS = 86_400_000;
export const EPOCH_MS = 30 * DAY_MS;

export const authority = await Authority.create({ domain: "plant.example" });
export const gatewayKey = await authority.issue("gateway", { role: "server" });
export const sensorKey = await authority.issue("sensor-17", { validFor: "90d" });

export async function echo(connection) {
  for await (const message of connection) {
    await connection.send(message.data);
  }
}

export async function startGateway(options = {}, handler = echo) {
  const ports = options.httpServer ? {} : { port: 0, tcp: { port: 0 } };
  const gateway = await listen({ credential: gatewayKey, ...ports, ...options }, handler);
  onTestFinished(() => gateway.close({ timeoutMs: 200 }));
  return gateway;
}

/** A gateway whose connections the test itself serves: `next()` gives each in turn. */
export async function startManualGateway(options = {}) {
  const { readable, writable } = new TransformStream({}, {}, { highWaterMark: 1000 });
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  const gateway = await startGateway(options, (connection) => writer.write(connection));
  return Object.assign(gateway, { next: async () => (await reader.read()).value });
}

/** Connects with a store of its own, unless the options bring one. */
export async function dial(target, options = {}) {
  const connection = await connect(target, {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    ...options,
  });
  onTestFinished(() => connection.abort());
  return connection;
}

/** A store holding a ticket for the gateway. */
export async function storeWithTicket(target, options = {}) {
  const store = options.store ?? new MemoryStore();
  await (await dial(target, { ...options, store })).close();
  return store;
}

/** The error that a promise is rejected with. */
export function failure(promise) {
  return promise.then(
    () => Promise.reject(new Error("It succeeded")),
    (error) => error,
  );
}

export async function collect(iterable) {
  const items = [];
  for await (const message of iterable) {
    items.push(message.data);
  }
  return items;
}

/** Resolves to the port. */
export async function serve(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) {
      socket.destroy();
    }
  });
  return server.address().port;
}

/** A port that was just free. */
export async function closedPort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * A TCP proxy in front of `url`. `sessions` has each connection's chunks; `relay(chunk, direction, forward)` may
 * delay, change or drop them.
 */
export async function startProxy(url, relay = (chunk, _direction, forward) => forward(chunk)) {
  const target = new URL(url);
  const sessions = [];
  const server = createServer({ noDelay: true }, (near) => {
    const far = connectTcp({ host: target.hostname, port: Number(target.port), noDelay: true });
    const session = { up: [], down: [], near, far, cut: () => near.destroy() };
    sessions.push(session);
    for (const [from, to, direction] of [
      [near, far, "up"],
      [far, near, "down"],
    ]) {
      from.on("data", (chunk) => {
        session[direction].push(chunk);
        relay(chunk, direction, (bytes) => to.write(bytes));
      });
      from.on("error", () => {});
      from.on("close", () => to.end(() => to.destroy()));
    }
  });
  const proxied = new URL(url);
  proxied.port = await serve(server);
  return { url: proxied.href, sessions };
}

/** Two joined pairs of Web Streams. */
export function streamPair() {
  const [there, back] = [new TransformStream(), new TransformStream()];
  return [
    { readable: back.readable, writable: there.writable },
    { readable: there.readable, writable: back.writable },
  ];
}
