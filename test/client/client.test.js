import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Backoff } from "../../ts/client/backoff.js";
import { createClient, createGateway, ItlsError, MemoryStore } from "../../ts/node.js";
import {
  authority,
  closedPort,
  collect,
  EPOCH_MS,
  echo,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
  startProxy,
  streamPair,
} from "../support/fixtures.js";

function startClient(target, options = {}) {
  const backoff = { minMs: 5, maxMs: 50 };
  const client = createClient(target, {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    backoff,
    ...options,
  });
  const states = [];
  client.on("state", ({ state }) => states.push(state));
  onTestFinished(() => client.close());
  const reaches = (wanted) =>
    new Promise((resolve) => client.on("state", (change) => change.state === wanted && resolve(change)));
  return { client, states, reaches };
}

test("it comes back after a cut, with 0-RTT, and one loop reads across both connections", async () => {
  const proxy = await startProxy((await startGateway()).url);
  let hellos = 0;
  const { client, states } = startClient(proxy.url, { earlyData: () => ({ data: `hello ${++hellos}` }) });
  const received = [];
  for await (const { data } of client) {
    received.push([data, client.connection.handshake.mode]);
    if (received.length === 1) {
      proxy.sessions[0].cut();
    } else {
      client.close();
    }
  }
  expect(received).toEqual([
    ["hello 1", "full"],
    ["hello 2", "ticket"],
  ]);
  expect(states).toEqual(["connecting", "connected", "waiting", "connecting", "connected", "closed"]);
  expect((await failure(client.send("late"))).code).toBe("closed");
});

test("it outlasts a gateway's restart, and sends what was queued meanwhile, in order and once", async () => {
  const first = await startGateway();
  const { client, reaches } = startClient(first.url);
  await (await reaches("connected")).connection.confirmed;
  const [{ error }] = await Promise.all([reaches("waiting"), first.close()]);
  expect(error.message).toMatch(/shutting down/);
  const buffer = Uint8Array.of(1);
  const sends = [client.send("a"), client.send(buffer)];
  buffer[0] = 2;
  await startGateway({ port: Number(new URL(first.url).port) });
  await Promise.all([...sends, client.send("c")]);
  const [received] = await Promise.all([collect(client), client.close()]);
  expect(received).toEqual(["a", Uint8Array.of(1), "c"]);
});

describe("while it is down", () => {
  test("the queue is bounded, and close rejects what it holds", async () => {
    const { client } = startClient(`ws://127.0.0.1:${await closedPort()}`, {
      maxQueuedBytes: 100_000,
      closeTimeoutMs: 100,
    });
    const held = client.send(new Uint8Array(60_000));
    expect((await failure(client.send(new Uint8Array(60_000)))).code).toBe("queue-full");
    expect((await failure(client.close())).undelivered).toHaveLength(1);
    expect((await failure(held)).code).toBe("closed");
  });

  test("sends can be rejected instead", async () => {
    const { client } = startClient(`ws://127.0.0.1:${await closedPort()}`, { whileDown: "reject" });
    expect((await failure(client.send("x"))).code).toBe("connection-lost");
  });

  test("its signal ends the wait", async () => {
    const stop = new AbortController();
    const options = { signal: stop.signal, backoff: { minMs: 3_600_000 } };
    const { reaches } = startClient(`ws://127.0.0.1:${await closedPort()}`, options);
    expect((await reaches("waiting")).delayMs).toBeGreaterThanOrEqual(1_800_000);
    stop.abort();
    expect(await reaches("closed")).toEqual({ state: "closed" });
  });
});

test("what is queued waits for a connection that the gateway accepts, even when the queue is full", async () => {
  const busy = new ItlsError("store-failed", "down", { retryable: true });
  const authorize = vi.fn(async () => true).mockRejectedValueOnce(busy);
  const gateway = await startGateway({ authorize, onError() {} });
  const { client } = startClient(gateway.url, { maxQueuedBytes: 1000 * 756 });
  const sent = Array.from({ length: 1000 }, (_, i) => String(i).padEnd(500));
  for (const text of sent) {
    client.send(text);
  }
  for (const text of sent) {
    expect((await client.receive()).data).toBe(text);
  }
  expect(authorize).toHaveBeenCalledTimes(2);
});

test("aborting the present connection only makes it reconnect", async () => {
  const { client, reaches } = startClient((await startGateway()).url);
  (await reaches("connected")).connection.abort();
  await reaches("connected");
  await client.send("again");
  expect((await client.receive()).data).toBe("again");
});

test("a target that never opens meets the deadline", async () => {
  const { reaches } = startClient(() => new Promise(() => {}), { handshakeTimeoutMs: 50 });
  expect((await reaches("waiting")).error.code).toBe("timeout");
});

test("a fatal error is not retried, and reaches readers and senders", async () => {
  const authorize = vi.fn(() => false);
  const { client, states } = startClient((await startGateway({ authorize })).url);
  expect((await failure(collect(client))).code).toBe("access-denied");
  expect((await failure(client.send("x"))).code).toBe("access-denied");
  expect([states.at(-1), authorize.mock.calls.length]).toEqual(["failed", 1]);
});

test("an error that an outsider could forge is retried", async () => {
  const { states } = startClient((await startGateway()).url, { peer: "someone else" });
  await vi.waitFor(
    () => expect(states.filter((state) => state === "waiting").length).toBeGreaterThan(2),
    20_000,
  );
  expect(states).not.toContain("failed");
});

describe("refreshCredential", () => {
  test("replaces an expired credential before the first attempt", async () => {
    const credential = await authority.issue("sensor-17", {
      validFor: 1,
      now: () => Date.now() - 2 * EPOCH_MS,
    });
    const refreshCredential = vi.fn(() => sensorKey);
    const { reaches, states } = startClient((await startGateway()).url, { credential, refreshCredential });
    await reaches("connected");
    expect([states, refreshCredential.mock.calls]).toEqual([
      ["connecting", "connected"],
      [[{ error: undefined }]],
    ]);
  });

  test("is asked after a refusal, and again if it fails", async () => {
    const fresh = await authority.issue("session-2", { validFor: "40d" });
    const refreshCredential = vi.fn(async () => fresh).mockRejectedValueOnce(new Error("login server down"));
    const gateway = await startGateway({ authorize: ({ name }) => name === "session-2" });
    const { client } = startClient(gateway.url, { refreshCredential, earlyData: { data: "hello" } });
    expect((await client.receive()).data).toBe("hello");
    expect(refreshCredential.mock.calls.map(([{ error }]) => error.code)).toEqual([
      "access-denied",
      "access-denied",
    ]);
  });

  test("gets one chance", async () => {
    const refreshCredential = vi.fn(() => sensorKey);
    const { reaches } = startClient((await startGateway({ authorize: () => false })).url, {
      refreshCredential,
    });
    expect((await reaches("failed")).error.code).toBe("access-denied");
    expect(refreshCredential).toHaveBeenCalledTimes(1);
  });
});

test("a function may open a new stream for each attempt", async () => {
  const gateway = createGateway({ credential: gatewayKey }, echo);
  const open = vi.fn(async () => {
    const [near, far] = streamPair();
    gateway.accept(far);
    return near;
  });
  const { client } = startClient(open.mockRejectedValueOnce(new Error("modem is off")));
  await client.send("over streams");
  expect([(await client.receive()).data, open.mock.calls.length]).toEqual(["over streams", 2]);
});

test("bad options throw at once", () => {
  expect(() => createClient("ws://127.0.0.1:1", { credential: gatewayKey, peer: "gateway" })).toThrow(
    /no client key/,
  );
  expect(() => createClient(streamPair()[0], { credential: sensorKey, peer: "gateway" })).toThrow(
    /new stream/,
  );
});

test("delays double up to the limit, are spread out, and start again only after a lasting connection", () => {
  const backoff = new Backoff({ minMs: 100, maxMs: 1000 });
  for (const step of [100, 200, 400, 800, 1000, 1000]) {
    expect(backoff.next()).toSatisfy((delay) => delay >= step / 2 && delay <= step);
  }
  expect(new Set(Array.from({ length: 2000 }, () => backoff.next())).size).toBeGreaterThan(300);
  backoff.noteUptime(999);
  expect(backoff.next()).toBeGreaterThanOrEqual(500);
  backoff.noteUptime(1000);
  expect(backoff.next()).toBeLessThanOrEqual(100);
});
