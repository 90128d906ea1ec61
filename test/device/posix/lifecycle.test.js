// Enrolment and renewal from C, against the real service.
import { readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { compactCredential } from "../../../ts/keys/compact.js";
import { Authority } from "../../../ts/node.js";
import { startPlant } from "../../fleet/plant.js";
import { DAY_MS, startGateway } from "../../support/fixtures.js";
import { saved, script, sensor, urlOf } from "./programs.js";

const said = (stdout) => ({ status: 0, stdout: `${stdout}\n`, stderr: "" });
const failed = (message) => ({ status: 1, stdout: "", stderr: expect.stringMatching(message) });

async function fleet(options) {
  const plant = await startPlant({ tcp: { port: 0 }, onError() {}, ...options });
  const url = urlOf(plant.service);
  return Object.assign(plant, {
    async enrolled(token) {
      const tokenPath = saved(token);
      const path = `${tokenPath}.bin`;
      return { path, result: await sensor("--enrol", tokenPath, path, url) };
    },
    renew: (path) => sensor("--renew", path, url),
    /** Whether the credential reaches a gateway of the plant's present authority and time. */
    async works(path) {
      const { authority, now } = plant;
      const gateway = await startGateway({
        credential: await authority.issue("gateway", { role: "server", now }),
        now,
        onError() {},
      });
      return (await sensor("--no-clock", path, urlOf(gateway), "gateway", "hello")).status === 0;
    },
  });
}

test("a token, as mail has wrapped it, gets its credential once", async () => {
  const plant = await fleet();
  const token = await plant.token("sensor-17");
  const { path, result } = await plant.enrolled(`\ufeff ${token.replace(/.{60}/g, "$&\r\n")}\r\n`);
  expect([result, statSync(path).mode & 0o777, await plant.works(path)]).toEqual([
    said("enrolled"),
    0o600,
    true,
  ]);
  expect((await plant.enrolled(token)).result).toEqual(failed("TOKEN_ENDED"));
});

test("a token that is mistyped or unknown is named, and one whose credential was not saved stays good", async () => {
  const [plant, other] = [await fleet(), await fleet()];
  const token = await plant.token("sensor-17");
  for (const text of [token.slice(0, -5), token.replace("itls1.", ""), `${token}${"A".repeat(999)}`, ""]) {
    expect((await plant.enrolled(text)).result).toEqual(failed("BAD_TOKEN"));
  }
  expect((await other.enrolled(token)).result).toEqual(failed("UNKNOWN_PSK"));
  expect(await script(urlOf(plant.service), [`enrol=${token}`])).toEqual(["enrol: NOT_SAVED"]);
  expect((await plant.enrolled(token)).result).toEqual(said("enrolled"));
});

test.each(["client", "both"])(
  "a credential of the role %s is renewed when it is due, as it was granted",
  async (role) => {
    const plant = await fleet();
    const { path } = await plant.enrolled(await plant.token("sensor-17", { role, validFor: "1y" }));
    const first = readFileSync(path);
    expect([await plant.renew(path), readFileSync(path)]).toEqual([said("not due"), first]);
    await plant.advance(240 * DAY_MS);
    expect([await plant.renew(path), await plant.renew(path)]).toEqual([said("renewed"), said("not due")]);
    expect((await plant.events()).at(-1)).toMatchObject({ event: "renew", role });
    await plant.advance(240 * DAY_MS);
    expect(await plant.works(path)).toBe(true);
  },
);

test("a device that was off for 14 months, across a rotation, renews and learns the successor", async () => {
  const plant = await fleet();
  const { path } = await plant.enrolled(await plant.token("sensor-17"));
  await plant.rotate();
  await plant.advance(430 * DAY_MS);
  expect([await plant.works(path), await plant.renew(path), await plant.works(path)]).toEqual([
    false,
    said("renewed"),
    true,
  ]);
});

test("a refusal is named, and leaves the credential as it was", async () => {
  const plant = await fleet({ grace: "30d" });
  const { path } = await plant.enrolled(await plant.token("sensor-17"));
  const { path: late } = await plant.enrolled(await plant.token("sensor-18"));
  const before = readFileSync(path);
  await plant.revoke("sensor-17");
  expect([await plant.renew(path), readFileSync(path)]).toEqual([failed("REVOKED"), before]);
  await plant.advance(500 * DAY_MS);
  expect(await plant.renew(late)).toEqual(failed("NO_COMMON_EPOCH"));
  const foreign = await (await Authority.create({ domain: "plant.example" })).issue("sensor-19");
  expect(await plant.renew(saved(compactCredential(foreign)))).toEqual(failed("UNKNOWN_AUTHORITY"));
  expect(await plant.renew(saved(foreign.export()))).toEqual(failed("is not compact"));
});
