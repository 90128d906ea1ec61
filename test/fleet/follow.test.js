// A gateway that has a renewer follows that service's revocations.
import { readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ServiceQuota } from "../../ts/fleet/service-quota.js";
import { RevocationSet } from "../../ts/keys/revocation.js";
import { createOpener, createSealer, FileStore, ItlsCredential, MemoryStore, renew } from "../../ts/node.js";
import { scratchFolder } from "../scripts/scratch.js";
import { dial, EPOCH_MS, failure, startGateway, startProxy } from "../support/fixtures.js";
import { startPlant } from "./plant.js";
import { openShell, PATIENT } from "./shell.js";

vi.setConfig({ testTimeout: 90_000 });

async function startFleet(serviceOptions) {
  const plant = await startPlant({ onError() {}, ...serviceOptions });
  const { now } = plant;
  const fleet = {
    plant,
    gatewayKey: await plant.enrol("gateway", { role: "both" }),
    good: await plant.enrol("sensor-17"),
    stolen: await plant.enrol("sensor-18"),
    /** A gateway with a renewer. `outcome` tries a credential on it. */
    async gateway({ credential = fleet.gatewayKey, ...options } = {}) {
      const renewer = plant.renewer(credential, options);
      const onWarning = ({ message }) => renewer.warnings.push(message);
      const gateway = await startGateway({ credential: renewer, now, onWarning });
      const outcome = (key) =>
        dial(gateway.url, { credential: key, now })
          .then((connection) => connection.confirmed.then(() => connection.close()))
          .then(
            () => "in",
            ({ code }) => code,
          );
      const expectSoon = (key, wanted) => expect.poll(() => outcome(key), PATIENT).toBe(wanted);
      return Object.assign(gateway, { renewer, outcome, expectSoon });
    },
  };
  return fleet;
}

const meters = (count) =>
  Array.from({ length: count }, (_, i) => ({ domain: "plant.example", name: `meter-${i}` }));
const bytesDown = ({ sessions }) =>
  sessions.flatMap(({ down }) => down).reduce((sum, { length }) => sum + length, 0);

test("a revocation at the service ends that name's connection, and no other's", async () => {
  const { plant, good, stolen, gateway: start } = await startFleet();
  const gateway = await start();
  await gateway.expectSoon(good, "in");
  const open = await dial(gateway.url, { credential: stolen, now: plant.now });
  await open.confirmed;
  await plant.revoke("sensor-18");
  expect((await open.closed).error.code).toBe("revoked");
  expect([await gateway.outcome(stolen), await gateway.outcome(good)]).toEqual(["revoked", "in"]);
});

test("with no list ever loaded it refuses everyone, until the service is there", async () => {
  const { plant, good, gateway: start } = await startFleet();
  await plant.service.close();
  const gateway = await start();
  expect(await gateway.outcome(good)).not.toBe("in");
  expect(gateway.renewer.warnings).toContainEqual(expect.stringContaining("every name is refused"));
  await plant.restart();
  await gateway.expectSoon(good, "in");
});

describe.each([
  ["in its credential", () => undefined],
  ["in a store", () => new FileStore(scratchFolder())],
])("with its list %s", (_, newStore) => {
  /** Runs a gateway until it has saved a list with this word in it, and gives the options for the next run. */
  async function firstRun({ gateway: start, gatewayKey }, word, action = () => {}) {
    const store = newStore();
    const text = gatewayKey.export();
    const gateway = await start({ store });
    await action(gateway);
    const stored = async () =>
      Buffer.from(await store.peek('revocations/["plant.example","gateway"]')).toString();
    await expect.poll(() => (store ? stored() : gateway.renewer.saved.at(-1)), PATIENT).toContain(word);
    gateway.renewer.close();
    await gateway.close();
    return { store, credential: await ItlsCredential.import(store ? text : gateway.renewer.saved.at(-1)) };
  }

  test("it restarts while the service is down, under the last known list and its own revocations", async () => {
    const fleet = await startFleet();
    const { plant, good, stolen } = fleet;
    const other = await plant.enrol("sensor-19");
    await plant.revoke("sensor-18");
    const next = await firstRun(fleet, "sensor-19", (gateway) => gateway.revoke(other));
    await plant.service.close();
    const gateway = await fleet.gateway(next);
    await gateway.expectSoon(good, "in");
    expect([await gateway.outcome(stolen), await gateway.outcome(other)]).toEqual(["revoked", "revoked"]);
    await expect
      .poll(() => gateway.renewer.warnings)
      .toContainEqual(expect.stringContaining("the last known ones apply"));
  });

  test("an empty list counts as one", async () => {
    const fleet = await startFleet();
    const next = await firstRun(fleet, "cursor");
    await fleet.plant.service.close();
    await (await fleet.gateway(next)).expectSoon(fleet.good, "in");
  });

  test("after both have restarted, it is sent only what is new", async () => {
    const fleet = await startFleet();
    const { plant, stolen } = fleet;
    await plant.log.addRevocations(meters(2500));
    const next = await firstRun(fleet, "meter-2499");
    await plant.service.close();
    await plant.revoke("sensor-18");
    await plant.restart();
    const proxy = await startProxy(plant.url);
    await (await fleet.gateway({ ...next, url: proxy.url })).expectSoon(stolen, "revoked");
    expect(bytesDown(proxy)).toBeLessThan(20_000);
  });
});

test("a damaged store is reported, and counts as no list", async () => {
  const { plant, good, gateway: start } = await startFleet();
  const folder = scratchFolder();
  (await start({ store: new FileStore(folder) })).close();
  await expect.poll(() => readdirSync(folder), PATIENT).toEqual([expect.stringMatching(/json$/)]);
  writeFileSync(join(folder, readdirSync(folder)[0]), "{");
  await plant.service.close();
  const gateway = await start({ store: new FileStore(folder) });
  expect(gateway.renewer.warnings).toContainEqual(
    expect.stringContaining("The saved revocations cannot be read"),
  );
  expect(await gateway.outcome(good)).not.toBe("in");
});

test("a list that cannot be saved still applies", async () => {
  const { plant, stolen, gateway: start } = await startFleet();
  const gateway = await start({ save: () => Promise.reject(new Error("EMFILE")) });
  await plant.revoke("sensor-18");
  await gateway.expectSoon(stolen, "revoked");
  expect(gateway.renewer.warnings).toContainEqual(expect.stringMatching(/could not be saved.*EMFILE/));
});

test.each([
  ["the service's restart", async ({ plant }) => plant.service.close().then(plant.restart)],
  ["a dead link", ({ dead, proxy }) => proxy.sessions.map((session) => dead.add(session))],
  [
    "a rotation with no overlap",
    async ({ plant, proxy }) => {
      await plant.rotate({ overlap: 0 });
      proxy.sessions.map(({ cut }) => cut());
    },
  ],
  ["an epoch's end", ({ plant }) => plant.advance(EPOCH_MS)],
  [
    "a gateway's clock that is years ahead",
    ({ clock, proxy }) => {
      clock.offset = 40 * EPOCH_MS;
      proxy.sessions.map(({ cut }) => cut());
    },
  ],
])("following survives %s", async (_, disturb) => {
  const { plant, gatewayKey } = await startFleet();
  const [dead, clock] = [new Set(), { offset: 0 }];
  const isDead = (chunk) => [...dead].some(({ up, down }) => up.includes(chunk) || down.includes(chunk));
  const proxy = await startProxy(plant.url, (chunk, _way, forward) => isDead(chunk) || forward(chunk));
  const { revocations } = plant.renewer(gatewayKey, {
    url: proxy.url,
    now: () => plant.now() + clock.offset,
  });
  await revocations.readRevocations();
  await disturb({ plant, proxy, dead, clock });
  await plant.revoke("sensor-18");
  await expect
    .poll(() => revocations.readRevocations(), PATIENT)
    .toMatchObject({ revocations: [{ name: "sensor-18" }] });
});

test("a service whose clock goes wrong keeps its followers up to date", async () => {
  const { plant, gatewayKey } = await startFleet();
  const { revocations } = plant.renewer(gatewayKey, { now: Date.now });
  await revocations.readRevocations();
  await plant.advance(-100 * EPOCH_MS);
  await plant.revoke("sensor-18");
  await expect
    .poll(() => revocations.readRevocations(), PATIENT)
    .toMatchObject({ revocations: [{ name: "sensor-18" }] });
});

test.each([
  ["in 1970", (now) => -now + EPOCH_MS],
  ["two epochs behind", () => -2 * EPOCH_MS],
  ["40 years ahead", () => 480 * EPOCH_MS],
])(
  "a service that starts with its clock %s can be followed, and spoils no credential",
  async (_, errorAt) => {
    const { plant, gatewayKey, good } = await startFleet();
    await plant.service.close();
    plant.now.advance(errorAt(Date.now()));
    await plant.restart();
    await plant.revoke("sensor-18");
    const { revocations } = plant.renewer(gatewayKey, { now: Date.now });
    await expect
      .poll(() => revocations.readRevocations(), PATIENT)
      .toMatchObject({ revocations: [{ name: "sensor-18" }] });
    const renewed = await renew(plant.url, { credential: good }).catch(() => good);
    expect(renewed).toBe(good);
  },
);

test("a service with another list takes nothing back, and none of its own is skipped", async () => {
  const [first, second] = [await startFleet(), await startFleet()];
  await first.plant.revoke("sensor-18");
  await second.plant.log.addRevocations(meters(2));
  const read = async ({ plant, gatewayKey }, cursor) => {
    const credential = await ItlsCredential.import({
      ...JSON.parse(gatewayKey.export()),
      revocations: cursor,
    });
    const { revocations } = plant.renewer(credential);
    const count = (cursor?.list.length ?? 0) + (await plant.log.readRevocations()).revocations.length;
    await expect
      .poll(() => revocations.readRevocations(), PATIENT)
      .toMatchObject({ revocations: { length: count } });
    return JSON.parse(credential.export()).revocations;
  };
  const { list } = await read(second, await read(first));
  expect(list.map(({ name }) => name)).toEqual(["sensor-18", "meter-0", "meter-1"]);
});

test("a gateway that is reloaded with a renewer starts to follow", async () => {
  const { plant, gatewayKey, stolen } = await startFleet();
  const gateway = await startGateway({ credential: gatewayKey, now: plant.now });
  const open = await dial(gateway.url, { credential: stolen, now: plant.now });
  await open.confirmed;
  await plant.revoke("sensor-18");
  gateway.reload({ credential: plant.renewer(gatewayKey) });
  expect((await open.closed).error.code).toBe("revoked");
});

test("an opener that has a renewer follows too", async () => {
  const { plant, gatewayKey, stolen } = await startFleet();
  const { now } = plant;
  const opener = createOpener({
    credential: plant.renewer(gatewayKey),
    store: new MemoryStore(),
    now,
    onWarning() {},
  });
  onTestFinished(() => opener.close());
  await opener.acceptEarlierMessages();
  const sealer = createSealer({ credential: stolen, peer: "gateway", now });
  const outcome = () =>
    opener.open(sealer.seal("21.5")).then(
      ({ data }) => data,
      ({ code }) => code,
    );
  await expect.poll(outcome, PATIENT).toBe("21.5");
  await plant.revoke("sensor-18");
  await expect.poll(outcome, PATIENT).toBe("revoked");
});

test("while the service's log is moved aside, a new gateway gets the last known list, and a warning", async () => {
  const { plant, gatewayKey, good, stolen, gateway: start } = await startFleet({ onWarning() {} });
  const credential = await ItlsCredential.import(gatewayKey.export());
  await plant.revoke("sensor-18");
  await (await start()).expectSoon(stolen, "revoked");
  renameSync(plant.log.path, `${plant.log.path}.1`);
  const gateway = await start({ credential });
  await gateway.expectSoon(good, "in");
  expect(await gateway.outcome(stolen)).toBe("revoked");
  await expect
    .poll(() => gateway.renewer.warnings, PATIENT)
    .toContainEqual(expect.stringContaining("cannot read its log"));
});

test("a gateway that stops is no fault at the service", async () => {
  const [errors, ends] = [[], []];
  const { plant, gatewayKey } = await startFleet({
    onError: (error) => errors.push(error),
    observe: ({ type }) => ends.push({ handshake: 1, close: -1 }[type] ?? 0),
  });
  const renewer = plant.renewer(gatewayKey);
  await renewer.refresh();
  await renewer.revocations.readRevocations();
  renewer.close();
  await expect.poll(() => ends.reduce((a, b) => a + b), PATIENT).toBe(0);
  expect(errors).toEqual([]);
});

test("a cluster may have more connections to the service than a device, but not with a revoked key", () => {
  const ledger = { serverNames: new Set(["gateway"]), revocations: new RevocationSet() };
  const quota = new ServiceQuota(ledger);
  const keyOf = (name, epoch) => ({ domain: "plant.example", name, authority: "", epoch, generation: 0 });
  const connections = Array.from({ length: 200 }, () => ({}));
  const allowed = (key) => connections.filter((connection) => quota.allows(key, connection));
  expect(allowed(keyOf("gateway", 1))).toHaveLength(200);
  const { length } = allowed(keyOf("sensor-17", 1));
  expect(length).toBeLessThanOrEqual(Math.min(128, quota.maxPerName / 2));
  ledger.revocations.add({ domain: "plant.example", name: "gateway", lastEpoch: 1 });
  expect(allowed(keyOf("gateway", 1))).toHaveLength(length);
  expect(allowed(keyOf("gateway", 2))).toHaveLength(200);
  quota.release(keyOf("gateway", 1), connections[0]);
  expect(quota.allows(keyOf("gateway", 1), {})).toBe(true);
});

test("only the holder of a server key is given the list", async () => {
  const { plant, good } = await startFleet();
  expect((await failure(plant.renewer(good).revocations.readRevocations())).message).toContain("server key");
});

test("a service that has no such exchange is named as too old", async () => {
  const { plant, gatewayKey } = await startFleet();
  const credential = await plant.authority.issue("itls-authority", { role: "server" });
  const old = await startGateway({ credential, alpn: ["itls-enrol/1", "itls-renew/1"] });
  const { revocations } = plant.renewer(gatewayKey, { url: old.url });
  expect((await failure(revocations.readRevocations())).message).toContain("Upgrade it before its gateways");
});

test("following keeps no process running", async () => {
  const { plant, gatewayKey } = await startFleet();
  const shell = openShell();
  writeFileSync(
    join(shell.folder, "main.mjs"),
    `import { createRenewer, ItlsCredential } from ${JSON.stringify(new URL("../../dist/node.js", import.meta.url))};
    const credential = await ItlsCredential.import(${gatewayKey.export()});
    const { revocations } = createRenewer("${plant.url}", { credential, save() {} });
    console.log((await revocations.readRevocations()).more);
    setInterval(() => revocations.readRevocations(), 100).unref();`,
  );
  expect(await shell.run("node main.mjs")).toMatchObject({ status: 0, stdout: "false\n" });
});

describe("itls serve", () => {
  const SERVE = "itls serve --credential gateway.json --port 0 --json";
  const outcome = ({ urls }, credential) =>
    dial(urls[0], { credential })
      .then(({ confirmed }) => confirmed.then(() => "in"))
      .catch(({ code }) => code);

  async function shellFor(fleet) {
    const shell = openShell();
    writeFileSync(join(shell.folder, "gateway.json"), fleet.gatewayKey.export());
    return shell;
  }

  test.each(["", "--workers 2"])(
    "--renew %s follows, and restarts while the service is down",
    async (workers) => {
      const fleet = await startFleet();
      const { plant, good, stolen } = fleet;
      const shell = await shellFor(fleet);
      const line = `${SERVE} --renew ${plant.url} ${workers}`;
      const first = await shell.start(line);
      await expect.poll(() => outcome(first, stolen), PATIENT).toBe("in");
      await plant.revoke("sensor-18");
      await expect.poll(() => outcome(first, stolen), PATIENT).toBe("revoked");
      first.child.kill("SIGTERM");
      expect((await first.exited).stderr).not.toContain("hears of no revocations");
      await plant.service.close();
      const second = await shell.start(line);
      await expect.poll(() => outcome(second, good), PATIENT).toBe("in");
      expect(await outcome(second, stolen)).toBe("revoked");
    },
  );

  test("with no source of revocations, it says so at its start", async () => {
    const gateway = await (await shellFor(await startFleet())).start(SERVE);
    await expect.poll(() => gateway.output.stderr, PATIENT).toContain("hears of no revocations");
  });
});

test("a gateway that has no descriptor left still hears of a revocation", async () => {
  const { plant, gatewayKey } = await startFleet();
  const shell = openShell();
  writeFileSync(
    join(shell.folder, "main.mjs"),
    `import { openSync } from "node:fs";
    import { createRenewer, FileStore, ItlsCredential } from ${JSON.stringify(new URL("../../dist/node.js", import.meta.url))};
    const credential = await ItlsCredential.import(${gatewayKey.export()});
    const { revocations } = createRenewer("${plant.url}", { credential, save() {}, store: new FileStore("kept") });
    await revocations.readRevocations();
    const exhaust = () => { try { for (;;) openSync("main.mjs"); } catch {} };
    console.log("loaded");
    exhaust();
    setInterval(async () => {
      exhaust();
      for (const { name } of (await revocations.readRevocations()).revocations) console.log(name);
    }, 50);`,
  );
  const program = await shell.start("bash -c 'ulimit -n 64; exec node main.mjs'");
  await plant.revoke("sensor-18");
  await expect.poll(() => program.output.stdout, PATIENT).toContain("sensor-18");
});
