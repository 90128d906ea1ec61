// What holds for datagram connections on every carrier.
import { expect, onTestFinished, test, vi } from "vitest";
import { Authority, createClient, MemoryStore, toDuplex } from "../../ts/node.js";
import { dial, failure, sensorKey, startGateway, startManualGateway } from "./fixtures.js";
import { PATIENT } from "./processes.js";
import { startUdpProxy } from "./udp-proxy.js";

/** Sends until it is echoed, as an application on datagrams must. */
export async function echoed(connection, text) {
  const repeat = setInterval(() => connection.send(text), 50);
  try {
    while ((await connection.receive()).text() !== text);
  } finally {
    clearInterval(repeat);
  }
}

export function testDatagrams(carrier, ports) {
  const urlOf = (gateway) => gateway.urls.at(-1);
  const open = (url, options) => dial(url, { datagrams: true, ...options });
  const earlyData = { data: "early", idempotent: false };

  test("the same handler serves them, with 0-RTT on a reconnect, and a stream keeps its own ticket", async () => {
    const gateway = await startGateway(ports, async (connection) => {
      for await (const { data, early } of connection) {
        await connection.send(`${data} ${early} ${connection.carrier} ${connection.reliable}`);
      }
    });
    const store = new MemoryStore();
    const replies = [];
    for (const url of [urlOf(gateway), gateway.url, urlOf(gateway), gateway.url]) {
      const connection = await open(url, { store, earlyData });
      replies.push((await connection.receive()).data);
      await connection.close();
    }
    expect(replies).toEqual([
      `early false ${carrier} false`,
      "early false websocket true",
      `early ticket ${carrier} false`,
      "early ticket websocket true",
    ]);
  });

  test("the largest message passes, and a larger one is refused with the limit", async () => {
    const sizes = [];
    const tap = (direction, bytes) => direction === "sent" && sizes.push(bytes.length);
    const url = urlOf(await startGateway(ports));
    const connection = await open(url, { datagrams: { mtu: 300 }, tap });
    const { maxMessageSize, reliable } = connection;
    expect(reliable).toBe(false);
    expect(await failure(connection.send("x".repeat(maxMessageSize + 1)))).toMatchObject({
      code: "message-too-large",
      message: expect.stringContaining(String(maxMessageSize)),
    });
    await echoed(connection, "x".repeat(maxMessageSize));
    expect(Math.max(...sizes)).toBeLessThanOrEqual(300);
    expect(maxMessageSize).toBeGreaterThan(260);
    expect(() => toDuplex(connection)).toThrow(/no byte stream/);
    expect(await failure(open(url, { earlyData: { data: new Uint8Array(2000) } }))).toMatchObject({
      code: "message-too-large",
    });
  });

  test("a close's code arrives, a refusal is explained, and a shutdown closes with 1001", async () => {
    const gateway = await startManualGateway(ports);
    const [first, served] = [await open(urlOf(gateway)), await gateway.next()];
    await first.close({ code: 4001, reason: "done" });
    expect(await served.closed).toEqual({ code: 4001, reason: "done" });

    const second = await open(urlOf(gateway));
    await second.confirmed;
    await gateway.close();
    expect(await second.closed).toMatchObject({ code: 1001 });

    const refusing = urlOf(await startGateway({ ...ports, authorize: () => false }));
    const refused = open(refusing).then((connection) => connection.confirmed);
    expect(await failure(refused)).toMatchObject({ code: "access-denied", retryable: false });
    expect(await failure(open(refusing, { peer: "other" }))).toMatchObject({ code: "wrong-name" });
    const credential = await (await Authority.create({ domain: "plant.example" })).issue("sensor-17");
    expect(await failure(open(refusing, { credential }))).toMatchObject({ code: "unknown-authority" });
  });

  test("messages that nobody reads are dropped, and the connection goes on", async () => {
    const gateway = await startManualGateway(ports);
    const [connection, served] = [await open(urlOf(gateway)), await gateway.next()];
    for (let count = 0; count < 2000; count++) {
      await connection.send(new Uint8Array(900));
    }
    await connection.close();
    let received = 0;
    for await (const _ of served) received++;
    expect(received).toBeGreaterThan(0);
    expect(received * 900).toBeLessThan(2 ** 20);
  });

  test.each([[{}], [{ alpn: ["sensor/1"] }]])("with %j, each side finds a vanished peer", async (options) => {
    const liveness = { intervalMs: 50, timeoutMs: 1000 };
    const gateway = await startManualGateway({ ...ports, ...options, liveness });
    const proxy = await startUdpProxy(urlOf(gateway));
    const tap = vi.fn();
    const ends = [await open(proxy.url, { ...options, liveness, tap }), await gateway.next()];
    await ends[0].confirmed;
    tap.mockClear();
    await expect.poll(() => tap.mock.calls.length, PATIENT).toBeGreaterThan(8);
    expect(ends.map(({ canSend }) => canSend)).toEqual([true, true]);
    proxy.relay = () => {};
    for (const end of ends) {
      expect((await end.closed).error).toMatchObject({ code: "timeout", retryable: true });
    }
  });

  test("createClient comes back with 0-RTT", async () => {
    const client = createClient(urlOf(await startGateway(ports)), {
      credential: sensorKey,
      peer: "gateway",
      store: new MemoryStore(),
      datagrams: true,
      backoff: { minMs: 10 },
      earlyData,
    });
    onTestFinished(() => client.close());
    await client.receive();
    await client.connection.close();
    await client.receive();
    expect(client.connection).toMatchObject({
      carrier,
      reliable: false,
      handshake: { earlyData: "accepted" },
    });
    await echoed(client, "later");
  });
}
