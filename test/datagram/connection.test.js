// An open connection: messages, keys, connection IDs and the close.
import { describe, expect, test } from "vitest";
import { loadedEngine } from "../../ts/engine/load.js";
import { Endpoint } from "../../ts/node.js";
import { gatewayKey, sensorKey } from "../support/fixtures.js";
import { applicationKeys, DATA, fragment, HANDSHAKE, join, splitRecords, vector } from "./records.js";
import { BAD_LINK, scene } from "./scene.js";

const key = new Uint8Array(32).fill(7);
const WITH_PSK = { client: { psk: { identity: "meter", key } }, server: { psk: true }, psk: { key } };
const ID = Uint8Array.of(1, 2, 3, 4);
const WITH_IDS = {
  client: { keyLog: true, datagram: { connectionId: new Uint8Array(0) } },
  server: { datagram: { connectionId: ID } },
};

function sealed(endpoint, text) {
  endpoint.send(text);
  return endpoint.takeOutput();
}

describe("messages", () => {
  test("come in any order and once, within 64 records of the newest", () => {
    const link = scene().run();
    const datagrams = Array.from({ length: 70 }, (_, at) => sealed(link.client, `${at}`));
    for (const at of [1, 0, 1, 69, 6, 5, 6, 68, 69]) link.server.receive(datagrams[at]);
    expect(link.run().delivered("server")).toEqual(["1", "0", "69", "6", "68"]);
  });

  test.each([
    ["by name", {}, 99 - 20 - 2],
    ["with a connection ID", WITH_IDS, 99 - 20 - 2 - ID.length],
    ["with a PSK", WITH_PSK, 99 - 20],
  ])("%s fill a datagram, and a larger one is refused with the limit", (_name, options, limit) => {
    const link = scene({ ...options, mtu: 99 }).run();
    expect(link.client.maxMessageSize).toBe(limit);
    expect(() => link.client.send(new Uint8Array(limit + 1))).toThrow(
      expect.objectContaining({
        code: "message-too-large",
        message: expect.stringContaining(`the ${limit} that`),
      }),
    );
    link.client.send(new Uint8Array(limit));
    expect(link.run().delivered("server")).toEqual([new Uint8Array(limit)]);
    expect(link.sentBy("client").at(-1).length).toBe(99);
  });

  test("are refused as early data too, and nothing leaks", () => {
    const blocks = loadedEngine().liveBlocks;
    const earlyData = { data: new Uint8Array(1179) };
    const options = { credential: sensorKey, peer: "gateway", firstContact: true, earlyData, datagram: true };
    expect(() => Endpoint.client(options)).toThrow(/over the 1178 that one datagram holds/);
    expect(loadedEngine().liveBlocks).toBe(blocks);
  });

  test("that wait for the handshake fail it if the peer's connection ID takes their room", () => {
    const link = scene({
      ...WITH_IDS,
      client: { ...WITH_IDS.client, earlyData: { data: new Uint8Array(1178) } },
    });
    expect(link.run().of("client", "error")[0].error.code).toBe("message-too-large");
  });

  test("are read from short headers and padded records, as sequence numbers wrap", () => {
    const link = scene({ ...WITH_PSK, client: { ...WITH_PSK.client, keyLog: true } }).run();
    const keys = applicationKeys(link, "client");
    const form = { width: 1, hasLength: false, padding: 3 };
    for (const sequence of [100, 200, 300, 250]) link.server.receive(keys.seal(DATA, "a", sequence, form));
    for (const sequence of [30_000, 60_000, 90_000]) link.server.receive(keys.seal(DATA, "b", sequence));
    expect(
      link
        .run()
        .delivered("server")
        .map((bytes) => Buffer.from(bytes))
        .join(""),
    ).toBe("aaaabbb");
  });

  test("that overtake the Finished, or wait for authorization, are kept", () => {
    const link = scene({ answer: ({ question }) => question === "authorize" }).run(250);
    link.server.receive(sealed(link.client, "first"));
    link.run(2000).client.send("second");
    link.run(2000);
    expect([link.delivered("server"), link.of("client", "confirmed")]).toEqual([[], []]);
    link.server.proceed();
    expect([link.run().delivered("server"), link.isConfirmed()]).toEqual([["first", "second"], true]);
  });

  test("sent early go again with the hello, and are delivered once", () => {
    const client = { firstContact: true, earlyData: { data: "early" } };
    let count = 0;
    const tamper = (_from, bytes) => (++count === 1 ? [] : [bytes, bytes]);
    const link = scene({ client, server: { firstContact: true }, tamper }).run();
    expect(link.of("server", "message").map(({ message }) => message.early)).toEqual(["first-contact"]);
  });
});

describe("keys", () => {
  const epochsOf = (datagrams) => datagrams.flatMap((bytes) => splitRecords(bytes)).map(({ epoch }) => epoch);

  test("change only once the KeyUpdate is acknowledged, and stragglers are read for a while", () => {
    const link = scene().run();
    const late = [sealed(link.client, "late"), sealed(link.client, "too late")];
    link.client.updateKeys();
    link.tamper = (from, bytes) => (from === "server" ? [] : [bytes]);
    link.run(1000);
    expect(epochsOf([sealed(link.client, "old")])).toEqual([3]);
    link.tamper = undefined;
    link.run(5000);
    expect(epochsOf([sealed(link.client, "new"), sealed(link.server, "new")])).toEqual([0, 0]);
    link.client.send("new");
    link.run(200).server.receive(late[0]);
    link.run(6000).client.send("newer");
    link.run().server.receive(late[1]);
    expect(link.run().delivered("server")).toEqual(["new", "late", "newer"]);
  });

  test("from before a KeyUpdate are erased on a connection that has gone quiet", () => {
    const link = scene().run();
    const late = sealed(link.client, "too late");
    link.client.updateKeys();
    link.run(1000).client.send("new");
    link.run().server.receive(late);
    expect([link.run().delivered("server"), link.server.datagram.timeoutMs]).toEqual([["new"], undefined]);
  });

  test.each([
    [4000, ["open"]],
    [6000, []],
  ])("for early data that is withheld for %i ms on a quiet connection deliver %j", (delayMs, delivered) => {
    const withheld = [];
    const link = scene({
      client: { firstContact: true, earlyData: { data: "open" } },
      server: { firstContact: true },
      tamper(_from, bytes) {
        const records = splitRecords(bytes);
        const those = (isEarly) =>
          records
            .filter(({ epoch }) => (epoch === 1) === isEarly)
            .map(({ header, body }) => join(header, body));
        withheld.push(...those(true));
        return those(false);
      },
    }).run(delayMs);
    link.server.receive(withheld[0]);
    expect([link.isConfirmed(), link.run().delivered("server")]).toEqual([true, delivered]);
  });

  test.each([1, 2, 3])("are replaced again and again on a bad link (seed %i)", (seed) => {
    const often = { keyUpdateAfterRecords: 5, trace: true };
    const link = scene({ ...BAD_LINK, seed, client: often, server: often }).run();
    for (let round = 0; round < 200; round++) {
      link.client.send(`${round}`);
      link.server.send(`${round}`);
      link.run(150);
    }
    const arrived = link.run().delivered("server");
    expect([link.errors(), new Set(arrived).size]).toEqual([[], arrived.length]);
    expect(arrived.length).toBeGreaterThan(110);
    const updates = link.of("server", "trace").filter(({ trace }) => trace.name === "KeyUpdate");
    expect(updates.length).toBeGreaterThan(20);
  });

  test.each([
    ["by name", {}],
    ["with a PSK", WITH_PSK],
  ])("a ping %s is answered", (_name, options) => {
    const link = scene(options).run();
    const before = link.client.datagram.authentic;
    link.client.ping();
    expect(link.run().client.datagram.authentic).toBe(before + 1);
    expect([link.delivered("server"), link.client.datagram.timeoutMs]).toEqual([[], undefined]);
  });
});

describe("connection IDs", () => {
  test("route a datagram, and only a new and authentic one may move the connection", () => {
    const link = scene(WITH_IDS).run();
    const [older, newer] = [sealed(link.client, "a"), sealed(link.client, "b")];
    expect(Endpoint.inspectDatagram(newer, 4)).toEqual({ kind: "connection-id", connectionId: ID });
    const moves = (datagram) => {
      const before = link.server.datagram.newest;
      link.server.receive(datagram);
      return link.server.datagram.newest - before;
    };
    expect([newer.with(9, ~newer[9]), newer.with(1, 9), newer, newer, older].map(moves)).toEqual([
      0, 0, 1, 0, 0,
    ]);
  });

  test("are used only if both sides have one", () => {
    const link = scene({ server: WITH_IDS.server }).run();
    expect(Endpoint.inspectDatagram(sealed(link.client, "a"), 4)).toEqual({ kind: "other" });
  });

  test("a hello is known by its fragments", () => {
    const link = scene({ mtu: 99, client: { random: (bytes) => bytes.fill(5) } }).run();
    expect(
      [...link.sentBy("client").slice(0, 2), link.sentBy("server")[0], new Uint8Array(0)].map((bytes) =>
        Endpoint.inspectDatagram(bytes),
      ),
    ).toEqual([
      { kind: "hello", random: new Uint8Array(32).fill(5) },
      { kind: "hello", random: undefined },
      { kind: "other" },
      { kind: "other" },
    ]);
  });

  test("a peer may change its own, and is told that this side has none to spare", () => {
    const link = scene({ ...WITH_IDS, server: { ...WITH_IDS.server, trace: true } }).run();
    const body = [...vector(2, vector(1, [9, 9])), 0];
    link.client.receive(
      applicationKeys(link, "server").seal(HANDSHAKE, fragment(10, body.length, 4, 0, body), 50),
    );
    expect(Endpoint.inspectDatagram(link.client.takeOutput(), 2).connectionId).toEqual(Uint8Array.of(9, 9));
    link.server.receive(
      applicationKeys(link, "client").seal(HANDSHAKE, fragment(9, 1, 2, 0, [3]), 50, { id: ID }),
    );
    const answer = link.server.takeEvents().find(({ trace }) => trace?.name === "NewConnectionId");
    expect([...answer.trace.bytes]).toEqual([10, 0, 0, 3, 0, 0, 1]);
  });
});

describe("closing", () => {
  test.each([1, 2, 3, 4, 5])("at once on a bad link keeps the code and the ticket (seed %i)", (seed) => {
    const blocks = loadedEngine().liveBlocks;
    const link = scene({ ...BAD_LINK, seed });
    while (!link.client.canSend) link.run(10);
    link.client.close({ code: 7, reason: "é".repeat(100) });
    link.run();
    expect(link.of("server", "close")).toMatchObject([{ code: 7, reason: "é".repeat(20) }]);
    expect([link.errors(), link.of("client", "close").length, link.of("client", "ticket").length]).toEqual([
      [],
      1,
      1,
    ]);
    expect(loadedEngine().liveBlocks).toBe(blocks);
  });

  test("waits for a peer that is still writing", () => {
    const link = scene().run();
    link.answersClose = false;
    link.client.close();
    link.run(60_000).server.send("last words");
    link.server.close({ code: 3 });
    expect(link.run().delivered("client")).toEqual(["last words"]);
    expect(link.of("client", "close")).toMatchObject([{ code: 3 }]);
  });

  test("ends without an answer, and is an error if the handshake never got through", () => {
    const [open, unconfirmed] = [scene().run(), scene().run(250)];
    unconfirmed.server.destroy();
    open.server.destroy();
    for (const link of [open, unconfirmed]) link.client.close();
    expect([open.run(10_000).of("client", "close").length, open.errors()]).toEqual([1, []]);
    expect(unconfirmed.run(10_000).errors()).toMatchObject([{ code: "timeout", retryable: true }]);
    expect([open.client.datagram.timeoutMs, unconfirmed.client.datagram.timeoutMs]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test("a refused client is told so, and is never confirmed", () => {
    const link = scene({
      answer: (pause, server) => pause.question === "authorize" && !server.refuse(),
    }).run();
    expect(link.of("client", "error")).toMatchObject([
      { error: { code: "access-denied", retryable: false } },
    ]);
    expect(link.of("client", "confirmed")).toEqual([]);
  });
});

test.each([
  [{ mtu: 63 }, /mtu/],
  [{ retransmission: "fast" }, /retransmission/],
  [{ connectionId: new Uint8Array(21) }, /at most 20 bytes/],
  [{ address: 7 }, /address/],
  [{ clock: 0 }, /clock/],
  [{ mut: 99 }, /mut/],
])("the option %o is refused", (datagram, message) => {
  expect(() => Endpoint.server({ credential: gatewayKey, datagram })).toThrow(
    expect.objectContaining({ code: "invalid-argument", message: expect.stringMatching(message) }),
  );
});
