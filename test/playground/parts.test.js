// The parts of the playground that need no browser.
import { readFileSync } from "node:fs";
import { CONTENDER_IDS, record } from "itls/lab";
import { describe, expect, test } from "vitest";
import { FOLD_HEIGHT, timeAxis } from "../../playground/diagram/axis.ts";
import { explain } from "../../playground/inspector/glossary.ts";
import { rowsOf } from "../../playground/inspector/hex.ts";
import { messagesOf } from "../../playground/inspector/messages.ts";
import {
  DEFAULTS,
  FIELDS,
  readQuery,
  VIEW_SETTINGS,
  writeQuery,
} from "../../playground/settings/settings.ts";
import { csvCell } from "../../playground/views/sweep-csv.ts";

describe("settings", () => {
  test("go through a URL unchanged, and defaults are left out", () => {
    const { settings, notes } = readQuery("");
    expect([writeQuery(settings), notes]).toEqual(["", []]);
    const changed = {
      ...settings,
      contenders: ["itls-full.yuan-li", "tls-psk"],
      latency: 0,
      client: "a&b=%2C, é+#",
      cpu: { "tls-psk": [0, 0.001, 12.5] },
    };
    expect(readQuery(writeQuery(changed))).toEqual({ settings: changed, notes: [] });
  });

  test.for([
    "latency=",
    "latency=-1",
    "loss=NaN",
    "mtu=127.5",
    "view=sweeps&seeds=0",
    "seeds=500",
    "link=constructor",
    "contenders=",
    "contenders=tls-rsa.yuan-li",
    "client=a%00",
    "cpu=tls-psk:1_x",
    "cpu=__proto__:1",
    "view=live&gateway=http://127.0.0.1",
    "view=live&gateway=ws://user:password@127.0.0.1",
    "__proto__=1",
  ])("%s falls back with a note", (query) => {
    const view = new URLSearchParams(query).get("view") ?? "race";
    expect(readQuery(query)).toEqual({ settings: { ...DEFAULTS, view }, notes: [expect.any(String)] });
  });

  test("each belong to a view", () => {
    expect(new Set(["view", ...Object.values(VIEW_SETTINGS).flat()])).toEqual(new Set(Object.keys(FIELDS)));
  });

  test("are all in the docs", () => {
    const page = readFileSync(new URL("../../docs/playground.md", import.meta.url), "utf8");
    expect(Object.keys(FIELDS).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
  });
});

describe("the time axis", () => {
  test("folds a long gap, and keeps one scale on both sides of it", () => {
    const spans = [
      [0, 40],
      [45, 100],
      [5100, 5200],
    ];
    const { y, folds, ticks } = timeAxis(spans, 400 + FOLD_HEIGHT);
    expect(folds).toEqual([{ y: 200, idleMs: 5000 }]);
    expect([50, 5100, 5200].map(y)).toEqual([100, 200 + FOLD_HEIGHT, 400 + FOLD_HEIGHT]);
    expect(ticks).toEqual([0, 50, 100, 5100, 5150, 5200]);
  });

  test("stands a race that takes no time", () => {
    expect(timeAxis([[0, 0]], 400).y(0)).toBe(0);
  });
});

test.for(CONTENDER_IDS)("the inspector explains every byte of %s, once", async (id) => {
  const { records } = await record(id, { runs: 0 });
  for (const { name, trace, record } of records.flatMap(messagesOf)) {
    const names = [
      name,
      ...(trace?.fields ?? []).map((field) => field.name),
      ...record.keys.map((key) => key.label),
    ];
    expect(names.filter((each) => explain(each) === "")).toEqual([]);
    if (trace)
      expect(rowsOf(trace.bytes, trace.fields).flatMap((row) => [...row.bytes])).toEqual([...trace.bytes]);
  }
});

test.for([
  ["=1+1", "'=1+1"],
  ["+1", "'+1"],
  ["-1", "'-1"],
  [" @SUM(A1)", "' @SUM(A1)"],
  ['=A1,"x"', `"'=A1,""x"""`],
  ["sensor-17", "sensor-17"],
  [1.5, "1.5"],
  [Infinity, ""],
])("the CSV cell for %s is %s", ([cell, text]) => {
  expect(csvCell(cell)).toBe(text);
});
