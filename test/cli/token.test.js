import { readdirSync, readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { readToken } from "../../ts/keys/token.js";
import { failure, itls, itlsJson, plant } from "./operator.js";

test("a list gets a secret file for each name, and none is overwritten", async () => {
  const { at, on, log } = await plant({ files: { "list.csv": "Name;Site\r\n007;a\r\n../x;b\r\n" } });
  const make = on("token", "--from", at("list.csv"), "--out", at("tokens"));
  const { tokens } = await itlsJson(make);
  expect(tokens.map(({ file }) => readToken(readFileSync(file, "utf8")).name)).toEqual(["007", "../x"]);
  expect(readdirSync(at("tokens")).map((name) => statSync(at("tokens", name)).mode & 0o777)).toEqual([
    0o600, 0o600,
  ]);
  expect(await itls(make)).toEqual(failure(1, "already exists"));
  expect(log()).toHaveLength(2);
});

test("a cancelled token leaves its name free", async () => {
  const { on, log } = await plant();
  const { id } = readToken((await itls(on("token", "sensor-17"))).stdout);
  expect(await itlsJson(on("token", "sensor-17", "--cancel"))).toEqual({ cancelled: 1, issued: [] });
  expect(log().at(-1)).toMatchObject({ event: "token-used", token: id, cancelled: true });
  expect((await itls(on("token", "sensor-17"))).status).toBe(0);
});

test("a name that has only a token is revoked for this epoch, not for ever", async () => {
  const { on, made } = await plant();
  await itls(on("token", "sensor-17"));
  expect((await itlsJson(on("revoke", "sensor-17"))).revoked).toMatchObject([
    { lastEpoch: made.epoch, known: true },
  ]);
});
