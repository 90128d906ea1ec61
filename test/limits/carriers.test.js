import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { echoed } from "../support/datagram-cases.js";
import { dial, serve, startGateway, startManualGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { MIB, rawSocket, testStreamLimits } from "./support.js";

const closing = (socket) => new Promise((resolve) => socket.on("close", resolve));
/** A handshake record that begins a hello of `size` bytes. */
const helloStart = (size) => Buffer.of(22, 3, 3, 0, 4, 1, size >> 16, (size >> 8) & 255, size & 255);

async function rawWebSocket(url) {
  const socket = new WebSocket(url, "itls.v1").on("error", () => {});
  onTestFinished(() => socket.terminate());
  const [[response]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  return Object.assign(socket, { tcp: response.socket, write: (bytes) => socket.send(bytes) });
}

testStreamLimits("ws:");
testStreamLimits("tcp:");

test("udp: what a handler never reads is dropped past 1 MiB", async () => {
  const gateway = await startManualGateway({ udp: { port: 0 } });
  const client = await dial(gateway.urls.at(-1));
  const server = await gateway.next();
  for (let sent = 0; sent < 3000; sent++) {
    await client.send(new Uint8Array(1000));
    // A round of the event loop, so that the socket's own buffer loses none.
    await new Promise(setImmediate);
  }
  await client.close();
  let kept = 0;
  for await (const { data } of server) kept += data.length;
  expect(kept).toBeGreaterThan(MIB / 2);
  expect(kept).toBeLessThanOrEqual(MIB);
});

describe.each([
  ["WebSocket", (gateway) => rawWebSocket(gateway.urls[0])],
  ["TCP", (gateway) => rawSocket(gateway.urls[1])],
])("on %s", (_carrier, open) => {
  test("a hello over 64 KiB is refused at its header", async () => {
    const onError = vi.fn();
    const socket = await open(await startGateway({ onError }));
    socket.write(helloStart(65_537));
    await closing(socket);
    expect(onError.mock.calls[0][0].code).toBe("protocol-error");
  });

  test("a hello that trickles does not put off the deadline", async () => {
    const onError = vi.fn();
    const socket = await open(await startGateway({ onError, handshakeTimeoutMs: 300 }));
    socket.write(helloStart(60_000));
    const trickle = setInterval(() => socket.write(Buffer.of(22, 3, 3, 0, 1, 0)), 10);
    await closing(socket).finally(() => clearInterval(trickle));
    expect(onError.mock.calls[0][0].code).toBe("timeout");
  });
});

describe("before a WebSocket opens", () => {
  test("a request that trickles does not put off the deadline", async () => {
    const socket = await rawSocket((await startGateway({ handshakeTimeoutMs: 300 })).url);
    socket.write("GET / HTTP/1.1\r\nX-Slow: ");
    const trickle = setInterval(() => socket.write("x"), 10);
    await closing(socket).finally(() => clearInterval(trickle));
    expect(socket.bytesRead).toBe(0);
  });

  test("silent sockets are bounded in number, and the oldest gives way", async () => {
    const gateway = await startGateway({ maxPendingHandshakes: 3, handshakeTimeoutMs: 60_000 });
    const established = await dial(gateway.url);
    await established.confirmed;
    const sockets = [];
    while (sockets.length < 5) sockets.push(await rawSocket(gateway.url));
    await echoed(await dial(gateway.url), "a new one");
    await expect
      .poll(() => sockets.map(({ destroyed }) => destroyed), PATIENT)
      .toEqual([true, true, true, false, false]);
    await echoed(established, "an old one");
  });
});

describe("WebSocket pings", () => {
  const PINGS = 150_000;

  /** Pings with no reading. Resolves, once the peer has read them all, to how many it then answers. */
  async function pingDeafly(socket, tcp, hasRead) {
    const filler = Buffer.alloc(125);
    const frame = Buffer.concat([
      socket.url ? Buffer.of(0x89, 0xfd, 0, 0, 0, 0) : Buffer.of(0x89, 0x7d),
      filler,
    ]);
    socket.pause();
    tcp.write(Buffer.alloc(PINGS * frame.length, frame));
    socket.ping("last");
    await hasRead();
    let pongs = 0;
    await new Promise((resolve) => {
      socket.on("pong", (data) => ++pongs && `${data}` === "last" && resolve()).resume();
    });
    return pongs;
  }

  test("from a client that does not read are not all kept, and the last is answered", async () => {
    const gateway = await startManualGateway();
    const socket = await rawWebSocket(gateway.url);
    const [client, server] = [await dial(socket), await gateway.next()];
    await client.confirmed;
    const hasRead = () => client.send("behind the pings").then(() => server.receive());
    expect(await pingDeafly(socket, socket.tcp, hasRead)).toBeLessThan(PINGS / 2);
  });

  test("nor are those from a gateway", async () => {
    const [gateway, http] = [await startManualGateway(), createServer()];
    const accepted = once(new WebSocketServer({ server: http }), "connection");
    const dialled = dial(`ws://127.0.0.1:${await serve(http)}`);
    const [socket, request] = await accepted;
    const [server, client] = await Promise.all([gateway.accept(socket), dialled]);
    const hasRead = () => server.send("behind the pings").then(() => client.receive());
    expect(await pingDeafly(socket, request.socket, hasRead)).toBeLessThan(PINGS / 2);
  });
});

test("strangers' unfinished WebSocket messages are bounded together, and shut no client out", async () => {
  const onError = vi.fn();
  const gateway = await startGateway({ onError, handshakeTimeoutMs: 60_000 });
  // A masked binary frame that claims a megabyte, and lacks its last bytes.
  const unfinished = Buffer.alloc(1_000_000);
  unfinished.set([0x82, 0xff, 0, 0, 0, 0, 0, 0x10]);
  const [count, room] = [275, Math.floor((256 * MIB) / unfinished.length)];
  for (let index = 0; index < count; index++) {
    const { tcp } = await rawWebSocket(gateway.url);
    await new Promise((resolve) => tcp.write(unfinished, resolve));
  }
  await expect.poll(() => onError.mock.calls.length, PATIENT).toBeGreaterThanOrEqual(count - room);
  await echoed(await dial(gateway.url), "a real one");
});
