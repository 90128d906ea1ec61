import { appendFileSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FleetLog } from "../../ts/fleet/index.js";
import { scratchFolder } from "../scripts/scratch.js";
import { failure } from "../support/fixtures.js";

const VERSION_1 =
  '{"format":"itls-log","version":1,"time":"2026-12-25T12:00:00.000Z","event":"revoke","revocation":{"domain":"plant.example","name":"a","lastEpoch":705}}\n';

const newLog = (text) => new FleetLog(join(scratchFolder(text === undefined ? {} : { log: text }), "log"));
const revoke = (log, name) => log.addRevocations([{ domain: "plant.example", name }]);
const names = async (log, cursor) => (await log.readRevocations(cursor)).revocations.map(({ name }) => name);

test("version 1 is read, also after an editor has saved it", async () => {
  for (const text of [VERSION_1, `\ufeff${VERSION_1.trim()}\r\n\r\n`, VERSION_1.trim()]) {
    const log = newLog(text);
    expect((await log.readRevocations()).revocations).toEqual([
      { domain: "plant.example", name: "a", lastEpoch: 705 },
    ]);
    await revoke(log, "b");
    expect(await names(log)).toEqual(["a", "b"]);
  }
});

test("it is only appended to, for its owner, and a cursor gives what is new", async () => {
  const log = newLog();
  await revoke(log, "a");
  const before = readFileSync(log.path, "utf8");
  const { cursor } = await log.readRevocations();
  await Promise.all(["b", '{"format":"itls-log",'].map((name) => revoke(log, name)));
  expect(readFileSync(log.path, "utf8").startsWith(before)).toBe(true);
  expect((await names(log, cursor)).sort()).toEqual(["b", '{"format":"itls-log",']);
  expect(statSync(log.path).mode & 0o777).toBe(0o600);
});

test("an entry torn at any byte hides neither those before nor those after", async () => {
  for (let at = 1; at < VERSION_1.length - 1; at++) {
    const log = newLog(VERSION_1 + VERSION_1.replace('"a"', '"x"').slice(0, at));
    expect(await names(log)).toEqual(["a"]);
    appendFileSync(log.path, VERSION_1.replace('"a"', '"b"'));
    expect(await names(log)).toEqual(["a", "b"]);
  }
});

test("nor do two that are each torn within their first bytes", async () => {
  const log = newLog(`${VERSION_1}{{"for`);
  expect(await names(log)).toEqual(["a"]);
  appendFileSync(log.path, VERSION_1.replace('"a"', '"b"'));
  expect(await names(log)).toEqual(["a", "b"]);
});

test("a version that is no number is damage, and no reason to upgrade", async () => {
  const log = newLog(VERSION_1.replace('"version":1', '"version":"1"'));
  expect((await failure(log.readRevocations())).message).toMatch(/damaged/);
});

test("a copy that replaces it is read from the top", async () => {
  const log = newLog(VERSION_1);
  const { cursor } = await log.readRevocations();
  writeFileSync(`${log.path}.new`, VERSION_1.replace('"a"', '"b"') + VERSION_1);
  renameSync(`${log.path}.new`, log.path);
  expect(await names(log, cursor)).toEqual(["b", "a"]);
});

test("so is a backup that is copied over it and then grows", async () => {
  const log = newLog(VERSION_1 + VERSION_1.replace('"a"', '"b"'));
  const { cursor } = await log.readRevocations();
  writeFileSync(log.path, ["a", "c", "d"].map((name) => VERSION_1.replace('"a"', `"${name}"`)).join(""));
  expect(await names(log, cursor)).toEqual(["a", "c", "d"]);
});

test("a log longer than a read is read whole", async () => {
  const log = newLog();
  await log.addRevocations(
    Array.from({ length: 5000 }, (_, i) => ({ domain: "plant.example", name: `é${i}` })),
  );
  expect(new Set(await names(log)).size).toBe(5000);
});

test.each([
  [undefined, "cannot be read"],
  [`${VERSION_1}hello\n`, "damaged at line 2"],
  [VERSION_1.replace("705", "7 05"), "damaged at line 1"],
  ['{\n  "format": "itls-credential"\n}\n', "damaged at line 1"],
  [VERSION_1.replace('"version":1', '"version":2'), "Upgrade itls"],
])("a log that cannot be trusted is an error: %#", async (text, words) => {
  expect(await failure(newLog(text).readRevocations())).toMatchObject({
    code: "file-failed",
    message: expect.stringContaining(words),
  });
});
