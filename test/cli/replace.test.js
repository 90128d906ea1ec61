import { readFileSync, writeFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import * as files from "../../ts/fleet/secret-file.js";
import { enrol, ItlsError, renew } from "../../ts/node.js";
import { openSite, PATIENT, visit } from "../fleet/site.js";
import { dial, EPOCH_MS, failure as rejection } from "../support/fixtures.js";
import { failure, itls, itlsJson } from "./operator.js";

vi.setConfig({ testTimeout: 60_000 });
afterEach(() => vi.restoreAllMocks());

async function setUp() {
  const site = await openSite();
  return {
    ...site,
    replace: (name, ...args) => site.on("replace", name, "--out", site.at("keys"), ...args),
    revocations: () => site.log().filter(({ event }) => event === "revoke"),
  };
}

test("the stolen device is out for ever, and its replacement is in under the same name", async () => {
  const { replace, stolen, key, at, revocations, ...site } = await setUp();
  const [gateway, service] = [await site.gateway(), await site.service()];
  const thief = await dial(gateway.url, { credential: stolen });
  await thief.confirmed;
  expect(await itlsJson(replace("sensor-18", "--reason", "stolen"))).toMatchObject({
    name: "sensor-18",
    generation: 1,
    file: at("keys/sensor-18.json"),
    expiresAt: stolen.expiresAt.toISOString(),
  });
  expect(revocations()).toMatchObject([{ lastGeneration: 0, reason: "stolen" }]);
  expect(revocations()[0].revocation).toEqual({ domain: "plant.example", name: "sensor-18" });
  expect((await thief.closed).error.code).toBe("revoked");
  expect((await rejection(renew(service.url, { credential: stolen }))).code).toBe("revoked");

  const credential = await renew(service.url, { credential: await key("sensor-18"), force: true });
  expect([credential.generation, await visit(gateway.url, credential)]).toEqual([1, "admitted"]);
  expect((await itls(["inspect", at("keys/sensor-18.json")])).stdout).toMatch(/Generation +1/);
});

test("a token gets the next generation, and the old generation's tokens are void", async () => {
  const { replace, on, stolen, ...site } = await setUp();
  const [gateway, service] = [await site.gateway(), await site.service()];
  const [{ token: old }] = (await itlsJson(on("token", "sensor-18"))).tokens;
  const { file } = await itlsJson(replace("sensor-18", "--token", "--expires-in", "1h"));
  await gateway.revoke(stolen);
  expect((await rejection(enrol(service.url, { token: old, save() {} }))).code).toBe("revoked");
  const credential = await enrol(service.url, { token: readFileSync(file, "utf8"), save() {} });
  expect([credential.name, credential.generation]).toEqual(["sensor-18", 1]);
  expect(await visit(gateway.url, credential)).toBe("admitted");
  expect((await itlsJson(replace("sensor-18", "--token"))).generation).toBe(2);
});

test("itls revoke covers the present generation, and the name can be replaced after it", async () => {
  const { replace, on, key, ...site } = await setUp();
  const gateway = await site.gateway();
  for (const generation of [1, 2]) {
    const before = await key("sensor-18");
    await itlsJson(on("revoke", "sensor-18"));
    await expect.poll(() => visit(gateway.url, before), PATIENT).toBe("revoked");
    expect(await itls(on("token", "sensor-18"))).toMatchObject(failure(1, "itls replace"));
    expect((await itlsJson(replace("sensor-18"))).generation).toBe(generation);
    expect(await visit(gateway.url, await key("sensor-18"))).toBe("admitted");
  }
  await itlsJson(on("revoke", "sensor-18", "--forever"));
  expect(await itls(replace("sensor-18"))).toMatchObject(failure(1, "revoked.*another name"));
});

test("itls issue and itls token never go back to the stolen generation, even once its keys have ended", async () => {
  const { on, issue, key, at, log } = await setUp();
  await itlsJson(on("replace", "sensor-18", "--out", at("new")));
  const again = issue("sensor-17", "sensor-18", "--valid-for", "30d");
  expect(await itls(again)).toMatchObject(failure(1, "sensor-18.json has .*another generation"));
  expect(await itls(issue("sensor-18", "--role", "both"))).toMatchObject(failure(1, "only be a client"));
  expect(await itls(on("token", "sensor-18", "--role", "both"))).toMatchObject(failure(2, "Only a client"));
  expect(await itlsJson([...again, "--overwrite"])).toMatchObject({ kept: 1, replaced: 1 });
  expect((await key("sensor-18")).export()).toBe((await key("sensor-18", "new")).export());
  vi.spyOn(Date, "now").mockReturnValue(Date.now() + 20 * EPOCH_MS);
  await itlsJson(on("token", "sensor-18"));
  expect(log().at(-1)).toMatchObject({ event: "token", generation: 1 });
});

test("an interrupted run has revoked the old keys, and the next gives good ones", async () => {
  const { replace, stolen, key, ...site } = await setUp();
  vi.spyOn(files, "writeSecretFile").mockRejectedValueOnce(new ItlsError("file-failed", "The disk is full."));
  expect(await itls(replace("sensor-18"))).toMatchObject(failure(1, "disk is full"));
  const gateway = await site.gateway();
  expect(await visit(gateway.url, stolen)).toBe("revoked");
  await itlsJson(replace("sensor-18"));
  expect(await visit(gateway.url, await key("sensor-18"))).toBe("admitted");
});

test("what cannot be replaced is refused before anything is revoked", async () => {
  const { replace, on, at, good, revocations } = await setUp();
  const long = "n".repeat(254);
  await itlsJson(on("token", long));
  expect(await itls(replace("sensor-81"))).toMatchObject(failure(1, 'Did you mean "sensor-18"'));
  expect(await itls(replace("gateway"))).toMatchObject(failure(1, "only a client"));
  expect(await itls(replace(long))).toMatchObject(failure(2, "too long for generation 1"));
  expect(await itls(replace("sensor-18", "--expires-in", "1h"))).toMatchObject(
    failure(2, "goes with --token"),
  );
  expect(await itls(on("replace", "sensor-18", "--out", at("authority.json")))).toMatchObject(
    failure(1, "folder"),
  );
  writeFileSync(at("keys/sensor-18.json"), good.export());
  expect(await itls(replace("sensor-18"))).toMatchObject(failure(1, "Move it away"));
  expect(revocations()).toEqual([]);
});
