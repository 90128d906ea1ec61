import { createServer } from "node:http";
import type { Duplex } from "node:stream";
import { Authority, type Connection, connect, createOpener, createRenewer, type ErrorCode, ItlsError, type Peer } from "itls";
import { AuthorityService, FleetLog, GatewayMetrics } from "itls/fleet";
import { mqttHandler } from "itls/mqtt/gateway";
import { FileStore, listen, toDuplex } from "itls/node";
import { RedisStore } from "itls/redis";

const authority = await Authority.create({ domain: "plant.example" });
const credential = await authority.issue("gateway", { role: "both", validFor: "90d" });

const gateway = await listen(
  {
    credential,
    httpServer: createServer(),
    authorize: async (peer) => peer.kind === "identity" && peer.name.startsWith("sensor-") && { room: 17 },
  },
  async (connection) => {
    connection.context.room satisfies number;
    // @ts-expect-error The context has the type that authorize returns.
    connection.context.floor;
    for await (const message of connection) await connection.send(message.data);
  },
);

const devices = new Map<string | undefined, { room: number }>();
const handler = () => {};
await listen({ credential, authorize: ({ name }) => devices.get(name) ?? false }, ({ context }) => context.room);
await listen({ credential, onError: (error, { claimed }) => [error.code, claimed?.name] }, handler);
// @ts-expect-error A lookup may find nothing.
await listen({ credential, authorize: async ({ name }) => devices.get(name) }, handler);
// @ts-expect-error A peer may have no name.
await listen({ credential, authorize: ({ name }) => name?.startsWith("sensor-") }, handler);
// @ts-expect-error The hook returns nothing.
await listen<unknown>({ credential, authorize: async () => {} }, handler);
// @ts-expect-error So does an opener's.
createOpener({ credential, store: new FileStore("opened"), authorize() {} });
async function forgetsACase({ name }: Peer) {
  if (name === "stolen") return false;
}
// @ts-expect-error One path returns nothing.
await listen({ credential, authorize: forgetsACase }, handler);

const log = new FleetLog("plant.log");
const service = await AuthorityService.start({ authority, log, port: 0 });
await listen(
  {
    credential: createRenewer(service.url, { credential, save: (fresh) => fresh.export() }),
    store: new RedisStore("redis://127.0.0.1"),
    revocations: log,
    observe: new GatewayMetrics().observe,
    port: 0,
  },
  mqttHandler({ broker: { host: "127.0.0.1", port: 1883 } }),
);

try {
  const store = new FileStore("tickets");
  const connection: Connection = await connect(gateway.url, { credential, peer: "gateway", store });
  await connection.send(Buffer.from("21.5 C"));
  toDuplex(connection) satisfies Duplex;
  toDuplex(connection).peer.kind satisfies string;
  // @ts-expect-error A message is text or bytes.
  await connection.send({ celsius: 21.5 });
  // @ts-expect-error peer is required.
  await connect(gateway.url, { credential });
} catch (error) {
  if (error instanceof ItlsError) error.code satisfies ErrorCode;
}
