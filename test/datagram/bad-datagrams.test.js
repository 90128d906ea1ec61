// Whatever is not authentic is dropped. What is authentic and wrong ends the connection.
import { describe, expect, test } from "vitest";
import { loadedEngine } from "../../ts/engine/load.js";
import { seededBytes } from "../../ts/lab/random.js";
import { Authority, Endpoint } from "../../ts/node.js";
import { gatewayKey } from "../support/fixtures.js";
import {
  ACK,
  ALERT,
  ackOf,
  applicationKeys,
  DATA,
  fragment,
  HANDSHAKE,
  join,
  plaintext,
  splitRecords,
} from "./records.js";
import { scene } from "./scene.js";

const key = new Uint8Array(32).fill(7);
const WITH_PSK = { client: { psk: { identity: "meter", key } }, server: { psk: true }, psk: { key } };
const flips = (bytes) => Array.from(bytes, (byte, at) => bytes.with(at, byte ^ (1 << (at % 8))));
const cuts = (bytes) => Array.from(bytes, (_, at) => bytes.subarray(0, at));
const isProtected = (bytes) => splitRecords(bytes)[0].isProtected;

function expectItWorks(link) {
  link.run();
  expect([link.errors(), link.isConfirmed()]).toEqual([[], true]);
  link.client.send("up");
  link.server.send("down");
  expect([link.run().delivered("server").length, link.delivered("client").length]).toEqual([1, 1]);
}

function noise(count) {
  const random = seededBytes(count);
  const firsts = [21, 22, 26, 0x2c, 0x2d, 0x2e, 0x2f, 0x23, 0x3f, 0, 23];
  return Array.from({ length: count }, (_, at) => {
    const bytes = new Uint8Array(1 + (at % 80));
    random(bytes);
    const first = firsts[at % firsts.length];
    return first < 32 && at % 2 === 0 ? plaintext(first, bytes) : bytes.with(0, first);
  });
}

describe("a connection survives", () => {
  test.each([99, 1200])("every flip and cut of each protected datagram, at an MTU of %i", (mtu) => {
    const tamper = (_from, bytes) => [...(isProtected(bytes) ? flips(bytes) : []), ...cuts(bytes), bytes];
    expectItWorks(scene({ mtu, tamper }));
  });

  test("noise before and after each datagram", () => {
    const junk = noise(300);
    expectItWorks(scene({ mtu: 99, tamper: (_from, bytes) => [...junk, bytes, ...junk] }));
  });

  test("all that has passed, sent again to both sides", () => {
    const link = scene({ mtu: 99 });
    link.tamper = (_from, bytes) => [bytes, ...link.sent.slice(0, 12).map((earlier) => earlier.bytes)];
    expectItWorks(link);
  });

  test.each([0, 40, 80])("a forged plaintext alert %i before and after each datagram", (description) => {
    const alert = plaintext(ALERT, [2, description]);
    const link = scene({ mtu: 99, tamper: (_from, bytes) => [alert, bytes, alert] });
    for (let copies = 0; copies < 10; copies++) link.client.receive(alert);
    expect(link.client.datagram.unverifiedError).toMatchObject({ retryable: true });
    expectItWorks(link);
    expect(link.client.datagram.unverifiedError).toBeUndefined();
  });

  test("a forged ACK of a hello that was lost", () => {
    let count = 0;
    const link = scene({ tamper: (_from, bytes) => (++count === 1 ? [] : [bytes]) }).run(1);
    link.client.receive(plaintext(ACK, ackOf([0, 0], [0, 1], [2, 0])));
    expectItWorks(link);
  });

  test.each([
    ["what looks like a reply", Uint8Array.of(0x2a, ...new Uint8Array(30))],
    ["fragments", plaintext(HANDSHAKE, fragment(2, 500, 0, 7, [1]))],
    ["ACKs", plaintext(ACK, ackOf([0, 0], [0, 1], [0, 2], [0, 3]))],
  ])("a steady stream of %s, forged while its hellos are lost", (_name, forged) => {
    let count = 0;
    const link = scene({ tamper: (_from, bytes) => (bytes[0] === HANDSHAKE && ++count <= 2 ? [] : [bytes]) });
    while (link.clock.nowMs < 9000 && !link.isConfirmed()) link.run(50).client.receive(forged);
    expect([link.errors(), link.isConfirmed()]).toEqual([[], true]);
  });

  test("a forged ACK of its Finished", () => {
    const link = scene({ answer: ({ question }) => question === "authorize" }).run(250);
    link.client.receive(plaintext(ACK, ackOf([2, 0])));
    expect([link.run(1000).of("client", "confirmed"), link.client.datagram.settled]).toEqual([[], false]);
  });

  test("fragments that contradict each hello", () => {
    const forged = (type) => [
      plaintext(HANDSHAKE, fragment(type, 500, 0, 7, [1, 2, 3])),
      plaintext(HANDSHAKE, fragment(type, 3, 0, 0, [1, 2, 3])),
      plaintext(HANDSHAKE, fragment(type, 2 ** 24 - 1, 0, 0, [1])),
      plaintext(HANDSHAKE, fragment(type, 3, 0, 2, [1, 2, 3])),
    ];
    const left = { client: 3, server: 3 };
    const tamper = (from, bytes) => [bytes, ...(left[from]-- > 0 ? forged(from === "client" ? 1 : 2) : [])];
    expectItWorks(scene({ mtu: 99, tamper }));
  });

  test.each([
    ["by name", {}],
    [
      "with early data",
      { client: { firstContact: true, earlyData: { data: "" } }, server: { firstContact: true } },
    ],
    ["with a PSK", WITH_PSK],
  ])("each flip of the ServerHello %s, just before the true one", (_name, options) => {
    const blocks = loadedEngine().liveBlocks;
    const link = scene(options);
    link.tamper = (from, bytes) => {
      if (from === "client") return [bytes];
      link.tamper = undefined;
      const [{ header, body }] = splitRecords(bytes);
      return [...flips(join(header, body)), bytes];
    };
    link.run();
    expect([link.errors(), link.isConfirmed(), link.client.datagram.retransmissions]).toEqual([[], true, 0]);
    expect(link.client.handshake).toEqual(link.server.handshake);
    link.client.close();
    expect([link.run().errors(), loadedEngine().liveBlocks]).toEqual([[], blocks]);
  });

  test("a ServerHello that is damaged on its way, and never seen whole", () => {
    let count = 0;
    const tamper = (from, bytes) => [from === "server" && ++count === 1 ? bytes.with(30, ~bytes[30]) : bytes];
    expectItWorks(scene({ mtu: 99, tamper }));
  });

  test("a stranger's hello in place of the second", () => {
    const stranger = scene().run(1).sentBy("client")[0];
    const answer = (pause, server) =>
      pause.question === "admit" && pause.canChallenge && !server.challenge(0);
    const link = scene({ answer }).run(150);
    link.server.receive(stranger.with(18, 1));
    expectItWorks(link);
  });
});

describe("a true refusal is believed at the third time", () => {
  test("from a server that does not trust the client", async () => {
    const other = await Authority.create({ domain: "other.example" });
    const link = scene({ client: { credential: await other.issue("sensor-17"), hideName: false } });
    link.tamper = (from, bytes) => {
      const server = Endpoint.server({ credential: gatewayKey, datagram: true });
      server.receive(bytes);
      link.client.receive(from === "client" ? server.takeOutput() : []);
      return [];
    };
    link.run(700);
    expect([link.errors(), link.client.datagram.unverifiedError.code]).toEqual([[], "unknown-authority"]);
    expect(link.run(1000).errors()).toMatchObject([{ code: "unknown-authority", retryable: true }]);
  });

  test("of a retry for a hidden name, which names an authority that the client does not know", async () => {
    const other = await Authority.create({ domain: "other.example" });
    const link = scene({ client: { credential: await other.issue("sensor-17") } }).run(700);
    expect([link.errors(), link.client.datagram.unverifiedError.code]).toEqual([[], "unknown-authority"]);
    expect(link.run(1000).errors()).toMatchObject([{ code: "unknown-authority", retryable: true }]);
  });

  test("of a server with another name", () => {
    const link = scene({ client: { peer: "elsewhere" } }).run(5000);
    expect(link.errors()).toMatchObject([{ code: "wrong-name" }]);
  });
});

describe("from a peer that holds the keys", () => {
  // The server has sent four messages, so its next is number 4.
  function sendToClient(...contents) {
    const link = scene({ client: { keyLog: true, trace: true } }).run();
    const keys = applicationKeys(link, "server");
    for (const [at, [type, content]] of contents.entries()) {
      link.client.receive(keys.seal(type, content, 50 + at));
    }
    link.server.destroy();
    return link.run();
  }
  const ticket = join([0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 1, 7, 0, 0]);
  const part = (messageSeq, from, to, bytes = ticket) => [
    HANDSHAKE,
    fragment(4, bytes.length, messageSeq, from, bytes.subarray(from, to)),
  ];
  const ticketsRead = (link) =>
    link.of("client", "trace").filter(({ trace }) => trace.name === "NewSessionTicket");

  test("fragments may overlap, be empty and come in any order", () => {
    const link = sendToClient(part(5, 0, 14), part(4, 6, 14), part(4, 3, 3), part(4, 2, 9), part(4, 0, 3));
    expect([link.errors(), ticketsRead(link).length]).toEqual([[], 3]);
  });

  test("messages far ahead are neither kept nor acknowledged", () => {
    const large = Buffer.alloc(40_000);
    const link = sendToClient(part(12, 0, 14), part(5, 0, 1, large), part(6, 0, 1, large));
    const [ack] = splitRecords(link.sentBy("client").at(-1));
    expect(applicationKeys(link, "client").open(ack).content).toEqual(ackOf([3, 51]));
  });

  test.each([
    [
      "fragments with different bytes",
      [part(4, 0, 5), part(4, 3, 6, ticket.with(3, 8))],
      "illegal_parameter",
    ],
    [
      "fragments with different lengths",
      [part(4, 0, 5), part(4, 5, 6, join(ticket, [0]))],
      "illegal_parameter",
    ],
    ["a fragment past its message's end", [[HANDSHAKE, fragment(4, 3, 4, 2, [1, 2])]], "decode_error"],
    ["a message over 64 KiB", [[HANDSHAKE, fragment(4, 65_537, 4, 0, [1])]], "illegal_parameter"],
    ["an ACK of half a record", [[ACK, [0, 8, 0, 0, 0, 0, 0, 0, 0, 3]]], "decode_error"],
    ["a message that its record cuts short", [[DATA, [4 * 5, 1, 2]]], "decode_error"],
    ["a record of no known type", [[24, [1]]], "unexpected_message"],
    [
      "a connection ID that was not negotiated",
      [[HANDSHAKE, fragment(10, 3, 4, 0, [0, 0, 1])]],
      "unexpected_message",
    ],
  ])("%s end the connection", (_name, contents, alert) => {
    expect(sendToClient(...contents).errors()).toMatchObject([{ code: "protocol-error", alert }]);
  });
});

test("a stranger can make a server hold little, however much is sent", () => {
  const engine = loadedEngine();
  const server = Endpoint.server({ credential: gatewayKey, datagram: { address: "stranger" } });
  const [blocks, memory] = [engine.liveBlocks, engine.view(0, 2 ** 31).length];
  for (let round = 0; round < 3000; round++) {
    server.receive(plaintext(HANDSHAKE, fragment(1, 8000 + (round % 400), round % 3, round, [1]), round));
    server.receive(new Uint8Array(8000).fill(0x29));
  }
  expect(engine.liveBlocks - blocks).toBeLessThanOrEqual(3);
  expect(engine.view(0, 2 ** 31).length - memory).toBeLessThanOrEqual(2 ** 20);
  expect(server.takeEvents()).toEqual([]);
  server.destroy();
});
