// A gateway's keys as they change: with the epoch, by a reload, and between domains.
import { describe, expect, onTestFinished, test } from "vitest";
import { Authority, createClient, createGateway, ItlsCredential, MemoryStore } from "../../ts/node.js";
import { movableClock } from "../fleet/plant.js";
import {
  authority,
  dial,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
  startManualGateway,
  startProxy,
  storeWithTicket,
} from "../support/fixtures.js";

const EPOCH_ENDED = { code: 1012, reason: "epoch ended" };
const quiet = { onWarning() {} };

describe("at the end of an epoch", () => {
  test("a connection stays for half of the tolerance, and the gateway ends it by the end of that", async () => {
    const now = movableClock();
    const gateway = await startGateway({ now, ...quiet });
    const connection = await dial(gateway.url, { clock: "untrusted" });
    now.enterNextEpoch(100_000);
    await new Promise((resolve) => setTimeout(resolve, 1200));
    expect(connection.canSend).toBe(true);
    now.advance(200_000);
    expect(await connection.closed).toEqual(EPOCH_ENDED);
  });

  test("a client leaves a gateway that would keep it", async () => {
    const now = movableClock();
    const connection = await dial((await startGateway()).url, { now });
    now.enterNextEpoch(150_000);
    expect(await connection.closed).toEqual(EPOCH_ENDED);
  });

  test.each(["queue", "reject"])(
    "a reconnecting client loses no message and never waits, with whileDown %s",
    async (whileDown) => {
      const now = movableClock();
      const gateway = await startGateway({ now, ...quiet });
      const client = createClient(gateway.url, {
        credential: sensorKey,
        peer: "gateway",
        now,
        whileDown,
        store: new MemoryStore(),
      });
      onTestFinished(() => client.close());
      const states = [];
      client.on("state", ({ state }) => states.push(state));
      await expect.poll(() => client.state).toBe("connected");
      now.enterNextEpoch(149_000);
      for (let count = 0, after = 0; after < 5; count++) {
        await Promise.all([client.send(`${count}a`), client.send(`${count}b`)]);
        expect([(await client.receive()).data, (await client.receive()).data]).toEqual([
          `${count}a`,
          `${count}b`,
        ]);
        after += Number(states.length === 4);
      }
      expect(states).toEqual(["connecting", "connected", "connecting", "connected"]);
    },
  );
});

describe("when it is the gateway that ends the epoch", () => {
  test("a client with no clock loses none of the messages in flight, nor their replies", async () => {
    const now = movableClock();
    const gateway = await startGateway({ now, ...quiet });
    const slow = await startProxy(gateway.url, (chunk, _, forward) => setTimeout(forward, 20, chunk));
    const client = createClient(slow.url, {
      credential: sensorKey,
      peer: "gateway",
      clock: "untrusted",
      store: new MemoryStore(),
    });
    onTestFinished(() => client.close());
    await expect.poll(() => gateway.connections.size).toBe(1);
    now.enterNextEpoch(300_000);
    const sent = [];
    while (slow.sessions.length < 2) {
      sent.push(`${sent.length}`);
      client.send(sent.at(-1));
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    for (const data of sent) {
      expect((await client.receive()).data).toBe(data);
    }
  });

  test("a stream that is still being written ends with an error on both sides", async () => {
    const now = movableClock();
    const gateway = await startManualGateway({ now, ...quiet });
    const connection = await dial(gateway.url, { clock: "untrusted" });
    await connection.writable.getWriter().write("the first half");
    const served = await gateway.next();
    now.enterNextEpoch(300_000);
    expect((await connection.closed).error.message).toContain("The epoch ended before the stream did");
    expect((await served.closed).error).toBeDefined();
  });

  test("a byte stream is closed without asking", async () => {
    const now = movableClock();
    const gateway = await startGateway({ now, alpn: "x", ...quiet });
    const connection = await dial(gateway.url, { alpn: "x", clock: "untrusted" });
    await connection.confirmed;
    now.enterNextEpoch(300_000);
    expect((await connection.closed).error).toBeUndefined();
  });
});

describe("reload", () => {
  test("fails no connection, and keeps tickets good", async () => {
    const errors = [];
    const gateway = await startGateway({ onError: (error) => errors.push(error) });
    const [store, live] = [await storeWithTicket(gateway.url), await dial(gateway.url)];
    const arriving = Array.from({ length: 5 }, () => dial(gateway.url).then(({ confirmed }) => confirmed));
    gateway.reload({ credential: await authority.issue("gateway", { role: "server", validFor: "90d" }) });
    await Promise.all(arriving);
    await live.send("x");
    expect((await live.receive()).data).toBe("x");
    expect((await dial(gateway.url, { store, earlyData: { data: "x" } })).handshake.mode).toBe("ticket");
    expect(errors).toEqual([]);
  });

  test("changes nothing if the new keys cannot be used", async () => {
    const gateway = await startGateway();
    const expired = await authority.issue("gateway", { role: "server", now: () => 0 });
    const rival = await Authority.create({ domain: "plant.example" });
    expect(() => gateway.reload({ credential: sensorKey })).toThrow("no server key");
    expect(() => gateway.reload({ credential: expired })).toThrow("ended");
    expect(() => gateway.reload({ trust: [rival.params] })).toThrow("claim one domain");
    await (await dial(gateway.url)).confirmed;
  });

  test("closes the connections of an authority that is no longer trusted", async () => {
    const office = await Authority.create({ domain: "office.example" });
    const gateway = await startGateway({ trust: [office.params] });
    const visitor = {
      credential: await office.issue("ann", { validFor: "90d" }),
      peer: { name: "gateway", authority: authority.params },
    };
    const [guest, own] = [await dial(gateway.url, visitor), await dial(gateway.url)];
    await Promise.all([guest.confirmed, own.confirmed]);
    gateway.reload({ trust: [] });
    expect(await guest.closed).toEqual(EPOCH_ENDED);
    expect((await failure(dial(gateway.url, visitor))).code).toBe("unknown-authority");
    expect(own.canSend).toBe(true);
  });
});

describe("an authority is pinned to its domain", () => {
  test("its names are never another's", async () => {
    const office = await Authority.create({ domain: "office.example" });
    const peers = [];
    const gateway = await startGateway(
      { trust: [{ authority: office.params, domain: "office.example" }] },
      ({ peer }) => peers.push(peer),
    );
    const credential = await office.issue("sensor-17", { validFor: "90d" });
    await (await dial(gateway.url, { credential, peer: { name: "gateway", authority: authority.params } }))
      .confirmed;
    expect(peers).toEqual([{ kind: "identity", name: "sensor-17", generation: 0, domain: "office.example" }]);
  });

  test("parameters that claim another are refused", async () => {
    const { params } = await Authority.create({ domain: "bank.example" });
    const trust = [{ authority: params, domain: "office.example" }];
    expect(() => createGateway({ credential: gatewayKey, trust }, () => {})).toThrow('is of "bank.example"');
  });

  test("a credential cannot name another domain's as its predecessor", async () => {
    const { params } = await Authority.create({ domain: "bank.example" });
    const file = { ...JSON.parse(sensorKey.export()), predecessors: [{ authority: params }] };
    expect((await failure(ItlsCredential.import(file))).message).toContain("another domain");
  });
});

describe("a rotated authority", () => {
  test("opens whole from its file, and its credentials from theirs", async () => {
    const next = await Authority.import(
      (await (await authority.rotate()).rotate({ overlap: "1d" })).export(),
    );
    expect(next.predecessors.map(({ renews }) => renews)).toEqual([true, true]);
    expect(next.predecessors[1].params).toBe(authority.params);
    const credential = await next.issue("sensor-17", { validFor: "90d" });
    const again = await ItlsCredential.import(credential.export());
    expect(again.export()).toBe(credential.export());
    await (await dial((await startGateway()).url, { credential: again })).confirmed;
  });

  test("keeps no secret that was compromised", async () => {
    const file = (await authority.rotate({ compromised: true })).export();
    expect(file).not.toContain(JSON.parse(authority.export()).secret);
    expect((await Authority.import(file)).predecessors).toMatchObject([
      { params: authority.params, renews: false },
    ]);
  });

  test("shows other domains its old key until the overlap ends", async () => {
    const office = await Authority.create({ domain: "office.example" });
    const credential = await (await authority.rotate()).issue("gateway", { role: "server" });
    const gateway = await startGateway({ credential, trust: [office.params] });
    const visitor = await office.issue("ann", { validFor: "90d" });
    await (
      await dial(gateway.url, { credential: visitor, peer: { name: "gateway", authority: authority.params } })
    ).confirmed;
    expect(gateway.connections.size).toBe(1);
  });
});
