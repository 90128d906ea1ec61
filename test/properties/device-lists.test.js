import fc from "fast-check";
import { expect } from "vitest";
import { readDeviceList } from "../../ts/cli/issue/device-list.js";
import { fileNameOf } from "../../ts/cli/issue/file-name.js";
import { nameProblem } from "../../ts/keys/name.js";
import { attempt, bytes, names, property } from "./support.js";

const textOf = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 8 });

const sheets = fc.record({
  rows: fc.array(fc.tuple(textOf("ab ,;|\"é='"), textOf('ab ,;\t"\n')), { minLength: 1, maxLength: 8 }),
  column: fc.nat(1),
  delimiter: fc.constantFrom(",", ";", "\t"),
  newline: fc.constantFrom("\n", "\r\n", "\r"),
  quotesAll: fc.boolean(),
  encode: fc.constantFrom(
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\ufeff${text}`),
    (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
    (text) => Buffer.from(text, "latin1"),
  ),
});

property("a spreadsheet's export gives exactly its names", 400, [sheets], (sheet) => {
  const { column, delimiter, newline, quotesAll, encode } = sheet;
  // In a code page, a word of accents alone could be Cyrillic.
  const rows = sheet.rows.map(([name, remark], i) => [`d${name.replace(/é+/g, "a$&")}${i}`, `r${remark}`]);
  const cell = (text) =>
    quotesAll || /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
  const line = (cells) => (column === 0 ? cells : cells.toReversed()).map(cell).join(delimiter) + newline;
  const { entries } = readDeviceList(encode([["Name", "Remark"], ...rows].map(line).join("")), "list.csv");
  expect(entries.map(({ name }) => name)).toEqual(rows.map(([name]) => name));
});

const PIECES = ["name", "sep=", "a-1", "A-1", "b 2", "é", "\u001b", "\ufeff", ...'\n\n\r,;\t|" '];
const scribbles = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 24, size: "max" })
  .map((all) => all.join(""));

property(
  "any file is refused with no escape in the words, or gives valid names that differ",
  600,
  [
    fc.oneof(
      bytes(40),
      scribbles,
      scribbles.map((text) => `name\n${text}`),
    ),
  ],
  async (file) => {
    const { value, error } = await attempt(
      () => readDeviceList(Buffer.from(file), "list.csv"),
      "invalid-list",
    );
    expect(error?.message ?? value.notes.join()).not.toMatch(/(?!\n)\p{Cc}/u);
    const found = value?.entries.map(({ name }) => name) ?? [];
    expect(found.filter(nameProblem)).toEqual([]);
    expect(new Set(found.map((name) => name.toLowerCase())).size).toBe(found.length);
  },
);

property("each name has a harmless file name of its own", 500, [fc.uniqueArray(names)], (list) => {
  const files = list.map(fileNameOf);
  expect(new Set(files).size).toBe(list.length);
  for (const file of files) expect(file).toMatch(/^\w[\w.@~-]{0,200}\.json$/);
});
