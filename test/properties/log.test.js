import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect } from "vitest";
import { FleetLog } from "../../ts/fleet/log.js";
import { attempt, cuts, damagedFiles, names, property, scratchFolder, splitAt } from "./support.js";

const LOOKS_LIKE_AN_ENTRY = '{"format":"itls-log","version":1}';

const revoking = (name) => ({ event: "revoke", revocation: { domain: "plant", name } });
const nameLists = fc.array(fc.oneof(names, fc.constant(LOOKS_LIKE_AN_ENTRY)), { minLength: 1, maxLength: 5 });

async function logOf(list) {
  const log = new FleetLog(join(scratchFolder(), "log"));
  await log.append(list.map(revoking));
  return log;
}

async function namesIn(log, after) {
  const { revocations, cursor } = await log.readRevocations(after);
  return { found: revocations.map(({ name }) => name), cursor };
}

property(
  "a reader that follows a growing log misses nothing",
  60,
  [nameLists, cuts],
  async (list, places) => {
    const whole = readFileSync((await logOf(list)).path);
    const log = await logOf([]);
    const [heard, page] = [new Set(), {}];
    for (const piece of splitAt(whole, places)) {
      appendFileSync(log.path, piece);
      Object.assign(page, await namesIn(log, page.cursor));
      for (const name of page.found) heard.add(name);
    }
    expect([...heard]).toEqual([...new Set(list)]);
    expect((await namesIn(log, page.cursor)).found).toEqual([]);
  },
);

property(
  "a write that is torn anywhere loses only itself",
  100,
  [nameLists, fc.array(fc.tuple(names, fc.nat()), { minLength: 1, maxLength: 3 })],
  async (list, tears) => {
    const log = await logOf(list);
    for (const [name, place] of tears) {
      const line = Buffer.from(JSON.stringify({ format: "itls-log", version: 1, ...revoking(name) }));
      appendFileSync(log.path, line.subarray(0, place % line.length));
      expect((await namesIn(log)).found).toEqual(list);
    }
    await log.append([revoking("later")]);
    expect((await namesIn(log)).found).toEqual([...list, "later"]);
  },
);

const LINE = JSON.stringify({
  format: "itls-log",
  version: 1,
  time: "2026-01-01T00:00:00Z",
  ...revoking("a"),
});

property("a damaged line fails the read, or hides no other line", 200, [damagedFiles(LINE)], async (line) => {
  const log = new FleetLog(join(scratchFolder(), "log"));
  writeFileSync(log.path, Buffer.concat([Buffer.from(`${LINE}\n`), line, Buffer.from(`\n${LINE}\n`)]));
  const entries = [];
  const { error } = await attempt(() => log.read(undefined, (entry) => entries.push(entry)), "file-failed");
  const intact = entries.filter((entry) => JSON.stringify({ format: "itls-log", ...entry }) === LINE);
  expect(intact.length).toBeGreaterThanOrEqual(error ? 1 : 2);
});
