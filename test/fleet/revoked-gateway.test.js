// A device learns of revoked gateway keys when it checks for a renewal, and then refuses them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createClient, createSealer, ItlsCredential, MemoryStore, renew } from "../../ts/node.js";
import { itlsJson } from "../cli/operator.js";
import { scratchFolder } from "../scripts/scratch.js";
import { dial, failure, startGateway, startProxy, storeWithTicket } from "../support/fixtures.js";
import { startPlant } from "./plant.js";
import { PATIENT } from "./shell.js";

const REFUSAL = { code: "revoked", retryable: true, message: expect.stringContaining('gateway "gateway"') };

/** A gateway that goes on serving whatever is revoked, as a thief's would. */
async function startTheft(gatewayOptions) {
  const plant = await startPlant({ onError() {} });
  const { now } = plant;
  const heard = [];
  const gatewayKey = await plant.enrol("gateway", { role: "both" });
  const gateway = await startGateway(
    { credential: gatewayKey, now, ...gatewayOptions },
    async (connection) => {
      connection.send("orders");
      for await (const message of connection) heard.push(message.text());
    },
  );
  const credential = await plant.enrol("sensor-17");
  return { plant, now, heard, gateway, gatewayKey, credential, renewer: plant.renewer(credential) };
}

test("its open connection ends, and new ones are refused, after a restart too", async () => {
  const { plant, now, gateway, renewer } = await startTheft();
  const open = await dial(gateway.url, { credential: renewer, now });
  await plant.revoke("gateway");
  await renewer.refresh();
  expect((await open.closed).error).toMatchObject(REFUSAL);
  expect(await failure(dial(gateway.url, { credential: renewer, now }))).toMatchObject(REFUSAL);
  const restored = await ItlsCredential.import(renewer.saved.at(-1));
  expect(await failure(dial(gateway.url, { credential: restored, now }))).toMatchObject(REFUSAL);
});

test.each([
  ["with a ticket", {}, {}],
  ["with resumption state", {}, { resumption: true }],
  ["at first contact", { firstContact: true }, { firstContact: true }],
])("early data %s is not sent, in the first flight or later", async (_, gatewayOptions, options) => {
  const { plant, now, heard, gateway, renewer } = await startTheft(gatewayOptions);
  const client = { credential: renewer, now, ...options };
  const store = options.firstContact ? new MemoryStore() : await storeWithTicket(gateway.url, client);
  await plant.revoke("gateway");
  await renewer.refresh();
  const proxy = await startProxy(gateway.urls[1]);
  const earlyData = { data: "secret".repeat(500), idempotent: true };
  expect(await failure(dial(proxy.url, { ...client, store, earlyData }))).toMatchObject(REFUSAL);
  await expect.poll(() => proxy.sessions[0].near.destroyed, PATIENT).toBe(true);
  expect(Buffer.concat(proxy.sessions[0].up).length).toBeLessThan(earlyData.data.length);
  expect(heard).toEqual([]);
});

test("a client waits, holds its messages, and goes on with the gateway's next key, at 0-RTT", async () => {
  const { plant, now, heard, gateway, gatewayKey, credential } = await startTheft();
  const renewer = plant.renewer(credential, { checkIntervalMs: 500 });
  await plant.revoke("gateway", { authority: gatewayKey.authority });
  await renewer.refresh();
  const options = { credential: renewer, peer: "gateway", now, store: new MemoryStore() };
  const client = createClient(gateway.url, { ...options, backoff: { minMs: 20, maxMs: 200 } });
  onTestFinished(() => client.close());
  const errors = [];
  client.on("state", ({ error }) => error && errors.push(error.code));
  client.send("reading");
  await expect.poll(() => errors.slice(0, 3), PATIENT).toEqual(["revoked", "revoked", "revoked"]);
  expect(heard).toEqual([]);

  await plant.rotate({ overlap: 0 });
  gateway.reload({ credential: await plant.enrol("gateway", { role: "both" }) });
  await expect.poll(() => heard, PATIENT).toEqual(["reading"]);
  await storeWithTicket(gateway.url, options);
  const { handshake } = await dial(gateway.url, { ...options, earlyData: { data: "early" } });
  expect(handshake.earlyData).toBe("accepted");
});

test("a sealer seals nothing more to it", async () => {
  const { plant, now, renewer } = await startTheft();
  const sealer = createSealer({ credential: renewer, peer: "gateway", now });
  sealer.seal("21.5");
  await plant.revoke("gateway");
  await renewer.refresh();
  expect(() => sealer.seal("21.5")).toThrow("has been revoked");
});

test("it is told of gateways and of its own peers, and not of the fleet", async () => {
  const { plant, now, credential } = await startTheft();
  await plant.enrol("sensor-18");
  const unlogged = await startGateway({
    credential: await plant.authority.issue("hub", { role: "server" }),
    now,
  });
  await dial(unlogged.url, { credential, peer: "hub", now });
  for (const name of ["sensor-18", "meter-1", "gateway", "hub"]) await plant.revoke(name);
  const { revocations } = JSON.parse((await renew(plant.url, { credential, now })).export());
  expect(revocations.list.map(({ name }) => name)).toEqual(["gateway", "hub"]);
});

test("itls renew writes them into the file, though no renewal is due", async () => {
  const { plant, now, gateway, credential } = await startTheft();
  const path = join(scratchFolder(), "sensor.json");
  writeFileSync(path, credential.export());
  await plant.revoke("gateway");
  expect(await itlsJson(["renew", plant.url, "--credential", path])).toMatchObject({ status: "not-due" });
  const saved = await ItlsCredential.import(readFileSync(path));
  expect(await failure(dial(gateway.url, { credential: saved, now }))).toMatchObject(REFUSAL);
  expect(await renew(plant.url, { credential: saved, now })).toBe(saved);
});

test("a credential whose list is damaged does not open without it", async () => {
  const { credential } = await startTheft();
  const file = { ...JSON.parse(credential.export()), revocations: { list: [{ name: "gateway" }] } };
  expect((await failure(ItlsCredential.import(file))).message).toContain("damaged list of revocations");
});
