// The handler alone, between raw bytes and a broker that accepts anything and so hides no mistake.
import { connect as connectTcp, createServer } from "node:net";
import { Duplex } from "node:stream";
import { setTimeout } from "node:timers/promises";
import mqttPacket from "mqtt-packet";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { mqttHandler } from "../../ts/mqtt/gateway.js";
import { closedPort, dial, serve, startProxy } from "../support/fixtures.js";
import {
  connectClient,
  connectPacket,
  encode,
  eventually,
  exchange,
  next,
  SENSOR,
  startMqttGateway,
} from "./support.js";

const ACCEPTED = { cmd: "connack", returnCode: 0, reasonCode: 0 };
const PUBLISH = encode({ cmd: "publish", topic: "t", payload: Buffer.from([0x10, 0xf0]) });
const DISCONNECT = encode({ cmd: "disconnect" });

/** `answer(socket, connect)` replies to a CONNECT. */
async function setUp(options = {}, gatewayOptions = {}) {
  const {
    answer = (socket, { protocolVersion }) => socket.write(encode(ACCEPTED, protocolVersion)),
    ...rest
  } = options;
  const [sockets, packets] = [[], []];
  const server = createServer((socket) => {
    const parser = mqttPacket.parser().on("packet", (packet) => {
      packets.push(packet);
      if (packet.cmd === "connect") answer(socket, packet);
      if (packet.cmd === "disconnect") socket.end();
    });
    sockets.push(socket.on("data", (chunk) => parser.parse(chunk)));
  });
  const address = { host: "127.0.0.1", port: await serve(server) };
  const gateway = await startMqttGateway({ address }, rest, gatewayOptions);
  const commands = () => packets.map(({ cmd }) => cmd);
  return { url: gateway.url, errors: gateway.errors, gateway, address, sockets, packets, commands };
}

async function logIn(url) {
  const connection = await dial(url, { alpn: ["mqtt"] });
  connection.send(connectPacket());
  await connection.receive();
  return connection;
}

/** A CONNECT of MQTT 3.1.1 whose will has this topic. */
function withWillTopic(topic) {
  const packet = connectPacket({ will: { topic: "x".repeat(topic.length), payload: "" } });
  topic.copy(packet, packet.length - 2 - topic.length);
  return packet;
}

describe("CONNECT", () => {
  test("keeps all but the username, password and client id", async () => {
    const { url, packets } = await setUp();
    const kept = {
      protocolVersion: 5,
      clean: false,
      keepalive: 17,
      properties: { sessionExpiryInterval: 0, receiveMaximum: 3, userProperties: { a: ["1", "2"] } },
      will: {
        topic: "w/°",
        payload: Buffer.alloc(0xffff, 0xfe),
        qos: 2,
        retain: true,
        properties: { willDelayInterval: 5, correlationData: Buffer.from([0xff]) },
      },
    };
    await exchange(url, [connectPacket({ ...kept, username: "admin", password: "secret" }), DISCONNECT]);
    expect(packets[0]).toMatchObject({ ...kept, username: SENSOR, clientId: `${SENSOR}:a` });
    expect(packets[0].password).toBeUndefined();
  });

  test("keeps user properties as they were written, in the will and in the CONNACK too", async () => {
    const field = (text) => Buffer.concat([Buffer.of(0, text.length), Buffer.from(text)]);
    const sized = (...parts) => Buffer.concat([Buffer.of(Buffer.concat(parts).length), ...parts]);
    // An object would sort the numbers, join the repeats, and lose the empty value.
    const pairs = ["b=", "2=x", "1=y", "b=z"].flatMap((pair) => [
      Buffer.of(0x26),
      ...pair.split("=").map(field),
    ]);
    const will = Buffer.concat([sized(...pairs), field("t"), field("gone")]);
    const start = [field("MQTT"), Buffer.of(5, 0x06, 0, 9), sized(...pairs)];
    let received;
    const port = await serve(
      createServer((socket) =>
        socket.once("data", (bytes) => {
          received = bytes;
          socket.write(Buffer.concat([Buffer.of(0x20), sized(Buffer.of(0, 0), sized(...pairs))]));
        }),
      ),
    );
    const { url } = await startMqttGateway({ address: { host: "127.0.0.1", port } });
    const connection = await dial(url, { alpn: ["mqtt"] });
    connection.send(Buffer.concat([Buffer.of(0x10), sized(...start, field(""), will)]));
    const connack = Buffer.from((await connection.receive()).bytes);
    expect(connack.toString("hex")).toContain(`${Buffer.concat(pairs).toString("hex")}120024`);
    expect(received.toString("hex")).toContain(
      Buffer.concat([Buffer.of(0, 9), sized(...pairs)]).toString("hex"),
    );
    expect(received.subarray(-will.length - field(SENSOR).length)).toEqual(
      Buffer.concat([will, field(SENSOR)]),
    );
  });

  test.for([1, 2, 7, 1000])("and what follows it may come in pieces of %i bytes", async (size) => {
    const { url, commands, errors } = await setUp();
    const long = encode({ cmd: "publish", topic: "t", payload: Buffer.alloc(200, 0x10) });
    const bytes = Buffer.concat([connectPacket(), PUBLISH, encode({ cmd: "pingreq" }), long, DISCONNECT]);
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.subarray(i * size, (i + 1) * size),
    );
    // Without ALPN each piece stays a message of its own.
    expect(await exchange(url, pieces, { alpn: undefined })).toMatchObject({
      packets: [{ returnCode: 0 }],
      isClean: true,
    });
    expect([commands(), errors]).toEqual([["connect", "publish", "pingreq", "publish", "disconnect"], []]);
  });

  const bridge = connectPacket({ bridgeMode: true });
  const keptWithoutId = connectPacket({ clientId: "" });
  keptWithoutId[9] = 0;
  const v5 = (fields) => connectPacket({ protocolVersion: 5, ...fields });
  test.for([
    ["MQTT 3.1", connectPacket({ protocolId: "MQIsdp", protocolVersion: 3 }), { returnCode: 1 }],
    ["a bridge", bridge, { returnCode: 1 }],
    ["a bridge of MQTT 5", v5().fill(0x85, 8, 9), { reasonCode: 0x84 }],
    ["enhanced authentication", v5({ properties: { authenticationMethod: "" } }), { reasonCode: 0x8c }],
    ["a kept session with no id", keptWithoutId, { returnCode: 2 }],
    ["an id that outgrows its field", v5({ clientId: "/".repeat(30_000) }), { reasonCode: 0x85 }],
  ])("is refused for %s", async ([, packet, connack]) => {
    const { url, sockets, errors } = await setUp();
    const protocolVersion = connack.reasonCode ? 5 : 4;
    expect(await exchange(url, [packet, PUBLISH], { protocolVersion })).toMatchObject({
      packets: [connack],
      isClean: true,
    });
    expect([sockets, errors]).toEqual([[], [["client", "unsupported"]]]);
  });

  test.for([
    ["another packet", PUBLISH, "protocol-error"],
    ["another protocol", Buffer.from("GET / HTTP/1.1\r\n"), "protocol-error"],
    ["empty", Buffer.from([0x10, 0]), "protocol-error"],
    ["of an unknown version", connectPacket().fill(6, 8, 9), "protocol-error"],
    ["with reserved flags", connectPacket().fill(0x11, 0, 1), "protocol-error"],
    ["with a length of five bytes", Buffer.from([0x10, 0x80, 0x80, 0x80, 0x80, 0]), "protocol-error"],
    [
      "with a will that has no topic",
      Buffer.from("101100044d5154540406000000016100000000", "hex"),
      "protocol-error",
    ],
    [
      "with a property that runs past its list",
      Buffer.from("101300044d51545405020000021100000000000161", "hex"),
      "protocol-error",
    ],
    ["with a will's topic that is not UTF-8", withWillTopic(Buffer.alloc(30_000, 0xff)), "protocol-error"],
    ["announced as 256 MB", Buffer.from([0x10, 0xff, 0xff, 0xff, 0x7f]), "message-too-large"],
  ])("never reaches the broker when it is %s", async ([, bytes, code]) => {
    const { url, sockets, errors } = await setUp();
    expect(await exchange(url, [bytes])).toEqual({ packets: [], isClean: false });
    expect([sockets, errors]).toEqual([[], [["client", code]]]);
  });

  test("must be whole in time, however steadily it trickles", async () => {
    const { url, sockets, errors } = await setUp({ timeoutMs: 100 });
    const connection = await dial(url, { alpn: ["mqtt"] });
    for (const byte of connectPacket({ clientId: "a".repeat(2000) })) {
      if (!connection.canSend) break;
      connection.send(Uint8Array.of(byte));
      await setTimeout(10);
    }
    expect([sockets, errors]).toEqual([[], [["client", "timeout"]]]);
  });

  test.for([
    ["a second CONNECT", connectPacket({ username: "admin" })],
    ["an AUTH", encode({ cmd: "auth", reasonCode: 0x19, properties: { authenticationMethod: "x" } }, 5)],
  ])("may not be followed by %s, at once or later", async ([, packet]) => {
    const { url, sockets, packets, errors } = await setUp();
    await exchange(url, [Buffer.concat([connectPacket(), PUBLISH, packet])]);
    const connection = await logIn(url);
    connection.send(PUBLISH.subarray(0, 3));
    connection.send(Buffer.concat([PUBLISH.subarray(3), packet]));
    expect((await connection.closed).error).toBeDefined();

    await eventually(() => sockets.map(({ destroyed }) => destroyed)).toEqual([true, true]);
    expect(packets.filter(({ cmd }) => cmd !== "publish").map(({ username }) => username)).toEqual([
      SENSOR,
      SENSOR,
    ]);
    expect(errors).toEqual(Array(2).fill(["client", "protocol-error"]));
  });

  test("that the broker refuses takes nothing with it", async () => {
    const answer = (socket) => socket.write(encode({ cmd: "connack", returnCode: 1 }));
    const { url, sockets, commands } = await setUp({ answer });
    const sent = Buffer.concat([connectPacket({ protocolVersion: 5, clientId: "" }), PUBLISH]);
    expect(await exchange(url, [sent])).toMatchObject({ packets: [{ returnCode: 1 }], isClean: true });
    await eventually(() => sockets[0].destroyed).toBe(true);
    expect(commands()).toEqual(["connect"]);
  });
});

test("both ends refuse datagrams", async () => {
  const { gateway, sockets, errors } = await setUp({}, { udp: { port: 0 } });
  const url = gateway.urls.find((each) => each.startsWith("udp:"));
  await expect(connectClient(url)).rejects.toMatchObject({ code: "unsupported" });
  await dial(url, { alpn: ["mqtt"], earlyData: { data: connectPacket(), idempotent: true } });
  await eventually(() => errors).toContainEqual(["client", "unsupported"]);
  expect(sockets).toEqual([]);
});

describe("a peer with no name", () => {
  const psk = { identity: SENSOR, key: new Uint8Array(32).fill(7) };
  const asPsk = { credential: undefined, peer: undefined, psk };
  async function attempt(identify) {
    const world = await setUp({ identify }, { psk: () => psk });
    return { ...world, replies: (await exchange(world.url, [connectPacket(), DISCONNECT], asPsk)).packets };
  }

  test.for([undefined, () => undefined])("is refused unless identify names it: %#", async (identify) => {
    expect(await attempt(identify)).toMatchObject({
      replies: [{ returnCode: 5 }],
      sockets: [],
      errors: [["client", "access-denied"]],
    });
  });

  test("gets the name that identify gives, escaped", async () => {
    const { packets } = await attempt(async ({ kind, identity }) => ({ name: identity, domain: kind }));
    expect(packets[0].username).toBe("sensor-17%40plant.example@psk");
  });

  test.for([() => "admin", () => Promise.reject(new Error("down"))])(
    "is cut if identify fails: %#",
    async (identify) => {
      expect(await attempt(identify)).toMatchObject({
        replies: [],
        sockets: [],
        errors: [["hook", "internal"]],
      });
    },
  );
});

describe("the broker", () => {
  test.for([
    ["closes at once", (socket) => socket.end(), "connect-failed"],
    ["is not one", (socket) => socket.write("HTTP/1.1 400 Bad Request\r\n"), "protocol-error"],
    ["stays silent", () => {}, "timeout"],
  ])("is named as the cause when it %s", async ([, answer, code]) => {
    const { url, errors } = await setUp({ answer, timeoutMs: code === "timeout" ? 500 : undefined });
    const earlyData = { data: connectPacket(), idempotent: true };
    expect(await exchange(url, [], { earlyData })).toEqual({ packets: [], isClean: false });
    expect(errors).toEqual([["broker", code]]);
  });

  test("is logged once for an outage, and may be reached through any stream", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    let port;
    const { url, address } = await setUp({ broker: () => connectTcp(port, "127.0.0.1"), onError: undefined });
    const down = await closedPort();
    const counts = [];
    for (port of [down, down, address.port, down]) {
      await exchange(url, [connectPacket(), DISCONNECT]);
      counts.push(logged.mock.calls.length);
    }
    expect(counts).toEqual([1, 1, 1, 2]);
    expect(logged.mock.calls[0][0]).toMatch(/broker is down.*ECONNREFUSED/);
  });

  test("gets what came before a cut", async () => {
    let accept;
    const answer = (socket) => {
      accept = () => socket.write(encode(ACCEPTED));
    };
    const { gateway, commands, sockets } = await setUp({ answer });
    const proxy = await startProxy(gateway.urls[1]);
    const connection = await dial(proxy.url, { alpn: ["mqtt"] });
    connection.send(Buffer.concat([connectPacket(), PUBLISH]));
    await eventually(() => accept).toBeDefined();
    proxy.sessions[0].cut();
    await eventually(() => gateway.connections.size).toBe(0);
    accept();
    await eventually(() => sockets[0].destroyed).toBe(true);
    expect(commands()).toEqual(["connect", "publish"]);
  });

  test("is not waited for without end once the client has gone", async () => {
    // It takes the CONNECT and nothing more.
    const stream = new Duplex({ read() {}, write: (chunk, _encoding, done) => chunk[0] === 0x10 && done() });
    const { gateway, errors } = await setUp({ broker: () => stream, timeoutMs: 1000 });
    const data = Buffer.concat([connectPacket(), PUBLISH]);
    const proxy = await startProxy(gateway.urls[1]);
    await dial(proxy.url, { alpn: ["mqtt"], earlyData: { data, idempotent: true } });
    await eventually(() => stream.listenerCount("error")).toBeGreaterThan(0);
    proxy.sessions[0].cut();
    await eventually(() => gateway.connections.size).toBe(0);
    stream.push(encode(ACCEPTED));
    await eventually(() => [stream.destroyed, errors]).toEqual([true, [["broker", "timeout"]]]);
  });

  test("loses its socket when the connection is aborted before the CONNACK, or the gateway closes", async () => {
    const waiting = await setUp({ answer: () => {}, timeoutMs: 600_000 });
    (await dial(waiting.url, { alpn: ["mqtt"] })).send(connectPacket());
    await eventually(waiting.commands).toEqual(["connect"]);
    [...waiting.gateway.connections][0].abort();
    await next(waiting.sockets[0], "close");

    const open = await setUp({ timeoutMs: 600_000 });
    await logIn(open.url);
    await Promise.all([open.gateway.close(), next(open.sockets[0], "close")]);
    expect([waiting.errors, open.errors]).toEqual([[], []]);
  });
});

describe("backpressure", () => {
  const BLOCK = encode({ cmd: "publish", topic: "t", payload: Buffer.alloc(2 ** 18) });
  const LIMIT = 400;

  /** Sends blocks until one is not taken, and resolves to how many were. */
  async function sendUntilStalled(send) {
    let count = 0;
    while (count < LIMIT && (await Promise.race([send(BLOCK).then(() => true), setTimeout(500)]))) count++;
    return count;
  }

  test("a broker that does not read stops the client, and an abort still ends its socket", async () => {
    let stream;
    const { gateway, address, sockets } = await setUp({
      broker: () => {
        stream = connectTcp(address);
        return stream;
      },
    });
    const connection = await logIn(gateway.urls[1]);
    sockets[0].pause();
    expect(await sendUntilStalled((bytes) => connection.send(bytes))).toBeLessThan(LIMIT);
    expect(stream.writableLength).toBeLessThan(BLOCK.length);
    [...gateway.connections][0].abort();
    await next(stream, "close");
  });

  test("a client that does not read stops the broker, and then gets everything", async () => {
    const { gateway, sockets } = await setUp();
    const connection = await logIn(gateway.urls[1]);
    const taken = await sendUntilStalled(
      (bytes) => new Promise((resolve) => sockets[0].write(bytes, resolve)),
    );
    expect(taken).toBeLessThan(LIMIT);
    sockets[0].end();
    let size = 0;
    for await (const { bytes } of connection) size += bytes.length;
    expect(size).toBe((taken + 1) * BLOCK.length);
  });
});

test.for([
  [{}, "broker takes an object"],
  [{ broker: { host: "127.0.0.1" } }, "broker.port must"],
  [{ broker: { port: 1883 } }, "broker.host must"],
  [{ broker: () => {}, pasword: "x" }, 'no option "pasword"'],
  [{ broker: () => {}, password: 1 }, "password must"],
  [{ broker: () => {}, timeoutMs: 0 }, "timeoutMs must"],
])("mqttHandler refuses %j", ([options, advice]) => {
  expect(() => mqttHandler(options)).toThrow(advice);
});
