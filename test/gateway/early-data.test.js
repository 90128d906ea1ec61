import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { MemoryStore } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";
import { authority, dial, echo, startGateway, startProxy, storeWithTicket } from "../support/fixtures.js";

/** An echo gateway that notes each message it gets, as "early mode: text". */
async function recordingGateway(options) {
  const got = [];
  const handshakes = [];
  const gateway = await startGateway(options, async (connection) => {
    handshakes.push(connection.handshake);
    for await (const message of connection) {
      got.push(`${message.early}: ${message.text()}`);
      await connection.send(message.data);
    }
  });
  return Object.assign(gateway, { got, handshakes });
}

/** Sends recorded bytes, and waits until the gateway has answered them and hung up. */
async function replay(url, chunks) {
  const socket = connectTcp(Number(new URL(url).port), "127.0.0.1");
  socket.write(Buffer.concat(chunks));
  await once(socket, "data");
  await once(socket.end().resume(), "close");
}

/** Clocks that can be moved, for both sides or for the gateway alone. */
function clocks() {
  const ahead = { both: 0, gateway: 0 };
  return {
    ahead,
    client: () => Date.now() + ahead.both,
    gateway: () => Date.now() + ahead.both + ahead.gateway,
  };
}

describe.each([
  ["WebSocket", 0, 1],
  ["TCP", 1, 0],
])("through a delaying proxy on %s", (_name, which, carrierTrips) => {
  // Each crossing is delayed, and its bytes carry a count of the crossings that led to them.
  async function roundTripsToReply(url, options) {
    const arrived = { up: 0, down: 0 };
    const proxy = await startProxy(url, (chunk, direction, forward) => {
      const crossings = arrived[direction === "up" ? "down" : "up"] + 1;
      sleep(400).then(() => {
        arrived[direction] = Math.max(arrived[direction], crossings);
        forward(chunk);
      });
    });
    const connection = await dial(proxy.url, { ...options, earlyData: { data: "request" } });
    expect((await connection.receive()).data).toBe("request");
    return arrived.down / 2 - carrierTrips;
  }

  test("an early request is answered in one round trip after the carrier opens, and any other in two", async () => {
    const url = (await startGateway()).urls[which];
    expect(await roundTripsToReply(url, {})).toBe(2);
    expect(await roundTripsToReply(url, { store: await storeWithTicket(url) })).toBe(1);
  });
});

describe.each(["sck", "yuan-li"])("a replayed first flight under %s delivers nothing", (scheme) => {
  test("with a ticket", async () => {
    const gateway = await recordingGateway();
    const proxy = await startProxy(gateway.urls[1]);
    const store = await storeWithTicket(gateway.url, { scheme });
    await (await dial(proxy.url, { scheme, store, earlyData: { data: "open valve" } })).close();
    await replay(gateway.urls[1], proxy.sessions[0].up.slice(0, 1));
    await replay(gateway.urls[1], proxy.sessions[0].up);
    expect(gateway.got).toEqual(["ticket: open valve"]);
    expect(gateway.handshakes).toHaveLength(2);
  });

  test("with a stateless ticket, of which the gateway stores nothing", async () => {
    const tickets = new MemoryStore();
    const gateway = await recordingGateway({ tickets: { stateless: true }, store: tickets });
    const proxy = await startProxy(gateway.urls[1]);
    const store = await storeWithTicket(gateway.url, { scheme });
    await (await dial(proxy.url, { scheme, store, earlyData: { data: "open valve" } })).close();
    await replay(gateway.urls[1], proxy.sessions[0].up);
    const restarted = await recordingGateway({ tickets: { stateless: true } });
    await replay(restarted.urls[1], proxy.sessions[0].up);
    expect([gateway.got, restarted.got, tickets.size]).toEqual([["ticket: open valve"], [], 0]);
  });

  test("on first contact, even many times at once", async () => {
    const time = clocks();
    const gateway = await recordingGateway({ firstContact: true, now: time.gateway });
    time.ahead.both = 32_000;
    const flight = pair({
      scheme,
      now: time.client,
      firstContact: true,
      earlyData: { data: "open valve" },
    }).client.takeOutput();
    await Promise.all(Array.from({ length: 6 }, () => replay(gateway.urls[1], [flight])));
    expect(gateway.got).toEqual(["first-contact: open valve"]);
  });
});

describe("tickets", () => {
  test("declined data is sent again, unless it is marked as not idempotent, and then close says so", async () => {
    const [other, gateway] = [await startGateway(), await recordingGateway()];
    const outcomes = [];
    for (const idempotent of [undefined, true, false]) {
      const earlyData = { data: `${idempotent}`, idempotent };
      const connection = await dial(gateway.url, { store: await storeWithTicket(other.url), earlyData });
      expect(connection.handshake).toMatchObject({ mode: "full", earlyDataReason: "peer-declined" });
      const error = await connection.close().catch((error) => error);
      outcomes.push([connection.handshake.earlyData, error?.undelivered[0].data]);
    }
    expect(outcomes).toEqual([
      ["resent", undefined],
      ["declined", undefined],
      ["declined", "false"],
    ]);
    expect(gateway.got).toEqual(["false: undefined", "false: true"]);
    expect(gateway.handshakes[0].earlyDataReason).toBe("unknown-ticket");
  });

  test("data over the limit, prefix included, goes as the first ordinary message", async () => {
    const gateway = await recordingGateway({ tickets: { maxEarlyData: 10 } });
    const store = await storeWithTicket(gateway.url);
    await (await dial(gateway.url, { store, earlyData: { data: "123456789" } })).close();
    const connection = await dial(gateway.url, { store, earlyData: { data: "1234567890" } });
    await connection.close();
    expect(connection.handshake).toMatchObject({ earlyData: "none", earlyDataReason: "too-large" });
    expect(gateway.got).toEqual(["ticket: 123456789", "false: 1234567890"]);
  });

  test("a withheld flight goes stale, and its ticket is gone", async () => {
    const time = clocks();
    const tickets = new MemoryStore();
    const gateway = await recordingGateway({ now: time.gateway, store: tickets });
    const store = await storeWithTicket(gateway.url);
    time.ahead.gateway = 40_000;
    await (await dial(gateway.url, { store, earlyData: { data: "old" } })).close();
    expect(gateway.handshakes[1].earlyDataReason).toBe("stale");
    expect([gateway.got, tickets.size]).toEqual([["false: old"], 1]);
  });

  test("one is good for hours, and not past its lifetime", async () => {
    const time = clocks();
    const gateway = await recordingGateway({ now: time.gateway });
    const options = { store: await storeWithTicket(gateway.url), now: time.client, earlyData: { data: "x" } };
    time.ahead.both = 23 * 3_600_000;
    await (await dial(gateway.url, options)).close();
    time.ahead.both += 25 * 3_600_000;
    await (await dial(gateway.url, options)).close();
    expect(gateway.got).toEqual(["ticket: x", "false: x"]);
  });

  test("another identity, or a damaged ticket, means no ticket", async () => {
    const first = pair().run();
    const ticket = first.of("client", "ticket")[0].state;
    const reason = (options) =>
      pair({ earlyData: { data: "x" }, ...options }, {}, first.tickets).run().client.handshake
        .earlyDataReason;
    expect(reason({ ticket, credential: await authority.issue("sensor-18", { validFor: 1 }) })).toBe(
      "no-ticket",
    );
    expect(reason({ ticket: ticket.subarray(0, -1) })).toBe("no-ticket");
    expect(reason({ ticket: ticket.map((byte, i) => (i === ticket.length - 1 ? byte ^ 1 : byte)) })).toBe(
      "no-ticket",
    );
    expect(reason({ ticket })).toBeUndefined();
  });

  test("a ticket's suite moves to the front of the offer", async () => {
    const gateway = await startGateway({ suites: ["TLS_AES_128_CCM_SHA256"] });
    const { handshake } = await dial(gateway.url, {
      store: await storeWithTicket(gateway.url),
      earlyData: { data: "x" },
    });
    expect(handshake).toMatchObject({ mode: "ticket", suite: "TLS_AES_128_CCM_SHA256" });
  });

  test("a handler that replies and closes at once still leaves the client a ticket", async () => {
    const gateway = await startGateway({}, async (connection) => {
      await connection.send((await connection.receive()).data);
      await connection.close();
    });
    const store = new MemoryStore();
    const modes = [];
    for (let i = 0; i < 3; i++) {
      const connection = await dial(gateway.url, { store, earlyData: { data: "x" } });
      await connection.closed;
      modes.push(connection.handshake.mode);
    }
    expect(modes).toEqual(["full", "ticket", "ticket"]);
  });

  test("with tickets off, a client is still confirmed", async () => {
    const store = new MemoryStore();
    await (await dial((await startGateway({ tickets: false })).url, { store })).confirmed;
    expect(store.size).toBe(0);
  });

  test.each([
    ["fails", () => Promise.reject(new Error("disk on fire"))],
    ["hangs", () => new Promise(() => {})],
  ])("a store that %s costs a round trip and a warning", async (_how, take) => {
    const onWarning = vi.fn();
    const gateway = await startGateway(
      { store: Object.assign(new MemoryStore(), { take }), onWarning },
      echo,
    );
    const store = await storeWithTicket(gateway.url);
    const connection = await dial(gateway.url, { store, earlyData: { data: "x", idempotent: true } });
    expect([(await connection.receive()).data, connection.handshake.earlyData]).toEqual(["x", "declined"]);
    expect(onWarning.mock.calls).toEqual([[expect.objectContaining({ code: "store-failed" })]]);
  });
});

describe("first contact", () => {
  async function setUp(gatewayOptions) {
    const time = clocks();
    const gateway = await recordingGateway({ firstContact: true, now: time.gateway, ...gatewayOptions });
    async function attempt(options) {
      const client = { firstContact: true, now: time.client, earlyData: { data: "x" }, ...options };
      await (await dial(gateway.url, client)).close();
      return gateway.handshakes.at(-1).earlyDataReason ?? gateway.handshakes.at(-1).mode;
    }
    return { ahead: time.ahead, attempt };
  }

  test("needs both sides to turn it on", async () => {
    const [on, off] = [await setUp(), await setUp({ firstContact: false })];
    on.ahead.both = 32_000;
    expect(await on.attempt({ firstContact: false })).toBe("full");
    expect(await off.attempt()).toBe("disabled");
  });

  test("is declined for one window after a start, or after the store has lost its entries", async () => {
    const store = new MemoryStore();
    const { ahead, attempt } = await setUp({ store, firstContact: { windowSeconds: 100 } });
    ahead.both = 80_000;
    expect(await attempt()).toBe("replay");
    ahead.both = 102_000;
    expect(await attempt()).toBe("first-contact");
    store.clear();
    expect(await attempt()).toBe("replay");
  });

  test("is declined outside the window, either way", async () => {
    const { ahead, attempt } = await setUp();
    ahead.both = 100_000;
    for (ahead.gateway of [-40_000, 40_000]) {
      expect(await attempt()).toBe("stale");
    }
  });

  test("is declined when the record is full", async () => {
    const { ahead, attempt } = await setUp({ store: new MemoryStore({ maxEntries: 2 }), onWarning() {} });
    ahead.both = 32_000;
    expect([await attempt(), await attempt()]).toEqual(["first-contact", "replay"]);
  });
});
