import { randomBytes } from "node:crypto";
import { expect, test, vi } from "vitest";
import { Endpoint } from "../../ts/node.js";
import { MAX_UNPROVED } from "../../ts/transports/udp/router.js";
import { echoed } from "../support/datagram-cases.js";
import { dial, sensorKey, startGateway, storeWithTicket } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { startUdpProxy, udpSocket } from "../support/udp-proxy.js";

async function startUdpGateway(options) {
  const gateway = await startGateway({ udp: { port: 0 }, ...options });
  const url = gateway.urls.at(-1);
  return { url, port: Number(new URL(url).port) };
}

function firstDatagram(mtu) {
  const endpoint = Endpoint.client({ credential: sensorKey, peer: "gateway", datagram: { mtu } });
  const datagram = endpoint.takeOutput();
  endpoint.destroy();
  return datagram;
}

test("four handshakes at one address get no more than three times what it sent, together", async () => {
  const onError = vi.fn();
  // The short round trip makes each repeat its flight for as long as it may.
  const { port } = await startUdpGateway({ onError, udp: { port: 0, rttMs: 10 }, handshakeTimeoutMs: 2000 });
  const socket = await udpSocket();
  const sent = [...Array.from({ length: 4 }, () => firstDatagram(1200)), Buffer.alloc(900)];
  const received = [];
  socket.on("message", (datagram) => received.push(datagram));
  for (const datagram of sent) socket.send(datagram, port, "127.0.0.1");
  await expect.poll(() => onError.mock.calls.length, PATIENT).toBe(4);
  expect(received.length).toBeGreaterThan(0);
  expect(Buffer.concat(received).length).toBeLessThanOrEqual(3 * Buffer.concat(sent).length);
});

test("a stray first fragment does not take the rest of another hello", async () => {
  const { url } = await startUdpGateway({ udp: { port: 0, rttMs: 20 } });
  const proxy = await startUdpProxy(url, (datagram, _direction, forward) => {
    forward(datagram);
    if (proxy.seen.up.length === 1) proxy.inject(firstDatagram(99), "up");
  });
  await echoed(await dial(proxy.url, { datagrams: { mtu: 99, rttMs: 20 } }), "whole");
});

test("junk does not push out a resuming client whose state is spent", async () => {
  const onError = vi.fn();
  const { url, port } = await startUdpGateway({ onError, handshakeTimeoutMs: 60_000 });
  const store = await storeWithTicket(url, { resumption: true });
  const witness = await dial(url);
  const proxy = await startUdpProxy(url, (datagram, direction, forward) => {
    if (direction === "down" || proxy.seen.down.length === 0) forward(datagram);
  });
  const connection = await dial(proxy.url, { store, resumption: true, datagrams: { rttMs: 50 } });
  const junk = firstDatagram(127);
  for (let sent = 0; sent <= MAX_UNPROVED; sent += 4) {
    const socket = await udpSocket();
    for (let hello = 0; hello < 4; hello++) {
      // Into the random, which follows the record's header, the fragment's and the version.
      junk.set(randomBytes(8), 13 + 12 + 2);
      socket.send(junk.slice(), port, "127.0.0.1");
    }
    if (sent % 128 === 0) await echoed(witness, `after ${sent}`);
  }
  await echoed(witness, "after all");
  expect(onError.mock.calls.map(([{ code }]) => code)).toEqual(Array(4).fill("overloaded"));
  proxy.relay = (datagram, _direction, forward) => forward(datagram);
  await connection.confirmed;
  expect(connection.handshake.mode).toBe("resumed");
});
