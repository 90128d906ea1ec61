// Uses each part of the package that leans on its runtime. It is CommonJS so that Jest can load it as it is.
// Not require(), which would fail in a bundle that is an ES module.
const { once } = process.getBuiltinModule("node:events");
const { mkdtempSync, rmSync } = process.getBuiltinModule("node:fs");
const http = process.getBuiltinModule("node:http");
const { tmpdir } = process.getBuiltinModule("node:os");
const { join } = process.getBuiltinModule("node:path");

/** Large enough for the host's AES, and for `ws` to mask with an addon. */
const READING = "21.5 °C ".repeat(1000);

async function echo(connection) {
  for await (const message of connection) await connection.send(message.data);
}

/** `entries` are the package's, however they were loaded. Resolves to "ok", or the failure, for each part. */
module.exports = async function tour({ itls, node, fleet, mqttGateway }) {
  const authority = await itls.Authority.create({ domain: "plant.example" });
  const credential = await authority.issue("gateway", { role: "server" });
  const device = { credential: await authority.issue("sensor-17"), peer: "gateway" };

  async function withGateway(options, visit, handler = echo) {
    const gateway = await node.listen({ credential, ...options }, handler);
    try {
      return await visit(gateway);
    } finally {
      await gateway.close();
    }
  }

  async function echoes(connect, url, options, data = READING) {
    const connection = await connect(url, { ...device, ...options });
    await connection.send(data);
    const message = await connection.receive();
    await connection.close();
    return message.text() === data;
  }

  const parts = {
    webSocket: () => withGateway({ port: 0 }, ({ url }) => echoes(itls.connect, url)),
    tcp: () => withGateway({ tcp: { port: 0 } }, ({ url }) => echoes(node.connect, url)),
    udp: () => withGateway({ udp: { port: 0 } }, ({ url }) => echoes(node.connect, url, {}, "21.5")),

    async httpServer() {
      const httpServer = http.createServer((_request, response) => response.end("page"));
      await once(httpServer.listen(0, "127.0.0.1"), "listening");
      return withGateway({ httpServer, path: "/itls" }, ({ url }) => echoes(itls.connect, url)).finally(() =>
        httpServer.close(),
      );
    },

    webSocketClass: () =>
      withGateway({ port: 0 }, ({ url }) => {
        const socket = new (itls.createWebSocketClass(device))(url);
        socket.onopen = () => socket.send(READING);
        socket.onmessage = ({ data }) => socket.close(data === READING ? 1000 : 4000);
        return new Promise((resolve) =>
          socket.addEventListener("close", ({ code }) => resolve(code === 1000)),
        );
      }),

    toDuplex: () =>
      withGateway({ tcp: { port: 0 } }, async ({ url }) => {
        const socket = node.toDuplex(await node.connect(url, device));
        const [[data]] = await Promise.all([once(socket.end(READING), "data"), once(socket, "close")]);
        return String(data) === READING;
      }),

    async fileStore() {
      const folder = mkdtempSync(join(tmpdir(), "itls-tour-"));
      const visit = async ({ url }) => {
        const options = {
          ...device,
          store: new node.FileStore(folder),
          earlyData: { data: "", idempotent: true },
        };
        const connection = await node.connect(url, options);
        await connection.receive();
        await connection.close();
        return connection.handshake.mode;
      };
      return withGateway({ tcp: { port: 0 } }, async (gateway) => {
        return [await visit(gateway), await visit(gateway)].join() === "full,ticket";
      }).finally(() => rmSync(folder, { recursive: true }));
    },

    certificateModule: () => itls.Endpoint.load({ certificates: true }).then(() => true),

    async metrics() {
      const metrics = new fleet.GatewayMetrics();
      await withGateway({ tcp: { port: 0 }, observe: metrics.observe }, ({ url }) =>
        echoes(node.connect, url),
      );
      return (await metrics.text()).includes('itls_handshakes_total{mode="full"} 1');
    },

    mqttGateway: async () =>
      typeof mqttGateway.mqttHandler({ broker: { host: "127.0.0.1", port: 1 } }) === "function",
  };

  const results = {};
  for (const [name, part] of Object.entries(parts)) {
    results[name] = await part().then(
      (holds) => (holds ? "ok" : "wrong result"),
      (error) => error.stack,
    );
  }
  return results;
};
