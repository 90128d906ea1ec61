// Gateways that share one real Redis.
import { createDecipheriv, createHmac } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { createClient, MemoryStore } from "../../ts/node.js";
import {
  authority,
  dial,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
  storeWithTicket,
} from "../support/fixtures.js";
import { firstFlight, play } from "./flights.js";
import { startNginx, startRedis } from "./servers.js";

const PATIENT = { timeout: 20_000 };

async function startCluster(options = {}, count = 2) {
  const redis = await startRedis();
  const early = [];
  const start = (more) =>
    startGateway({ store: redis.store(), onWarning() {}, ...options, ...more }, async (connection) => {
      for await (const message of connection) {
        if (message.early) early.push(message.text());
        await connection.send(message.data);
      }
    });
  const gateways = await Promise.all(Array.from({ length: count }, () => start()));
  const replay = (flight) =>
    Promise.all(gateways.flatMap(({ urls }) => [1, 2, 3, 4].map(() => play(urls[1], flight))));
  return { redis, early, gateways, start, replay };
}

async function modeAt(url, options) {
  const connection = await dial(url, { earlyData: { data: "probe", idempotent: true }, ...options });
  await connection.receive();
  await connection.close();
  return connection.handshake.mode;
}

/** Resolves once a ticket of the one gateway works at the other. */
function inStep([first, second], options = {}, mode = "ticket") {
  const probe = async () =>
    modeAt(second.url, { ...options, store: await storeWithTicket(first.url, options) });
  return expect.poll(probe, PATIENT).toBe(mode);
}

describe.each([
  ["a ticket", {}, {}, "ticket"],
  ["a stateless ticket", { tickets: { stateless: true } }, {}, "ticket"],
  ["compact resumption state", {}, { resumption: { kinds: ["compact"] } }, "resumed"],
  ["offloaded resumption state", {}, { resumption: { kinds: ["gateway-offload"] } }, "resumed"],
])("%s", (_, gatewayOptions, options, mode) => {
  const flightFrom = async ({ url }, data) =>
    firstFlight(data, { ...options, store: await storeWithTicket(url, options) });

  test("from one gateway is accepted by the others exactly once, under concurrent replay", async () => {
    const { early, start, replay } = await startCluster(gatewayOptions);
    const issuer = await start();
    const flights = [await flightFrom(issuer, "a"), await flightFrom(issuer, "b")];
    await issuer.close();
    await Promise.all(flights.map(replay));
    expect(early.sort()).toEqual(["a", "b"]);
  });

  test("is not accepted again when Redis comes back from a snapshot, or is flushed", async () => {
    const { redis, early, gateways, replay } = await startCluster(gatewayOptions);
    const flight = await flightFrom(gateways[0], "before the crash");
    await redis.command("SAVE");
    await play(gateways[0].urls[1], flight);
    await redis.kill();
    await replay(flight);
    await redis.start();
    await replay(flight);
    // Gateways that have not noticed the restart yet are in step too, on keys that they are about to give up.
    await expect.poll(() => redis.command("KEYS", "*:rotating/generation"), PATIENT).toHaveLength(2);
    await inStep(gateways, options, mode);
    await replay(flight);

    const second = await flightFrom(gateways[0], "before the flush");
    await play(gateways[0].urls[1], second);
    await redis.command("FLUSHALL");
    await replay(second);
    expect(early.filter((text) => text !== "probe")).toEqual(["before the crash", "before the flush"]);
  });

  test("is declined while Redis is down, and the handshake goes on", async () => {
    const { redis, early, gateways } = await startCluster(gatewayOptions, 1);
    const store = await storeWithTicket(gateways[0].url, options);
    await redis.kill();
    for (let round = 0; round < 3; round++) {
      expect(await modeAt(gateways[0].url, { ...options, store })).toBe("full");
    }
    expect(early).toEqual([]);
  });
});

test("first contact is accepted once in the cluster, and not again after a restart", async () => {
  let offset = 0;
  const now = () => Date.now() + offset;
  const options = { firstContact: true, now };
  const { redis, early, gateways, replay } = await startCluster(options);
  await redis.command("SAVE");
  offset = 40_000;
  const flight = await firstFlight("hello", { ...options, store: new MemoryStore() });
  await replay(flight);
  await redis.kill();
  await redis.start();
  await inStep(gateways, { now });
  await replay(flight);
  expect(early.filter((text) => text !== "probe")).toEqual(["hello"]);
});

test("all that Redis holds opens no ticket without the gateway's key", async () => {
  const { redis, gateways } = await startCluster({}, 1);
  await storeWithTicket(gateways[0].url);
  const [issued] = await redis.command("KEYS", "*issued/*");
  const sealed = Buffer.from(await redis.command("GET", issued), "base64url");
  const rotating = await Promise.all(
    (await redis.command("KEYS", "*rotating/*/*")).map((key) => redis.command("GET", key)),
  );
  const key = rotating
    .map((text) => Buffer.from(text, "base64url"))
    .find((each) => each.subarray(0, 4).equals(sealed.subarray(1, 5)));
  const opensWith = (sk) => {
    const secret = createHmac("sha256", key.subarray(4)).update(sk).digest();
    const cipher = createDecipheriv("chacha20-poly1305", secret, sealed.subarray(5, 17), {
      authTagLength: 16,
    });
    cipher.setAAD(Buffer.from(issued.split("/").at(-1), "base64url")).setAuthTag(sealed.subarray(-16));
    cipher.update(sealed.subarray(17, -16));
    try {
      return cipher.final().length === 0;
    } catch {
      return false;
    }
  };
  const sk = Buffer.from(JSON.parse(gatewayKey.export()).keys[0].server, "base64url");
  expect([Buffer.alloc(0), Buffer.alloc(96), sk].map(opensWith)).toEqual([false, false, true]);
});

test("a revocation reaches the other gateway, and holds while Redis is down", async () => {
  const { redis, gateways, start } = await startCluster();
  const connection = await dial(gateways[1].url);
  await gateways[0].revoke(sensorKey);
  expect((await connection.closed).error.code).toBe("revoked");
  await redis.kill();
  const other = await authority.issue("sensor-18", { validFor: "90d" });
  const confirm = (url, options) => dial(url, options).then(({ confirmed }) => confirmed);
  expect((await failure(confirm(gateways[1].url))).code).toBe("revoked");
  await confirm(gateways[1].url, { credential: other });

  const newcomer = await start();
  expect((await failure(confirm(newcomer.url, { credential: other }))).retryable).toBe(true);
  await redis.start();
  await expect.poll(() => confirm(newcomer.url).catch(({ code }) => code), PATIENT).toBe("revoked");
});

test("behind nginx a gateway sees each client's real address, and a client moves to the gateway that is left", async () => {
  const seen = [];
  const { gateways } = await startCluster({
    trustProxy: "127.0.0.1",
    authorize: (_, { remoteAddress }) => seen.push(remoteAddress),
  });
  const servers = gateways.map(({ url }) => `server ${new URL(url).host};`).join(" ");
  const { port } = await startNginx(
    (port) => `upstream gateways { ${servers} }
      server { listen 127.0.0.1:${port}; location / {
        proxy_pass http://gateways; proxy_http_version 1.1;
        proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
      } }`,
  );
  const url = `ws://127.0.0.1:${port}`;
  const store = new MemoryStore();
  const from = (localAddress) => ({
    store,
    webSocket: { localAddress, headers: { "X-Forwarded-For": "203.0.113.9" } },
  });
  expect([await modeAt(url, from("127.0.0.2")), await modeAt(url, from("127.0.0.3"))]).toEqual([
    "full",
    "ticket",
  ]);
  expect(seen).toEqual(["127.0.0.2", "127.0.0.3"]);

  const client = createClient(url, { credential: sensorKey, peer: "gateway", store, backoff: { minMs: 10 } });
  onTestFinished(() => client.close());
  await client.send("first");
  await client.receive();
  await gateways.find(({ connections }) => connections.size > 0).close();
  await expect.poll(() => seen.length, PATIENT).toBe(4);
  await client.send("second");
  expect((await client.receive()).data).toBe("second");
});
