// toDuplex as the socket of node:http, and of the frameworks on it.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { buffer, text } from "node:stream/consumers";
import express from "express";
import Fastify from "fastify";
import { expect, test } from "vitest";
import { toDuplex } from "../../ts/node.js";
import { dial, failure, sensorKey, startGateway, startManualGateway } from "../support/fixtures.js";
import { startProcess } from "../support/processes.js";

const alpn = "http/1.1";
const FORM = { "content-type": "text/plain" };

async function over(server) {
  const gateway = await startGateway({ alpn }, (connection) =>
    server.emit("connection", toDuplex(connection)),
  );
  const agent = new Agent({ keepAlive: true });
  const sockets = [];
  agent.createConnection = (_options, done) => {
    dial(gateway.url, { alpn }).then(
      (connection) => done(null, sockets[sockets.push(toDuplex(connection)) - 1]),
      done,
    );
  };
  async function ask(options, body) {
    const [response] = await once(request({ agent, ...options }).end(body), "response");
    const answer = await buffer(response);
    await new Promise(setImmediate); // for the socket to return to the pool
    return answer;
  }
  return { gateway, sockets, ask };
}

const FRAMEWORKS = {
  Express: () =>
    createServer(
      express().post("/", express.text(), ({ socket, ip, protocol, body }, response) =>
        response.json([socket.peer.name, ip, protocol, body]),
      ),
    ),
  async Fastify() {
    const app = Fastify().post("/", ({ socket, ip, protocol, body }) => [
      socket.peer.name,
      ip,
      protocol,
      body,
    ]);
    await app.ready();
    return app.server;
  },
};

test.each(Object.keys(FRAMEWORKS))(
  "%s sees the peer, and one connection serves each request",
  async (name) => {
    const { ask, sockets } = await over(await FRAMEWORKS[name]());
    for (const body of ["21.5 C", "21.6 C"]) {
      const answer = await ask({ method: "POST", headers: FORM }, body);
      expect(JSON.parse(answer)).toEqual(["sensor-17", "127.0.0.1", "https", body]);
    }
    expect(sockets).toHaveLength(1);
  },
);

test("a large body goes both ways, and Connection: close ends cleanly", async () => {
  const { ask, sockets } = await over(createServer((asked, response) => asked.pipe(response)));
  const body = randomBytes(5_000_000);
  expect((await ask({ method: "PUT", headers: { connection: "close" } }, body)).equals(body)).toBe(true);
  expect((await sockets[0].connection.closed).error).toBeUndefined();
  expect(Math.min(sockets[0].bytesRead, sockets[0].bytesWritten)).toBeGreaterThan(body.length);
});

test("the agent drops a socket that the server's keepAliveTimeout has closed", async () => {
  const server = createServer({ keepAliveTimeout: 1 }, (_asked, response) =>
    // Told of so short a time, the agent would not keep the socket at all.
    response.setHeader("Keep-Alive", "timeout=60").end("ok"),
  );
  const { ask, sockets } = await over(server);
  await ask();
  await (sockets[0].closed || once(sockets[0], "close"));
  expect([String(await ask()), sockets.length]).toEqual(["ok", 2]);
});

test("a request's timeout fires, and a cut response is an error", async () => {
  const server = createServer((_asked, response) => response.write("half"));
  const { gateway } = await over(server);
  const socket = toDuplex(await dial(gateway.url, { alpn }));
  const asked = request({ createConnection: () => socket }).end();
  const [response] = await once(asked, "response");
  await once(asked.setTimeout(20), "timeout");
  asked.on("error", () => {});
  for (const connection of gateway.connections) connection.abort();
  expect((await failure(text(response))).code).toBe("ECONNRESET");
});

test.each([0, 1])("a pooled socket does not keep the process running (carrier %i)", async (which) => {
  const { gateway } = await over(
    createServer({ keepAliveTimeout: 0 }, (_asked, response) => response.end("ok")),
  );
  const program = `import http from "node:http";
    import { connect, ItlsCredential, toDuplex } from "${new URL("../../dist/node.js", import.meta.url)}";
    const options = { credential: await ItlsCredential.import(process.argv[2]), peer: "gateway", alpn: "${alpn}" };
    const socket = toDuplex(await connect(process.argv[1], options));
    const agent = Object.assign(new http.Agent({ keepAlive: true }), { createConnection: () => socket });
    const ask = (then) => http.get({ agent }, (response) => response.on("data", (data) => console.log(\`\${data}\`)).on("end", then));
    ask(() => setTimeout(ask, 0, () => {}));`;
  const args = ["--input-type=module", "-e", program, gateway.urls[which], sensorKey.export()];
  expect(await startProcess(process.execPath, args).exited).toMatchObject({ status: 0, stdout: "ok\nok\n" });
});

test("without ALPN, each write stays a message", async () => {
  const gateway = await startManualGateway();
  const socket = toDuplex(await dial(gateway.url));
  for (const word of ["a", "b", "c"]) socket.write(word);
  const words = [];
  socket.end();
  for await (const message of await gateway.next()) words.push(message.text());
  expect(words).toEqual(["a", "b", "c"]);
  expect(() => toDuplex(Promise.resolve())).toThrow("awaited");
});
