import { describe, expect, test } from "vitest";
import { Endpoint } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";
import { gatewayKey, sensorKey } from "../support/fixtures.js";

const thrownBy = (action) => {
  try {
    action();
  } catch (error) {
    return error;
  }
};

test.each([
  [{}, 445, 455],
  [{ scheme: "yuan-li" }, 541, 550],
  [{ hideName: false }, 395, 400],
  [{ hideName: false, scheme: "yuan-li" }, 491, 500],
])("with the options %j, a handshake is %i bytes of records, ticket aside", (options, size, limit) => {
  const { flights } = pair(options).run();
  const total = flights.slice(0, 3).reduce((sum, { bytes }) => sum + bytes.length, 0);
  expect(flights.map(({ from }) => from)).toEqual(["client", "server", "client", "server"]);
  expect(total).toBe(size);
  expect(total).toBeLessThanOrEqual(limit);
});

test("the same clock and randomness give the same bytes", () => {
  const time = Date.now();
  const seeded = (seed) => ({ now: () => time, random: (bytes) => bytes.fill(seed++) });
  const run = (seed) => pair(seeded(seed), seeded(100)).run().flights;
  expect(run(1)).toEqual(run(1));
  expect(run(1)).not.toEqual(run(2));
});

test("a random function that throws ends that connection only", () => {
  const random = () => {
    throw new Error("no entropy");
  };
  expect(thrownBy(() => pair({ random }))).toMatchObject({
    code: "internal",
    message: expect.stringMatching(/no entropy/),
  });
  const link = pair({}, { random }).run();
  expect([link.error("server").code, link.error("client").code]).toEqual(["internal", "peer-error"]);
  expect(pair().run().of("client", "confirmed")).toHaveLength(1);
});

describe("pauses", () => {
  test("come in order, and the peer is unknown until the last", () => {
    const first = pair().run();
    const ticket = first.of("client", "ticket")[0].state;
    const questions = (link) => link.of("server", "pause").map(({ question }) => question);
    const earlyData = { data: "x" };
    expect(questions(first)).toEqual(["admit", "work", "authorize"]);
    expect(questions(pair({ ticket, earlyData }, {}, first.tickets).run())).toEqual([
      "admit",
      "take-ticket",
      "work",
      "authorize",
    ]);
    const onFirstContact = (hideName) =>
      questions(pair({ firstContact: true, earlyData, hideName }, { firstContact: true }).run());
    expect(onFirstContact(false)).toEqual(["admit", "check-replay", "work", "authorize"]);
    expect(onFirstContact(true)).toEqual(["admit", "work", "check-replay", "authorize"]);

    const { client, server } = pair();
    server.receive(client.takeOutput());
    server.proceed();
    server.proceed();
    expect([server.peer, server.canSend]).toEqual([undefined, false]);
    client.receive(server.takeOutput());
    server.receive(client.takeOutput());
    expect([server.peer.name, server.canSend]).toEqual(["sensor-17", false]);
  });

  test("a ticket is spent even when admission refuses its hello", () => {
    const ticket = pair().run().of("client", "ticket")[0].state;
    const { client, server } = pair({ ticket, earlyData: { data: "x" } });
    server.receive(client.takeOutput());
    server.refuse("overloaded");
    expect(server.takeEvents().map(({ question }) => question)).toEqual(["admit", "take-ticket"]);
    server.proceed();
    expect(server.takeEvents()[0].error.code).toBe("overloaded");
  });

  test("input during one is bounded", () => {
    const { client, server } = pair();
    server.receive(client.takeOutput());
    server.receive(new Uint8Array(2 ** 20));
    expect(server.takeEvents().at(-1).type).toBe("pause");
    server.receive(new Uint8Array(1));
    expect(server.takeEvents().at(-1).error.code).toBe("overloaded");
  });

  test("an answer that comes after the end does nothing", () => {
    const { client, server } = pair();
    server.receive(client.takeOutput());
    server.destroy();
    server.proceed();
    expect(server.takeOutput()).toBeUndefined();
  });
});

test("misuse throws, and changes nothing", () => {
  const link = pair();
  for (const action of [
    () => link.client.send("too soon"),
    () => link.client.proceed(),
    () => link.client.close(),
    () => link.client.exportKeyingMaterial(32, "label"),
  ]) {
    expect(thrownBy(action).code).toBe("invalid-state");
  }
  link.run().client.send("now");
  expect(link.run().delivered("server")).toEqual(["now"]);
});

test.each([
  [{ peer: "" }, /peer/],
  [{ peer: "a\nb" }, /control character/],
  [{ scheme: "rsa" }, /"sck", "yuan-li"/],
  [{ suites: [] }, /at least one/],
  [{ suites: ["RC4"] }, /TLS_AES_128_GCM_SHA256/],
  [{ alpn: [""] }, /1 to 255/],
  [{ maxMessageSize: -1 }, /maxMessageSize/],
  [{ earlyData: "21.5 C" }, /earlyData takes an object/],
  [{ credential: sensorKey.export() }, /ItlsCredential.import/],
  [{ peerName: "gateway" }, /no option "peerName"/],
])("the option %j is refused by name", (options, message) => {
  const error = thrownBy(() => Endpoint.client({ credential: sensorKey, peer: "gateway", ...options }));
  expect(error).toMatchObject({ name: "ItlsError", code: "invalid-argument", retryable: false });
  expect(error.message).toMatch(message);
});

test("a trace accounts for every byte on the wire, and names every byte of each message", () => {
  const link = pair({ trace: true, alpn: "mqtt" }, { alpn: "mqtt", credential: gatewayKey }).run();
  const traces = link.of("client", "trace").map(({ trace }) => trace);
  const messages = traces.filter(({ kind }) => kind === "message");
  expect(messages.map(({ direction, name, level }) => `${direction} ${name} ${level}`)).toEqual([
    "sent ClientHello plaintext",
    "received ServerHello plaintext",
    "received EncryptedExtensions handshake",
    "received Finished handshake",
    "sent Finished handshake",
    "received NewSessionTicket application",
  ]);
  for (const [direction, from] of [
    ["sent", "client"],
    ["received", "server"],
  ]) {
    const wire = Buffer.concat(
      link.flights.filter((flight) => flight.from === from).map(({ bytes }) => bytes),
    );
    const records = traces.filter((trace) => trace.kind === "record" && trace.direction === direction);
    expect(records.map(({ offset }) => wire.readUint16BE(offset + 3) + 5)).toEqual(
      records.map(({ size }) => size),
    );
    expect(records.at(-1).offset + records.at(-1).size).toBe(wire.length);
  }
  for (const { bytes, fields } of messages) {
    const isNamed = (at) => fields.some(({ offset, size }) => at >= offset && at < offset + size);
    expect([...bytes.keys()].filter((at) => !isNamed(at))).toEqual([]);
  }
  const { offset, size } = messages[0].fields.find(({ name }) => name === "sealed");
  expect([size, Buffer.from(messages[0].bytes).readUint16BE(offset)]).toEqual([82, 80]);
});

test.for([undefined, 2])(
  "long messages keep their order in the output, with keyUpdateAfterRecords %s",
  (keyUpdateAfterRecords) => {
    const link = pair({ keyUpdateAfterRecords }).run();
    const sizes = [16_385, 3, 200_000, 16_384, 70_000];
    const messages = sizes.map((size) => Uint8Array.from({ length: size }, (_, i) => (i * size) % 251));
    for (const message of messages) link.client.send(message);
    while (link.client.outputSize > 0) link.server.receive(link.client.takeOutput(50_000));
    expect(Buffer.concat(link.run().delivered("server")).equals(Buffer.concat(messages))).toBe(true);
  },
);
