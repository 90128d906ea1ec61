import { readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { failure, itls, itlsJson, plant } from "./operator.js";

async function issued() {
  const site = await plant();
  await itlsJson(site.issue("sensor-17", "--role", "both"));
  const path = site.at("keys", "sensor-17.json");
  return { ...site, path, exporting: (name, ...flags) => ["export", path, "--out", site.at(name), ...flags] };
}

test("the binary is the documented layout of the credential's own keys, in a private file", async () => {
  const { at, path, exporting } = await issued();
  const { size } = await itlsJson(exporting("key.bin"));
  const { authority, keys } = JSON.parse(readFileSync(path, "utf8"));
  const hex = (text) => Buffer.from(text, "base64url").toString("hex");
  const uint = (value, width) => value.toString(16).padStart(2 * width, "0");
  const vector = (width, digits) => uint(digits.length / 2, width) + digits;
  const table = (role) =>
    vector(3, keys.flatMap((key) => (key[role] ? uint(key.epoch, 4) + hex(key[role]) : [])).join(""));
  const head = Buffer.from("iTLC\x01\x09sensor-17\x01").toString("hex");
  expect(readFileSync(at("key.bin"), "hex")).toBe(
    head + vector(2, hex(authority)) + table("client") + table("server"),
  );
  expect(statSync(at("key.bin"))).toMatchObject({ size, mode: 0o100600 });
});

test("the C array has the same bytes", async () => {
  const { at, exporting } = await issued();
  await itlsJson(exporting("key.bin"));
  const { size } = await itlsJson(exporting("key.h", "--c-array", "KEY"));
  const header = readFileSync(at("key.h"), "utf8");
  expect(header).toContain(`static const uint8_t KEY[${size}] = {`);
  expect(Buffer.from(header.match(/0x\w\w/g).map(Number))).toEqual(readFileSync(at("key.bin")));
});

test("no file is lost to a mistake, and an array's name cannot hold code", async () => {
  const { at, file, path, exporting } = await issued();
  await itlsJson(exporting("key.bin"));
  expect(await itls(exporting("key.bin"))).toEqual(failure(1, "already exists"));
  expect((await itls(exporting("key.bin", "--overwrite"))).status).toBe(0);
  expect(await itls(["export", path, "--out", path, "--overwrite"])).toEqual(failure(2, "credential itself"));
  expect(await itls(exporting("key.h", "--c-array", "a[1]; int b"))).toEqual(failure(2, "C identifier"));
  expect(await itls(["export", file, "--out", at("other.bin")])).toEqual(failure(1, "itls-authority"));
});
