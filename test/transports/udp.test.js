import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { seededNumbers } from "../../ts/lab/random.js";
import { Endpoint, MemoryStore } from "../../ts/node.js";
import { CROWD, MAX_UNPROVED } from "../../ts/transports/udp/router.js";
import { echoed, testDatagrams } from "../support/datagram-cases.js";
import {
  closedPort,
  dial,
  failure,
  sensorKey,
  startGateway,
  startManualGateway,
  storeWithTicket,
} from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { lossy, startUdpProxy, udpSocket, withPort } from "../support/udp-proxy.js";

const PORTS = { udp: { port: 0 } };
const urlOf = (gateway) => gateway.urls.at(-1);
const portOf = (gateway) => Number(new URL(urlOf(gateway)).port);
const earlyData = { data: "early", idempotent: true };

function helloDatagrams(mtu) {
  const endpoint = Endpoint.client({ credential: sensorKey, peer: "gateway", datagram: { mtu } });
  const datagrams = [];
  while (endpoint.outputSize > 0) datagrams.push(endpoint.takeOutput());
  endpoint.destroy();
  return datagrams;
}

testDatagrams("udp", PORTS);

describe("a udp: URL", () => {
  test("needs no option alone, and among others is only a last resort that was asked for", async () => {
    const gateway = await startGateway(PORTS);
    const [udp, dead] = [urlOf(gateway), `ws://127.0.0.1:${await closedPort()}`];
    expect(await dial(udp.replace("127.0.0.1", "localhost"))).toMatchObject({ carrier: "udp" });
    expect(await dial([udp, gateway.url], { datagrams: true })).toMatchObject({ carrier: "websocket" });
    expect(await dial([udp, dead], { datagrams: true })).toMatchObject({ carrier: "udp" });
    expect(await failure(dial([udp, dead]))).toMatchObject({ code: "connect-failed" });
    expect((await failure(dial(() => udp))).message).toMatch(/unreliable.*datagrams: true/);
  });

  test("is refused when nothing listens, when it has no port, and with a bad mtu", async () => {
    const gateway = await startGateway(PORTS);
    expect(await failure(startGateway({ udp: { port: portOf(gateway) } }))).toMatchObject({
      code: "listen-failed",
    });
    await gateway.close();
    expect(await failure(dial(urlOf(gateway)))).toMatchObject({ code: "connect-failed", retryable: true });
    expect((await failure(dial("udp://127.0.0.1"))).code).toBe("invalid-argument");
    expect((await failure(dial(urlOf(gateway), { datagrams: { mtu: 10 } }))).message).toMatch(/mtu/);
    expect((await failure(startGateway({ udp: { port: 0, mtu: 10 } }))).message).toMatch(/mtu/);
  });
});

test("rttMs keeps both sides from repeating themselves on a slow link", async () => {
  const gateway = await startGateway({ udp: { port: 0, rttMs: 60_000 } });
  const proxy = await startUdpProxy(urlOf(gateway), (datagram, _, forward) =>
    setTimeout(forward, 300, datagram),
  );
  await (await dial(proxy.url, { datagrams: { rttMs: 60_000 } })).confirmed;
  const hellos = [...proxy.seen.up, ...proxy.seen.down].filter(([contentType]) => contentType === 22);
  expect(hellos).toHaveLength(2);
});

test("a client whose Finished is never answered stops waiting to be confirmed", async () => {
  const gateway = await startGateway(PORTS);
  const proxy = await startUdpProxy(urlOf(gateway), (datagram, direction, forward) => {
    const isHello = datagram[0] === 22;
    if (direction === "down" || isHello) forward(datagram);
  });
  const connection = await dial(proxy.url, { handshakeTimeoutMs: 3000, liveness: false });
  expect(await failure(connection.confirmed)).toMatchObject({ code: "timeout", retryable: true });
});

test("silence is put down to the path", async () => {
  const url = withPort("udp://127.0.0.1", await udpSocket());
  expect((await failure(dial(url, { handshakeTimeoutMs: 1000 }))).message).toMatch(/UDP may be blocked/);
});

test("a puzzle is solved over it", async () => {
  const observe = vi.fn();
  const gateway = await startGateway({ ...PORTS, observe, puzzles: { threshold: 0, difficulty: 4 } });
  await echoed(await dial(urlOf(gateway)), "paid");
  expect(observe).toHaveBeenCalledWith({ type: "puzzle", difficulty: 4 });
});

describe("through a bad link", { timeout: 120_000 }, () => {
  test("with a fifth lost at an MTU of 127, clients connect, close and come back with their tickets", async () => {
    const patient = { handshakeTimeoutMs: 100_000, closeTimeoutMs: 100_000 };
    const gateway = await startGateway({ udp: { port: 0, mtu: 127 }, ...patient });
    const visitTwice = async (seed) => {
      const proxy = await startUdpProxy(urlOf(gateway), lossy(0.2, seededNumbers(seed)));
      const options = { datagrams: { mtu: 127 }, store: new MemoryStore(), resumption: true, ...patient };
      const first = await dial(proxy.url, options);
      await echoed(first, "first");
      await first.close();
      const second = await dial(proxy.url, options);
      await echoed(second, "second");
      expect(Math.max(...[...proxy.seen.up, ...proxy.seen.down].map(({ length }) => length))).toBeLessThan(
        128,
      );
      return [first.handshake.mode, second.handshake.mode];
    };
    expect(await Promise.all([1, 2, 3, 4].map(visitTwice))).toEqual(Array(4).fill(["full", "resumed"]));
  });

  test("some messages are lost, and none comes twice", async () => {
    const gateway = await startManualGateway(PORTS);
    const proxy = await startUdpProxy(urlOf(gateway));
    const [connection, served] = [await dial(proxy.url), await gateway.next()];
    await connection.confirmed;
    let count = 0;
    proxy.relay = (datagram, direction, forward) => {
      const copies = direction === "up" ? count++ % 3 : 1;
      for (let copy = 0; copy < copies; copy++) forward(datagram);
    };
    for (let number = 0; number < 30; number++) await connection.send(String(number));
    await connection.close();
    const received = [];
    for await (const { data } of served) received.push(data);
    expect(received).toHaveLength(20);
    expect(new Set(received).size).toBe(20);
  });

  test("a refusal that is lost is repeated", async () => {
    let hasLost = false;
    const authorize = () => {
      proxy.relay = (datagram, direction, forward) => {
        if (direction === "up" || hasLost) forward(datagram);
        hasLost ||= direction === "down";
      };
      return false;
    };
    const proxy = await startUdpProxy(urlOf(await startGateway({ ...PORTS, authorize })));
    const refused = dial(proxy.url).then((connection) => connection.confirmed);
    expect(await failure(refused)).toMatchObject({ code: "access-denied" });
    expect(hasLost).toBe(true);
  });
});

describe("a client's address", () => {
  test("may change, and its keys, at no cost of a handshake", async () => {
    const gateway = await startGateway(PORTS);
    const proxy = await startUdpProxy(urlOf(gateway));
    const connection = await dial(proxy.url);
    await connection.confirmed;
    const [served] = gateway.connections;
    for (const text of ["moved", "moved again"]) {
      await proxy.rebind();
      connection.updateKeys();
      await echoed(connection, text);
    }
    expect([...gateway.connections]).toEqual([served]);
  });

  test("gets little from the gateway until it has answered", async () => {
    const gateway = await startManualGateway(PORTS);
    const proxy = await startUdpProxy(urlOf(gateway));
    const [connection, served] = [await dial(proxy.url), await gateway.next()];
    await connection.confirmed;
    const [elsewhere, sizes] = [await udpSocket(), []];
    elsewhere.on("message", ({ length }) => sizes.push(length));
    proxy.relay = (datagram, direction, forward) => {
      const isMessage = direction === "up" && datagram.length > 200;
      isMessage ? elsewhere.send(datagram, portOf(gateway), "127.0.0.1") : forward(datagram);
    };
    await connection.send("m".repeat(200));
    await served.receive();
    for (let count = 0; count < 20; count++) await served.send("k".repeat(1000));
    await connection.send("back");
    for (let count = 0; count < 20; count++) await connection.receive();
    expect(sizes.filter((size) => size > 1000)).toEqual([]);
  });

  test("is not changed by a replayed, a forged or an overtaken record", async () => {
    const gateway = await startManualGateway(PORTS);
    const proxy = await startUdpProxy(urlOf(gateway));
    const [connection, served] = [await dial(proxy.url), await gateway.next()];
    await connection.confirmed;
    const held = [];
    proxy.relay = (datagram, direction, forward) => {
      const isMessage = direction === "up" && datagram.length > 200;
      if (!isMessage || held.push(datagram) === 2) forward(datagram);
    };
    for (const letter of "abc") await connection.send(letter.repeat(200));
    expect((await served.receive()).data[0]).toBe("b");
    await expect.poll(() => held.length, PATIENT).toBe(3);

    const [overtaken, replayed, forged] = held;
    forged[forged.length - 1] ^= 1;
    const [elsewhere, onMessage] = [await udpSocket(), vi.fn()];
    elsewhere.on("message", onMessage);
    for (const datagram of [replayed, forged, overtaken])
      elsewhere.send(datagram, portOf(gateway), "127.0.0.1");
    expect((await served.receive()).data[0]).toBe("a");
    await served.send("still here");
    expect((await connection.receive()).data).toBe("still here");
    expect(onMessage).not.toHaveBeenCalled();
  });

  test("serves a device that restarts, again and again", async () => {
    const gateway = await startGateway(PORTS);
    const proxy = await startUdpProxy(urlOf(gateway));
    for (let boot = 0; boot < 6; boot++) await echoed(await dial(proxy.url), `boot ${boot}`);
    expect(gateway.connections.size).toBe(6);
  });
});

test("no invalid datagram ends a connection, even from its peer's address", async () => {
  const gateway = await startGateway(PORTS);
  const proxy = await startUdpProxy(urlOf(gateway));
  const connection = await dial(proxy.url);
  await echoed(connection, "before");
  const fatalAlert = Buffer.from("15fefd000000000000000900020228", "hex");
  for (const direction of ["up", "down"]) {
    const real = [...proxy.seen[direction]];
    const damaged = real.flatMap((datagram) => [
      datagram.subarray(0, datagram.length >> 1),
      datagram.map((byte, at) => (at === datagram.length - 1 ? byte ^ 1 : byte)),
    ]);
    const hellos = Array.from({ length: 6 }, () => helloDatagrams(1200)[0]);
    const noise = Array.from({ length: 40 }, (_, size) => randomBytes(size * 3));
    for (const datagram of [fatalAlert, ...real, ...damaged, ...hellos, ...noise]) {
      proxy.inject(datagram, direction);
    }
    await echoed(connection, direction);
  }
  expect(gateway.connections.size).toBe(1);
});

describe("strangers", () => {
  /** Half a hello from each of `count` addresses. Each has a route until the handshake's timeout. */
  async function gather(gateway, count) {
    const [fragment] = helloDatagrams(127);
    const witness = await dial(urlOf(gateway));
    for (let sent = 0; sent < count; sent += 4) {
      const socket = await udpSocket();
      for (let hello = 0; hello < 4; hello++) {
        // Into the random, which follows the record's header, the fragment's and the version.
        const other = Uint8Array.from(fragment);
        other.set(randomBytes(8), 13 + 12 + 2);
        socket.send(other, portOf(gateway), "127.0.0.1");
      }
      if (sent % 128 === 0) await echoed(witness, `after ${sent}`);
    }
    await echoed(witness, "after all");
    return witness;
  }

  test("are bounded in number, and neither end a connection nor shut a client out", async () => {
    const onError = vi.fn();
    const gateway = await startGateway({ ...PORTS, onError, handshakeTimeoutMs: 60_000 });
    await gather(gateway, MAX_UNPROVED + 100);
    expect(onError.mock.calls.map(([{ code }]) => code)).toEqual(Array(100).fill("overloaded"));
    await echoed(await dial(urlOf(gateway)), "a real one");
  });

  test("must show a cookie only in a crowd, and a ticket keeps its 0-RTT", async () => {
    const gateway = await startGateway({ ...PORTS, puzzles: false, handshakeTimeoutMs: 60_000 });
    const store = await storeWithTicket(urlOf(gateway));
    const hellosSent = async () => {
      const trace = vi.fn();
      await (await dial(urlOf(gateway), { trace })).confirmed;
      return trace.mock.calls.filter(([{ name }]) => name === "ClientHello").length;
    };
    expect(await hellosSent()).toBe(1);
    await gather(gateway, CROWD);
    expect(await hellosSent()).toBe(2);
    expect((await dial(urlOf(gateway), { store, earlyData })).handshake.earlyData).toBe("accepted");
  });

  test("get no more than three times what they sent", async () => {
    const onError = vi.fn();
    const gateway = await startGateway({ ...PORTS, onError, handshakeTimeoutMs: 1500 });
    const [socket, [hello]] = [await udpSocket(), helloDatagrams(1200)];
    let answered = 0;
    socket.on("message", ({ length }) => {
      answered += length;
    });
    socket.send(hello, portOf(gateway), "127.0.0.1");
    await once(socket, "message");
    await expect.poll(() => onError.mock.calls[0]?.[0].code, PATIENT).toBe("timeout");
    expect(answered).toBeLessThanOrEqual(3 * hello.length);
  });
});
