import { randomBytes } from "node:crypto";
import { WebTransport } from "rwebtransport";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createClient, MemoryStore } from "../../ts/node.js";
import { selfSigned } from "../../ts/transports/webtransport/self-signed.js";
import {
  collect,
  DAY_MS,
  dial,
  failure,
  sensorKey,
  startGateway,
  startManualGateway,
  storeWithTicket,
} from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { startUdpProxy, udpSocket, withPort } from "../support/udp-proxy.js";
import { bare, hashesOf, PORTS, urlOf } from "./support.js";

const certificateFor = (days) =>
  selfSigned(new Date(Date.now() - DAY_MS), new Date(Date.now() + days * DAY_MS));
const EARLY = { earlyData: { data: "early", idempotent: false } };

test("one handler serves WebTransport beside WebSocket, and a reconnect is 0-RTT", async () => {
  const gateway = await startGateway(PORTS, async (connection) => {
    for await (const { data, early } of connection) {
      await connection.send(`${data} ${early} ${connection.carrier} ${connection.remoteAddress}`);
    }
  });
  expect(urlOf(gateway)).toMatch(/^https:\/\/127\.0\.0\.1:\d+#sha256=[\w-]{43},[\w-]{43}$/);
  const store = new MemoryStore();
  const replies = [];
  for (const url of [urlOf(gateway), urlOf(gateway), gateway.url]) {
    const connection = await dial(url, { store, ...EARLY });
    replies.push(`${connection.carrier}: ${(await connection.receive()).data}`);
    await connection.close();
  }
  expect(replies).toEqual([
    "webtransport: early false webtransport 127.0.0.1",
    "webtransport: early ticket webtransport 127.0.0.1",
    "websocket: early ticket websocket 127.0.0.1",
  ]);
});

test.each(["client", "gateway"])("what the %s sends just before its close arrives whole", async (side) => {
  const gateway = await startManualGateway(PORTS);
  const ends = [await dial(urlOf(gateway)), await gateway.next()];
  const [sender, receiver] = side === "client" ? ends : ends.reverse();
  const data = randomBytes(4 * 2 ** 20);
  sender.send(data);
  const [[received]] = await Promise.all([collect(receiver), sender.close({ code: 4001 })]);
  expect(data.equals(received)).toBe(true);
  expect(await receiver.closed).toEqual({ code: 4001, reason: "" });
});

test("a refusal's alert arrives, and a shutdown closes with 1001 and frees the port", async () => {
  const refusing = await startGateway({ ...PORTS, authorize: () => false });
  const refused = dial(urlOf(refusing)).then((connection) => connection.confirmed);
  expect(await failure(refused)).toMatchObject({ code: "access-denied" });

  const gateway = await startGateway(PORTS);
  const connection = await dial(urlOf(gateway));
  const webTransport = { port: Number(new URL(urlOf(gateway)).port) };
  await connection.confirmed;
  expect(await failure(startGateway({ webTransport }))).toMatchObject({ code: "listen-failed" });
  await gateway.close();
  expect(await connection.closed).toMatchObject({ code: 1001 });
  await dial(urlOf(await startGateway({ webTransport })));
});

test("path and origins apply, and keep out no device", async () => {
  const gateway = await startGateway({ ...PORTS, path: "/itls", origins: "https://dashboard.example" });
  const url = urlOf(gateway);
  await dial(url.replace("#", "?site=7#"));
  await dial(url, { webTransport: { origin: "https://dashboard.example" } });
  expect(await failure(dial(url, { webTransport: { origin: "https://other.example" } }))).toMatchObject({
    code: "connect-failed",
    message: expect.stringMatching(/403.*origins/),
  });
  expect(await failure(dial(url.replace("/itls", "/other")))).toMatchObject({
    code: "not-itls",
    message: expect.stringMatching(/404/),
  });
});

test("a session that says nothing is ended, and a second stream is refused", async () => {
  const open = async (options) => {
    const url = urlOf(await startGateway({ ...PORTS, ...options }));
    const session = new WebTransport(bare(url), { serverCertificateHashes: hashesOf(url) });
    await session.ready;
    onTestFinished(() => session.close());
    return session;
  };
  expect(await (await open({ handshakeTimeoutMs: 200 })).closed).toMatchObject({ closeCode: 0 });

  const session = await open();
  await (await dial(await session.createBidirectionalStream())).confirmed;
  const writer = (await session.createBidirectionalStream()).writable.getWriter();
  await expect.poll(() => writer.write(new Uint8Array(1)).catch(String), PATIENT).toMatch(/STOP_SENDING/);
});

describe("a list of URLs", () => {
  test("prefers WebTransport, wherever it stands", async () => {
    const { urls } = await startGateway(PORTS);
    expect((await dial(urls, { headStartMs: 20_000 })).carrier).toBe("webtransport");
  });

  test("falls back when UDP is blocked, with its ticket unspent", async () => {
    const gateway = await startGateway(PORTS);
    const store = await storeWithTicket(gateway.url);
    const blocked = withPort(urlOf(gateway), await udpSocket());
    const connection = await dial([blocked, gateway.url], { store, ...EARLY });
    expect([connection.carrier, connection.handshake.earlyData]).toEqual(["websocket", "accepted"]);
  });

  test("sends one hello when every carrier opens", async () => {
    const trace = vi.fn();
    const gateway = await startGateway({ ...PORTS, trace });
    const store = await storeWithTicket(gateway.url);
    trace.mockClear();
    const connection = await dial(gateway.urls, { store, headStartMs: 1, ...EARLY });
    expect(await connection.receive()).toMatchObject({ data: "early" });
    await gateway.close();
    expect(trace.mock.calls.filter(([{ name }]) => name === "ClientHello")).toHaveLength(1);
  });

  test("alone, a blocked URL is named with the remedy", async () => {
    const blocked = withPort("https://127.0.0.1", await udpSocket());
    expect(await failure(dial(blocked, { handshakeTimeoutMs: 1500 }))).toMatchObject({
      code: "timeout",
      retryable: true,
      message: expect.stringMatching(/UDP blocked.*WebSocket/),
    });
  });
});

describe("the certificate", () => {
  test("is checked by its hash, from the URL or the options", async () => {
    const [url, other] = [urlOf(await startGateway(PORTS)), urlOf(await startGateway(PORTS))];
    await dial(bare(url), { webTransport: { serverCertificateHashes: hashesOf(url) } });
    await dial(bare(url), { webTransport: { insecure: true } });
    for (const wrong of [bare(url), bare(url) + new URL(other).hash]) {
      expect(await failure(dial(wrong))).toMatchObject({
        code: "connect-failed",
        message: expect.stringContaining("#sha256="),
      });
    }
    expect(await failure(dial(url.slice(0, -4)))).toMatchObject({ code: "invalid-argument" });
  });

  test("has its hash in the URL only if a browser would take it by that", async () => {
    const hashesWith = async (certificate) =>
      hashesOf(urlOf(await startGateway({ webTransport: { port: 0, certificate } })));
    expect(await hashesWith(certificateFor(10))).toHaveLength(1);
    expect(await hashesWith(certificateFor(90))).toHaveLength(0);
  });

  test("is replaced while running, and a client comes back with 0-RTT", async () => {
    const gateway = await startGateway(PORTS);
    const [before, overWebSocket] = [urlOf(gateway), await dial(gateway.url)];
    // A dial that reached the old server as it stopped would spend the ticket there.
    let replaced = Promise.resolve();
    const client = createClient(() => replaced.then(() => urlOf(gateway)), {
      credential: sensorKey,
      peer: "gateway",
      store: new MemoryStore(),
      backoff: { minMs: 20 },
      ...EARLY,
    });
    onTestFinished(() => client.close());
    await client.receive();
    const first = client.connection;
    await first.confirmed;

    replaced = gateway.setWebTransportCertificate(certificateFor(10));
    await replaced;
    expect(await first.closed).toMatchObject({ code: 1001 });
    await client.receive();
    expect(client.connection.handshake.earlyData).toBe("accepted");
    expect(bare(urlOf(gateway))).toBe(bare(before));
    expect(await failure(dial(before))).toMatchObject({ code: "connect-failed" });
    expect(overWebSocket.canSend).toBe(true);
  });

  test("is not replaced by one that cannot be used", async () => {
    const gateway = await startGateway(PORTS);
    const connection = await dial(urlOf(gateway));
    for (const [certificate, message] of [
      [{ cert: certificateFor(10).cert, key: certificateFor(10).key }, /not the certificate's/],
      [certificateFor(-0.5), /expired/],
      [{ cert: "cert.pem", key: "key.pem" }, /not as paths/],
    ]) {
      expect(await failure(gateway.setWebTransportCertificate(certificate))).toMatchObject({
        code: "invalid-certificate",
        message: expect.stringMatching(message),
      });
    }
    await connection.send("still here");
    expect((await connection.receive()).data).toBe("still here");
  });

  test("that the gateway made is renewed, and a URL from before stays good", async () => {
    // The library checks dates by the real clock, so the gateway starts in the past.
    vi.useFakeTimers({ now: Date.now() - 12.1 * DAY_MS, toFake: ["Date", "setTimeout", "clearTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    const gateway = await startGateway({ ...PORTS, now: () => vi.getRealSystemTime() });
    const before = urlOf(gateway);
    vi.setSystemTime(vi.getRealSystemTime());
    vi.advanceTimersByTime(60_000);
    vi.useRealTimers();
    await expect.poll(() => urlOf(gateway), PATIENT).not.toBe(before);
    expect(hashesOf(urlOf(gateway))[0]).toEqual(hashesOf(before)[1]);
    await dial(before);
  });
});

test("lost packets cost no message", async () => {
  let count = 0;
  const proxy = await startUdpProxy(
    urlOf(await startGateway(PORTS)),
    (datagram, _direction, forward) => ++count % 11 === 0 || forward(datagram),
  );
  const connection = await dial(proxy.url);
  const data = randomBytes(100_000);
  await connection.send(data);
  expect(data.equals((await connection.receive()).data)).toBe(true);
});
