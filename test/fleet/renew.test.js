import { getEventListeners } from "node:events";
import { createConnection } from "node:net";
import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { readToken } from "../../ts/keys/token.js";
import { connect, createClient, ItlsCredential, MemoryStore, renew } from "../../ts/node.js";
import { deferred } from "../../ts/util/async.js";
import { DAY_MS, dial, EPOCH_MS, failure, startGateway } from "../support/fixtures.js";
import { startPlant } from "./plant.js";

const PATIENT = { timeout: 20_000 };
const in1970 = () => 5000;

function startClient(url, options) {
  const client = createClient(url, {
    peer: "gateway",
    store: new MemoryStore(),
    backoff: { minMs: 10 },
    onWarning() {},
    ...options,
  });
  onTestFinished(() => client.close());
  return client;
}

async function echoed(client) {
  await client.send("ping");
  return (await client.receive()).data;
}

test("a credential is renewed in the second half of its life, as it was granted", async () => {
  const plant = await startPlant();
  const { now } = plant;
  const credential = await plant.enrol("sensor-17", { validFor: "120d" });
  await plant.advance(2 * EPOCH_MS);
  expect(await renew(plant.url, { credential, now })).toBe(credential);
  await plant.advance(EPOCH_MS);
  const fresh = await renew(plant.url, { credential, now });
  expect(fresh.expiresAt - credential.expiresAt).toBe(3 * EPOCH_MS);
  expect((await plant.events()).at(-1)).toMatchObject({
    event: "renew",
    name: "sensor-17",
    lastEpoch: now.epoch() + 4,
  });
  expect(await renew(plant.url, { credential: fresh, now })).toBe(fresh);
});

test.each([
  ["a right clock", (plant) => plant.now],
  ["a clock in 1970", () => in1970],
  ["a clock that stopped when it went offline", () => Date.now],
  ["a clock in 2100", () => () => Date.UTC(2100)],
])(
  "14 months offline across a rotation, a device with %s renews and learns the successor",
  async (_, clockOf) => {
    const plant = await startPlant();
    const old = await plant.enrol("sensor-17");
    await plant.advance(100 * DAY_MS);
    await plant.rotate();
    await plant.advance(326 * DAY_MS);
    const gateway = await startGateway({
      credential: await plant.enrol("gateway", { role: "both" }),
      now: plant.now,
    });

    const now = clockOf(plant);
    const renewer = plant.renewer(old, { now });
    const client = startClient(gateway.url, {
      credential: renewer,
      now,
      clock: now === plant.now ? "trusted" : "untrusted",
    });
    expect(await echoed(client)).toBe("ping");
    expect(renewer.saved).toHaveLength(1);
    const reloaded = await ItlsCredential.import(renewer.saved[0]);
    expect([reloaded.authority, reloaded.predecessors]).toEqual([plant.authority.params, [old.authority]]);
  },
);

test("a clock that is far ahead does not stop a renewal before the end", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("sensor-17");
  expect(await renew(plant.url, { credential, now: () => Date.UTC(2100), force: true })).not.toBe(credential);
});

test("the grace period ends", async () => {
  const plant = await startPlant({ grace: "60d" });
  const credential = await plant.enrol("sensor-17", { validFor: "1d" });
  await plant.advance(credential.expiresAt - plant.now() + 59 * DAY_MS);
  expect(await renew(plant.url, { credential, now: plant.now })).not.toBe(credential);
  await plant.advance(2 * DAY_MS);
  expect((await failure(renew(plant.url, { credential, now: plant.now }))).message).toContain("grace period");
});

test("a revoked key is never renewed, though its name returns", async () => {
  const plant = await startPlant();
  const { now } = plant;
  const older = await plant.enrol("sensor-17", { validFor: "1d" });
  await plant.advance(EPOCH_MS);
  const stolen = await plant.enrol("sensor-17", { validFor: "1d" });
  await plant.log.addRevocations([
    { domain: "plant.example", name: "sensor-17", firstEpoch: now.epoch(), lastEpoch: now.epoch() },
  ]);
  await plant.advance(EPOCH_MS);
  await plant.rotate();
  for (const credential of [older, stolen]) {
    expect(await failure(renew(plant.url, { credential, now }))).toMatchObject({
      code: "revoked",
      retryable: false,
    });
  }
  const returned = await plant.enrol("sensor-17");
  expect(await renew(plant.url, { credential: returned, now, force: true })).not.toBe(returned);
});

test("a client that has been revoked stops for good", async () => {
  const plant = await startPlant();
  const { now, log } = plant;
  const gateway = await startGateway({
    credential: await plant.enrol("gateway", { role: "both" }),
    now,
    revocations: log,
  });
  const renewer = plant.renewer(await plant.enrol("sensor-17"), { onWarning() {} });
  const client = startClient(gateway.url, { credential: renewer, now });
  await echoed(client);
  await log.addRevocations([{ domain: "plant.example", name: "sensor-17" }]);
  expect(await failure(client.receive())).toMatchObject({ code: "revoked", retryable: false });
  expect(client.state).toBe("failed");
});

test("nothing that a compromised secret issued is renewed", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("sensor-17");
  await plant.rotate({ compromised: true });
  expect((await failure(renew(plant.url, { credential }))).message).toContain("enrol again");
});

async function askDirectly(plant, credential, request) {
  const connection = await dial(plant.url, { credential, peer: "itls-authority", alpn: "itls-renew/1" });
  await connection.send(`${JSON.stringify({ force: true, ...request })}\n`);
  return JSON.parse((await connection.receive()).text());
}

test("a server key is renewed only for whoever holds one, whatever else the name was given", async () => {
  const plant = await startPlant();
  const both = await plant.authority.issue("gateway", { role: "both", validFor: "60d" });
  const client = await plant.enrol("gateway", { validFor: "10y" });
  const renewed = await renew(plant.url, { credential: both, force: true });
  expect(JSON.parse(renewed.export()).keys.filter(({ server }) => server)).toHaveLength(2);
  for (const claim of [{ server: plant.now.epoch() }, { server: 0 }, { server: "x" }]) {
    const reply = await askDirectly(plant, client, { lastEpochs: claim, serverProof: "A".repeat(43) });
    expect(reply).toEqual({ error: expect.objectContaining({ code: "access-denied" }) });
  }
  const serverOnly = await plant.enrol("gateway", { role: "server" });
  expect((await failure(renew(plant.url, { credential: serverOnly }))).message).toContain('"both"');
});

test("a handshake that began before a secret was found compromised gets nothing", async () => {
  const plant = await startPlant({ tcp: { port: 0 } });
  const { id, key } = readToken(await plant.token("newcomer"));
  const credential = await plant.enrol("sensor-17");
  // Each passes its hello on at once, and the rest in one piece when the gate opens.
  const gate = deferred();
  const slowStream = () => {
    const socket = createConnection(Number(new URL(plant.service.urls[1]).port), "127.0.0.1").on(
      "error",
      () => {},
    );
    const held = [];
    const write = (chunk) => (socket.bytesWritten === 0 ? socket.write(chunk) : held.push(chunk));
    gate.promise.then(() => socket.write(Buffer.concat(held)));
    return {
      readable: Readable.toWeb(socket),
      writable: new WritableStream({ write }),
    };
  };
  const connections = [
    await connect(slowStream, { credential, peer: "itls-authority", alpn: "itls-renew/1" }),
    await connect(slowStream, { psk: { identity: id, key }, alpn: "itls-enrol/1" }),
  ];
  await connections[0].send('{"force":true}\n');
  await plant.rotate({ compromised: true });
  gate.resolve();
  for (const connection of connections) {
    expect(await connection.receive().then((message) => message.text(), String)).not.toContain("credential");
    connection.abort();
  }
  expect((await plant.events()).filter(({ event }) => /enrol|renew/.test(event))).toHaveLength(1);
});

test("a gateway renews itself epoch after epoch", async () => {
  const plant = await startPlant();
  const { now } = plant;
  const renewer = plant.renewer(await plant.enrol("gateway", { role: "both" }), {
    checkIntervalMs: 100,
  });
  const gateway = await startGateway({ credential: renewer, now });
  const credential = await plant.enrol("sensor-17");
  const lastServerEpoch = () => JSON.parse(renewer.saved.at(-1)).keys.findLast(({ server }) => server).epoch;
  for (let count = 0; count < 3; count++) {
    now.advance(EPOCH_MS);
    await expect.poll(lastServerEpoch, PATIENT).toBe(now.epoch() + 1);
  }
  await (await dial(gateway.url, { credential, now })).confirmed;
  expect(JSON.parse(renewer.credential.export()).keys.filter((key) => key.server)).toHaveLength(2);
});

test("a rotation fails no connection, and after the overlap only the successor is used", async () => {
  const plant = await startPlant();
  const { now } = plant;
  const failures = [];
  const gatewayKeys = plant.renewer(await plant.enrol("gateway", { role: "both" }));
  const gateway = await startGateway({
    credential: gatewayKeys,
    now,
    onError: (error) => failures.push(error),
  });
  const old = await plant.enrol("sensor-17");
  const visit = async (credential) => {
    const connection = await dial(gateway.url, { credential, now });
    await echoed(connection);
    await connection.close();
  };
  const staying = await dial(gateway.url, { credential: old, now });

  await plant.rotate({ overlap: "10d" });
  const both = await renew(plant.url, { credential: old, now });
  await Promise.all([visit(old), visit(both)]);
  await gatewayKeys.refresh();
  await Promise.all([visit(old), visit(both), visit(await plant.enrol("newcomer"))]);
  expect(await echoed(staying)).toBe("ping");
  await staying.close();

  await plant.advance(EPOCH_MS);
  await visit(both);
  expect(failures).toEqual([]);
  expect((await failure(visit(old))).code).toBe("unknown-authority");
  const last = await renew(plant.url, { credential: both, now });
  expect(JSON.parse(last.export()).predecessors).toEqual([{ authority: old.authority, keys: [] }]);
});

test("a renewer warns of a failure, and goes on until the credential is saved", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("sensor-17", { validFor: "1d" });
  const warnings = [];
  const saved = [];
  const renewer = plant.renewer(credential, {
    checkIntervalMs: 100,
    onWarning: (warning) => warnings.push(warning),
    save: (each) => (warnings.length === 0 ? Promise.reject(new Error("disk full")) : saved.push(each)),
  });
  await expect.poll(() => saved, PATIENT).toHaveLength(1);
  expect(saved[0]).toBe(renewer.credential);
  expect(warnings).toEqual([{ code: "renewal-failed", message: expect.stringContaining("disk full") }]);
});

test("a closed renewer leaves nothing on its signal", async () => {
  const plant = await startPlant();
  const { signal } = new AbortController();
  const renewer = plant.renewer(await plant.enrol("sensor-17"), { signal });
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
  renewer.close();
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("one name cannot keep the service issuing", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("sensor-17", { validFor: "1d" });
  for (let count = 1; count < 10; count++) {
    await renew(plant.url, { credential, force: true });
  }
  expect(await failure(renew(plant.url, { credential, force: true }))).toMatchObject({
    code: "overloaded",
    retryable: true,
  });
});

test("a renewer's first check comes within a second, whatever its luck", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("sensor-17");
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const random = vi.spyOn(Math, "random").mockReturnValue(0.999);
  const url = vi.fn(() => new Promise(() => {}));
  plant.renewer(credential, { url });
  random.mockRestore();
  await vi.advanceTimersByTimeAsync(1000);
  expect(url).toHaveBeenCalledOnce();
});

test("a service whose clock is an epoch ahead takes no present key from a gateway", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("gateway", { role: "both" });
  await plant.advance(EPOCH_MS);
  const now = () => plant.now() - EPOCH_MS;
  const fresh = await renew(plant.url, { credential, now, force: true });
  expect(fresh.expiresAt - credential.expiresAt).toBe(EPOCH_MS);
  const saved = await ItlsCredential.import(fresh.export());
  const gateway = await startGateway({ credential: saved, now });
  await (await dial(gateway.url, { credential: saved, now })).confirmed;
});
