import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  readFileSync,
  renameSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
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
  await log.append([]);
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

test("a longer copy that replaces it is read from the cursor", async () => {
  const log = newLog(VERSION_1);
  const { cursor } = await log.readRevocations();
  writeFileSync(`${log.path}.new`, VERSION_1 + VERSION_1.replace('"a"', '"b"'));
  renameSync(`${log.path}.new`, log.path);
  expect(await names(log, cursor)).toEqual(["b"]);
});

test("many revocations come in pages, each once", async () => {
  const log = newLog(VERSION_1);
  await log.addRevocations(
    Array.from({ length: 30_000 }, (_, i) => ({ domain: "plant.example", name: `é${i}` })),
  );
  const pages = [await log.readRevocations()];
  while (pages.at(-1).more) pages.push(await log.readRevocations(pages.at(-1).cursor));
  const found = pages.flatMap(({ revocations }) => revocations.map(({ name }) => name));
  expect([found.length, new Set(found).size]).toEqual([30_001, 30_001]);
  expect(Math.max(...pages.map(({ revocations }) => revocations.length))).toBeLessThan(13_000);
});

test("a log that is cut short during a read does not pass for whole", async () => {
  const log = newLog(VERSION_1.repeat(5000));
  const error = await failure(log.read(undefined, () => truncateSync(log.path, VERSION_1.length)));
  expect(error.message).toContain("while it was being read");
});

test("a revocation does not start a log, or a mistyped path would let everyone in", async () => {
  const log = newLog();
  expect((await failure(revoke(log, "a"))).message).toContain("no such file");
  expect(existsSync(log.path)).toBe(false);
});

test("the mark is at the end after several writers at once", async () => {
  const log = newLog(VERSION_1);
  await Promise.all(["b", "c", "d", "e", "f", "g"].map((name) => revoke(new FleetLog(log.path), name)));
  truncateSync(log.path, statSync(log.path).size - 1);
  expect((await failure(new FleetLog(log.path).readRevocations())).message).toContain("cut short");
});

test("a process with no descriptor left reads what is appended, and a copy that replaces the log", async () => {
  const log = newLog(VERSION_1);
  const program = `
    import fs from "node:fs";
    import { FleetLog } from ${JSON.stringify(pathToFileURL(join(root, "dist/fleet.js")))};
    const [path, line] = process.argv.slice(1);
    fs.writeFileSync(path + ".new", line + line.replace('"a"', '"b"') + line.replace('"a"', '"c"'));
    const [log, writer] = [new FleetLog(path), fs.openSync(path, "a")];
    let { cursor } = await log.readRevocations();
    for (const change of [() => fs.writeSync(writer, line.replace('"a"', '"b"')), () => fs.renameSync(path + ".new", path)]) {
      try { for (;;) fs.openSync(process.execPath, "r"); } catch {}
      change();
      const page = await log.readRevocations(cursor);
      cursor = page.cursor;
      fs.writeSync(1, page.revocations.map(({ name }) => name).join());
    }`;
  const command = [process.execPath, "--input-type=module", "-e", program, log.path, VERSION_1];
  expect(execFileSync("sh", ["-c", 'ulimit -n 128; exec "$@"', "-", ...command]).toString()).toBe("bc");
});

test.each([
  [undefined, "cannot be read"],
  ["", "is empty"],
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
