import { describe, expect, test, vi } from "vitest";
import { offloadKeys } from "../../ts/client/offload-keys.js";
import { loadEngine } from "../../ts/engine/load.js";
import { Authority, MemoryStore } from "../../ts/node.js";
import { authority, DAY_MS, dial, EPOCH_MS, failure, startGateway, startProxy } from "../support/fixtures.js";

const engine = await loadEngine();
const KINDS = ["compact", "gateway-offload", "client-offload"];
const earlyData = { data: "reading", idempotent: true };
// An hour into the epoch, so that only the test moves the clock out of it.
const START_MS = Math.floor(Date.now() / EPOCH_MS) * EPOCH_MS + 3_600_000;

/** A gateway and a client of one kind, on one clock. `visit` connects, echoes and closes. */
async function setUp(kind, gatewayOptions = {}, clientOptions = {}) {
  const clock = { ms: START_MS };
  const common = { now: () => clock.ms, onWarning() {} };
  const [store, gatewayStore] = [new MemoryStore(), new MemoryStore()];
  const got = [];
  const gateway = await startGateway(
    { ...common, store: gatewayStore, ...gatewayOptions },
    async (connection) => {
      for await (const message of connection) {
        got.push({ peer: connection.peer, early: message.early });
        await connection.send(message.data);
      }
    },
  );
  const options = { ...common, store, earlyData, resumption: { kinds: [kind] }, ...clientOptions };
  async function visit(more = {}, url = gateway.url) {
    const names = [];
    const connection = await dial(url, {
      ...options,
      trace: ({ name }) => name && names.push(name),
      ...more,
    });
    expect((await connection.receive()).text()).toBe("reading");
    await connection.close();
    return { ...connection.handshake, retried: names.includes("HelloRetryRequest") };
  }
  return { clock, store, gatewayStore, gateway, got, options, visit };
}

/** A store whose entries can be read again after they were taken, as a thief's copy could. */
function forgetfulOfTakes() {
  const store = new MemoryStore();
  let frozen = false;
  const put = store.put.bind(store);
  return Object.assign(store, {
    take: (key) => store.peek(key),
    put: async (...args) => frozen || put(...args),
    freeze: () => {
      frozen = true;
    },
  });
}

test("resumption: true is compact and 0-RTT against a gateway with default options", async () => {
  const { visit, got } = await setUp("compact", {}, { resumption: true });
  expect((await visit()).mode).toBe("full");
  expect(await visit()).toMatchObject({
    mode: "resumed",
    resumption: "compact",
    earlyData: "accepted",
    retried: false,
  });
  expect(got[1]).toEqual({
    peer: { kind: "identity", name: "sensor-17", generation: 0, domain: "plant.example" },
    early: "resumed",
  });
});

test("the gateway's order picks the kind, and with none in common there are tickets", async () => {
  const offloading = await setUp(
    "compact",
    { resumption: { kinds: ["gateway-offload", "compact"] } },
    { resumption: true },
  );
  await offloading.visit();
  expect([(await offloading.visit()).resumption, offloading.gatewayStore.size]).toEqual([
    "gateway-offload",
    0,
  ]);
  for (const kind of KINDS) {
    const { visit } = await setUp(kind, { resumption: false });
    expect([(await visit()).mode, (await visit()).mode]).toEqual(["full", "ticket"]);
  }
});

describe.each(KINDS)("%s", (kind) => {
  const isOffloaded = kind === "client-offload";

  test.each(["sck", "yuan-li"])("a chain under %s does no BLS12-381 operation", async (scheme) => {
    const { visit, got } = await setUp(kind, {}, { scheme });
    const before = engine.curveOperations;
    await visit();
    const afterFull = engine.curveOperations;
    for (let i = 0; i < 3; i++) {
      expect(await visit()).toMatchObject({
        mode: "resumed",
        resumption: kind,
        scheme,
        earlyData: isOffloaded ? "none" : "accepted",
        retried: isOffloaded,
      });
    }
    expect([afterFull - before > 5, engine.curveOperations - afterFull]).toEqual([true, 0]);
    expect(got.map(({ peer }) => peer.name)).toEqual(Array(4).fill("sensor-17"));
  });

  test("it works between two authorities, and under SHA-384", async () => {
    const vendor = await Authority.create({ domain: "vendor.example", epochSeconds: 0 });
    const client = {
      credential: await vendor.issue("meter"),
      peer: { name: "gateway", authority: authority.params },
      suites: ["TLS_AES_256_GCM_SHA384"],
    };
    const { visit, got } = await setUp(kind, { trust: [vendor.params] }, client);
    await visit();
    expect([(await visit()).mode, got[1].peer.domain]).toEqual(["resumed", "vendor.example"]);
  });

  test("authorize runs every time", async () => {
    const authorize = vi.fn(() => true);
    const { visit } = await setUp(kind, { authorize });
    await visit();
    authorize.mockReturnValue(false);
    expect((await failure(visit())).code).toBe("access-denied");
    expect(authorize.mock.calls[1][1].mode).toBe("resumed");
  });

  test("state is good once", async () => {
    const store = forgetfulOfTakes();
    const { visit, got } = await setUp(kind, {}, { store });
    await visit();
    store.freeze();
    expect((await visit()).mode).toBe("resumed");
    expect(await visit()).toMatchObject({ mode: "full", retried: true });
    expect(got[2].early).toBe(false);
  });

  test("state lost on either side means a full handshake, and then a new chain", async () => {
    const { visit, store } = await setUp(kind);
    const restarted = await setUp(kind);
    await visit();
    expect((await visit({}, restarted.gateway.url)).mode).toBe("full");
    expect((await visit({}, restarted.gateway.url)).mode).toBe("resumed");
    store.clear();
    expect((await visit({}, restarted.gateway.url)).mode).toBe("full");
  });

  test("a chain ends a day after its full handshake, however often it was resumed", async () => {
    const { visit, clock } = await setUp(kind);
    const modes = [];
    for (const hours of [0, 12, 23.9, 24, 25]) {
      clock.ms = START_MS + hours * 3_600_000;
      modes.push((await visit()).mode);
    }
    expect(modes).toEqual(["full", "resumed", "resumed", "full", "resumed"]);
  });

  test("the gateway ends it too, whatever the client's clock says", async () => {
    const { visit, clock } = await setUp(kind, {}, { now: () => START_MS });
    await visit();
    clock.ms += DAY_MS;
    expect((await visit()).mode).toBe("full");
  });

  test.each([{}, { clock: "untrusted", now: () => 0 }])(
    "a chain ends with the epoch (%j)",
    async (client) => {
      const { visit, clock } = await setUp(kind, {}, client);
      clock.ms = START_MS + EPOCH_MS - 2 * 3_600_000;
      await visit();
      expect((await visit()).mode).toBe("resumed");
      clock.ms += 2 * 3_600_000;
      expect((await visit()).mode).toBe("full");
    },
  );
});

describe.each(["compact", "gateway-offload"])("early data under %s", (kind) => {
  test("that was withheld is declined, and the handshake still resumes", async () => {
    const { visit, clock } = await setUp(kind, {}, { now: () => START_MS });
    await visit();
    clock.ms += 40_000;
    expect(await visit()).toMatchObject({ mode: "resumed", earlyData: "declined" });
  });

  test("is off when tickets are", async () => {
    const { visit } = await setUp(kind, { tickets: false });
    await visit();
    expect(await visit()).toMatchObject({ mode: "resumed", earlyData: "none" });
  });
});

describe("a client that offloads", () => {
  test("keeps only its sealing key, even when it closes at once", async () => {
    const { gateway, options, store, gatewayStore, visit } = await setUp("client-offload");
    await (await dial(gateway.url, options)).close();
    expect([store.size, gatewayStore.size]).toEqual([1, 2]);
    expect((await visit()).resumption).toBe("client-offload");
    expect([store.size, gatewayStore.size]).toEqual([1, 2]);
  });

  test.each(["up", "down"])(
    "falls back to compact state when the close is lost on the way %s",
    async (lost) => {
      const { gateway, options, visit } = await setUp("client-offload");
      let loses = false;
      const proxy = await startProxy(
        gateway.url,
        (chunk, direction, forward) => (loses && direction === lost) || forward(chunk),
      );
      const connection = await dial(proxy.url, { ...options, closeTimeoutMs: 200 });
      await connection.receive();
      loses = true;
      expect((await failure(connection.close())).code).toBe("timeout");
      expect(await visit()).toMatchObject({ mode: "resumed", resumption: "compact", earlyData: "accepted" });
      expect((await visit()).resumption).toBe("client-offload");
    },
  );

  test("can close when its chain ends between the reply to its early data and its Finished", async () => {
    const { gateway, options, clock } = await setUp("client-offload", {
      resumption: { lifetimeSeconds: 20 },
    });
    const first = await dial(gateway.url, options);
    await first.receive();
    first.abort();
    const trace = ({ name, direction }) => {
      clock.ms += name === "Finished" && direction === "sent" ? 25_000 : 0;
    };
    const connection = await dial(gateway.url, { ...options, trace });
    await connection.close();
    expect(connection.handshake).toMatchObject({ mode: "resumed", earlyData: "accepted" });
  });

  test("has a key for today and one for yesterday, with the day as its id", async () => {
    const store = new MemoryStore();
    const on = async (day) => Buffer.from(await offloadKeys(store, "k", day * DAY_MS));
    const first = await on(100);
    expect([first.length, first.readUint32BE(), await on(100.9)]).toEqual([36, 100, first]);
    const second = await on(101);
    expect([second.readUint32BE(), second.subarray(36)]).toEqual([101, first]);
    expect((await on(102)).includes(first.subarray(4))).toBe(false);
  });
});
