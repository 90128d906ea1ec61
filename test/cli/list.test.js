import { readFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { ItlsCredential, renew } from "../../ts/node.js";
import { openSite } from "../fleet/site.js";
import { failure, itls, itlsJson, plant } from "./operator.js";

const DAY_MS = 86_400_000;

async function listOf({ on }, ...flags) {
  const { names } = await itlsJson(on("list", ...flags));
  return Object.fromEntries(names.map(({ name, ...status }) => [name, status]));
}

function travel(days) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + days * DAY_MS });
  onTestFinished(() => vi.useRealTimers());
}

test("shows each name's role, generation, expiry and state", async () => {
  const site = await plant();
  const { on, issue, at } = site;
  const expiryOf = async (name) =>
    (await ItlsCredential.import(readFileSync(at("keys", `${name}.json`)))).expiresAt.toJSON();
  expect((await itls(on("list"))).stdout).toBe("No name has been issued.\n");
  await itlsJson(issue("gateway", "--role", "both"));
  await itlsJson(issue("sensor-2", "sensor-10", "stolen", "--valid-for", "90d", "--threads", "1"));
  await itlsJson(on("revoke", "stolen"));
  await itlsJson(on("replace", "sensor-10", "--out", at("keys")));
  await itlsJson(on("token", "new one", "--out", at("tokens")));

  const client = { role: "client", generation: 0, renewedAt: null, state: "active" };
  expect(await listOf(site)).toEqual({
    gateway: { ...client, role: "both", expiresAt: await expiryOf("gateway") },
    "new one": { ...client, state: "enrolling", expiresAt: expect.any(String) },
    "sensor-2": { ...client, expiresAt: await expiryOf("sensor-2") },
    "sensor-10": { ...client, generation: 1, expiresAt: await expiryOf("sensor-10") },
    stolen: { ...client, state: "revoked", expiresAt: await expiryOf("stolen") },
  });
  expect((await itls(on("list"))).stdout).toMatch(
    /^Name +Role +Generation +Expires +Renewed +State\ngateway +both +0 +20.*\n"new one" .*\nsensor-2 .*\nsensor-10 /,
  );
  expect(Object.keys(await listOf(site, "--expiring", "61d"))).toEqual(["new one", "gateway"]);

  travel(130);
  const states = Object.values(await listOf(site)).map(({ state }) => state);
  expect(states).toEqual(["expired", "token-expired", "expired", "expired", "revoked"]);
});

test("a rotation brings the expiry forward, until the name has renewed", async () => {
  const site = await openSite();
  const { overlapEndsAt } = await itlsJson(site.on("rotate", "--overlap", "2d"));
  await renew((await site.service()).url, { credential: site.good });
  const names = await listOf(site);
  expect(names["sensor-18"]).toMatchObject({ expiresAt: overlapEndsAt, renewedAt: null });
  expect(names["sensor-17"].renewedAt).toBe(site.log().at(-1).time);
  expect(Object.keys(await listOf(site, "--expiring", "3d"))).toEqual(["gateway", "sensor-18"]);
});

test("needs no passphrase, and refuses a lost log", async () => {
  const env = { ITLS_PASSPHRASE: "correct horse battery staple" };
  const site = await plant({ create: [], env });
  await itlsJson(site.issue("pump"), { env });
  expect(Object.keys(await listOf(site))).toEqual(["pump"]);
  expect(await itls(site.on("list", "--expiring", "30"))).toMatchObject(failure(2, /with a unit/));
  rmSync(site.made.log);
  expect(await itls(site.on("list"))).toMatchObject(failure(1, /log/));
});
