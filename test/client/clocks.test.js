// A clock that is wrong for a while, on either side, and is then put right.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createClient, createOpener, createSealer, FileStore, MemoryStore } from "../../ts/node.js";
import { startMosquitto } from "../mqtt/mosquitto.js";
import { next, startClient as startMqttClient, startMqttGateway } from "../mqtt/support.js";
import { scratchFolder } from "../scripts/scratch.js";
import {
  authority,
  closedPort,
  DAY_MS,
  dial,
  EPOCH_MS,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
} from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";

const JUMPS = [1, 30, 450, -45, -Math.floor(Date.now() / DAY_MS)];
const expiredKey = await authority.issue("old", { validFor: 1, now: () => Date.now() - 2 * EPOCH_MS });
const quiet = { onError() {}, onWarning() {} };

/** `days` is how far ahead it is. */
function newClock(days = 0) {
  const clock = { days, now: () => Date.now() + clock.days * DAY_MS };
  return clock;
}

function startClient(url, options) {
  const [backoff, onWarning, changes] = [{ minMs: 5, maxMs: 50 }, vi.fn(), []];
  const defaults = { credential: sensorKey, peer: "gateway", store: new MemoryStore(), backoff, onWarning };
  const client = createClient(url, { ...defaults, ...options });
  client.on("state", (change) => changes.push(change));
  onTestFinished(() => client.close());
  const count = (...states) => changes.filter(({ state }) => states.includes(state)).length;
  /** Resolves once it has made this many more attempts, cutting each connection that it gets. */
  async function attempts(more) {
    const goal = count("waiting") + more;
    const step = () => client.connection?.abort() || client.state === "failed" || count("waiting") >= goal;
    await expect.poll(step, PATIENT).toBe(true);
  }
  return { client, changes, onWarning, attempts };
}

async function expectWorking(client) {
  await expect
    .poll(
      () =>
        client.connection?.confirmed.then(
          () => client.state,
          () => {},
        ),
      PATIENT,
    )
    .toBe("connected");
  await client.send("hello");
  expect((await client.receive()).data).toBe("hello");
}

describe.each(["client", "gateway", "both"])("a jump on %s", (side) => {
  test.each(JUMPS)("of %i days ends no client", async (days) => {
    const { now } = Date;
    const clock = newClock();
    const gateway = await startGateway({ ...quiet, now: side === "client" ? now : clock.now });
    const { client, attempts } = startClient(gateway.url, {
      now: side === "gateway" ? now : clock.now,
      resumption: true,
    });
    await expectWorking(client);
    clock.days = days;
    await attempts(4);
    clock.days = 0;
    await expectWorking(client);
  });
});

test.each(JUMPS)(
  "a device that boots %i days off, with a ticket on disk, connects once it is right",
  async (days) => {
    const [{ url }, clock, folder] = [await startGateway(quiet), newClock(days), scratchFolder()];
    const options = () => ({ store: new FileStore(folder), resumption: true });
    await (await dial(url, options())).close();
    const { client, attempts } = startClient(url, { ...options(), now: clock.now });
    await attempts(3);
    clock.days = 0;
    await expectWorking(client);
  },
);

test("MQTT.js goes on too", async () => {
  const [{ url }, clock] = [await startMqttGateway(await startMosquitto(), {}, quiet), newClock(450)];
  const client = startMqttClient(url, { reconnectPeriod: 10, itls: { now: clock.now, onWarning() {} } });
  expect(await next(client, "error")).toMatchObject({ code: "credential-expired", retryable: true });
  clock.days = 0;
  await next(client, "connect");
});

describe("a credential that has really expired", () => {
  test("ends the client as soon as a gateway agrees", async () => {
    const { client } = startClient((await startGateway(quiet)).url, { credential: expiredKey });
    expect(await failure(client.receive())).toMatchObject({ code: "credential-expired", retryable: false });
  });

  test("is reported while no gateway answers, with one warning", async () => {
    const url = `ws://127.0.0.1:${await closedPort()}`;
    const { changes, onWarning, attempts } = startClient(url, { credential: expiredKey });
    await attempts(3);
    expect(changes[1]).toMatchObject({ state: "waiting", error: { code: "credential-expired" } });
    expect(onWarning.mock.calls).toMatchObject([[{ message: expect.stringContaining("has expired") }]]);
  });

  test("during a sleep ends the client ten minutes after it wakes", async () => {
    const clock = newClock();
    const { url } = await startGateway(quiet);
    clock.days = -60;
    const { client, attempts } = startClient(url, { credential: expiredKey, now: clock.now });
    clock.days = 0;
    await attempts(3);
    expect(client.state).not.toBe("failed");
    const steady = performance.now.bind(performance);
    const spy = vi.spyOn(performance, "now").mockImplementation(() => steady() + 600_000);
    onTestFinished(() => spy.mockRestore());
    clock.days = 600_000 / DAY_MS;
    expect((await failure(client.receive())).code).toBe("credential-expired");
  });
});

describe("a gateway whose clock was an epoch ahead", () => {
  const clockless = (folder) => ({ clock: "untrusted", store: new FileStore(folder), now: () => 0 });

  test("still serves the clockless clients that it led there, as do its restart and its cluster", async () => {
    const [clock, own, device] = [newClock(30), scratchFolder(), scratchFolder()];
    const start = (now) => startGateway({ ...quiet, store: new FileStore(own), now });
    const [gateway, sibling] = [await start(clock.now), await start()];
    await (await dial(gateway.url, clockless(device))).close();
    clock.days = 0;
    for (const { url } of [gateway, sibling, await start()]) {
      await expectWorking(startClient(url, clockless(device)).client);
    }
    await expectWorking(startClient(gateway.url).client);
    // One that has never served that epoch does not accept it early.
    expect((await failure(dial((await startGateway(quiet)).url, clockless(device)))).code).toBe(
      "epoch-mismatch",
    );
  });

  test("takes a credential that was renewed meanwhile", async () => {
    const [clock, source] = [newClock(), { credential: gatewayKey }];
    const gateway = await startGateway({ ...quiet, credential: source, now: clock.now });
    clock.days = 450;
    source.credential = await authority.issue("gateway", { role: "server", validFor: "120d" });
    await failure(dial(gateway.url));
    clock.days = 60;
    await (await dial(gateway.url, { now: clock.now, onWarning() {} })).confirmed;
  });
});

describe("one-pass messages", () => {
  async function newOpener(options) {
    const opener = createOpener({
      credential: gatewayKey,
      store: new MemoryStore(),
      onWarning() {},
      ...options,
    });
    onTestFinished(() => opener.close());
    return opener;
  }

  test.each([...JUMPS, 0.02])(
    "a writer whose clock was %d days off is read again at its next segment",
    async (days) => {
      const [clock, opener] = [newClock(days), await newOpener()];
      await opener.acceptEarlierMessages();
      const sealer = createSealer({ credential: sensorKey, peer: "gateway", now: clock.now, onWarning() {} });
      const [writer, reader, read] = [sealer.writer({ samplesPerTag: 1 }), opener.reader(), []];
      await (async () => writer.write("lost"))().catch(() => {});
      clock.days = 0;
      for (const packet of writer.write("kept")) {
        read.push(...((await reader.read(packet, "radio").catch(() => {}))?.samples ?? []));
      }
      expect(read.map(({ data }) => data)).toEqual(["kept"]);
    },
  );

  test("an opener that boots in 1970 does not open again what it opened before", async () => {
    const clock = newClock(JUMPS.at(-1));
    const opener = await newOpener({ now: clock.now });
    const packet = createSealer({ credential: sensorKey, peer: "gateway" }).seal("open the valve");
    await failure(opener.open(packet));
    await new Promise(setImmediate);
    clock.days = 0;
    expect((await failure(opener.open(packet))).code).toBe("maybe-replayed");
  });
});

test("a warning under a clock that was ahead does not silence the true one", async () => {
  const credential = await authority.issue("sensor-19", { validFor: "120d" });
  const [onWarning, end] = [vi.fn(), credential.expiresAt.getTime()];
  for (const days of [1, 10]) {
    createSealer({ credential, peer: "gateway", now: () => end - days * DAY_MS, onWarning }).seal("x");
  }
  expect(onWarning).toHaveBeenCalledTimes(2);
});
