import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { readDeviceList } from "../../ts/cli/issue/device-list.js";
import { fileNameOf } from "../../ts/cli/issue/file-name.js";

const read = (saved, options) => readDeviceList(Buffer.from(saved), "devices.csv", options);
const namesIn = (saved, options) => read(saved, options).entries.map(({ name }) => name);

const NAMES = ["sensor-17", "007", "Küche €", "=1+1", "../up"];
const CSV = 'id,name,place\n1,sensor-17,"Hall 1, north"\n2,007,\n3,Küche €,b\n4,=1+1,c\n5,../up,d\n';
const SEMICOLONS = "id;name;place\n1;sensor-17;Hall 1, north\n2;007;\n3;Küche €;b\n4;=1+1;c\n5;../up;d\n";
const TSV = SEMICOLONS.replaceAll(";", "\t");
const LINES = `${NAMES.join("\n")}\n`;
const RECORDS = NAMES.map((name, id) => ({ id, Name: name, tags: { name: "no" } }));
const utf16 = (text) => Buffer.from(text, "utf16le");
const ansi = (text) => Buffer.from(text.replace("€", "\x80"), "latin1");

describe("gives the same names", () => {
  test.each(
    Object.entries({
      CSV,
      "CSV UTF-8 from Excel": `\ufeff${CSV.replaceAll("\n", "\r\n")}`,
      "Windows-1252 with semicolons": ansi(SEMICOLONS),
      "Excel's Unicode text": utf16(`\ufeff${TSV.replaceAll("\n", "\r\n")}`),
      "UTF-16 with no BOM": utf16(CSV),
      "big-endian UTF-16": utf16(`\ufeff${CSV}`).swap16(),
      "CR alone": CSV.replaceAll("\n", "\r"),
      "CR CR LF, and no last newline": CSV.trimEnd().replaceAll("\n", "\r\r\n"),
      "decomposed accents": CSV.normalize("NFD"),
      "empty rows": `\n,,\n${CSV.replace("3,", " \n,,\n3,")},,\n\n`,
      "a title and a date": `Devices, all halls;;\nExported:;2026-12-01;\n;;\n${SEMICOLONS}`,
      "a sep= line": `sep=;\r\n${SEMICOLONS}`,
      "a header in capitals": CSV.replace("name", " NAME "),
      "stray spaces": SEMICOLONS.replaceAll(";", "\u00a0 ; \u200b"),
      "spaces around quotes": CSV.replace(/,(name|007),/g, ', "$1" ,'),
      "an empty first column": TSV.replace(/^(?=.)/gm, "\t").replace("\t2\t", "\t\t"),
      "trailing delimiters": CSV.replaceAll("\n", ",\n"),
      "a repeated header": CSV.replace("3,", "ID,Name,Place\n3,"),
      "quotes and newlines in another column": CSV.replace(",b", ',5" pipe').replace(",c", ',"two\r\nlines"'),
      "a JSON array of names": JSON.stringify(NAMES),
      "JSON from PowerShell": utf16(
        `\ufeff${JSON.stringify(RECORDS, undefined, 4).replaceAll("\n", "\r\n")}`,
      ),
      "an array within an object": JSON.stringify({ devices: RECORDS, count: 5, nextToken: null }),
      "JSON Lines": `${RECORDS.map((record) => JSON.stringify(record)).join("\r\n")}\r\n\r\n`,
      "one column with a title": `Devices\n\nName\n${LINES}`,
    }),
  )("from %s", (_, saved) => {
    expect(namesIn(saved)).toEqual(NAMES);
  });

  test.each([LINES, utf16(`\ufeff${LINES.replaceAll("\n", "  \r\n\r\n")}`), LINES.replaceAll("\n", ";;\n")])(
    "from lines that are said to have no header, %#",
    (saved) => {
      expect(namesIn(saved, { header: false })).toEqual(NAMES);
    },
  );

  test("from lines that are numbered alike", () => {
    expect(namesIn("sensor-17\ngateway\nsensor-18\n")).toEqual(["sensor-17", "gateway", "sensor-18"]);
  });

  test("when a long list has its first accent at its end", () => {
    const text = `name\n${Array.from({ length: 20_000 }, (_, i) => `sensor-no-${i}\n`).join("")}Küche\n`;
    expect([namesIn(text).at(-1), namesIn(ansi(text)).at(-1)]).toEqual(["Küche", "Küche"]);
  });

  test("from JSON that escapes all but ASCII, with no note", () => {
    expect(read('["\\u5009\\u5eab\\u4e00"]')).toMatchObject({ entries: [{ name: "倉庫一" }], notes: [] });
  });

  test("but not from ASCII that one stray NUL makes look like UTF-16", () => {
    expect(() => namesIn("name\nsensor-17\0\nKühlraum-2\npump\n", { header: false })).toThrow(
      /not UTF-8|not text/,
    );
  });

  test("with a column, a delimiter or an encoding given", () => {
    expect(namesIn(CSV.replace("name", "Serial  No"), { column: "serial no" })).toEqual(NAMES);
    expect(namesIn("name\nPump, north\n", { delimiter: ";" })).toEqual(["Pump, north"]);
    expect(namesIn(iconv.encode("name\nДатчик", "cp1251"), { encoding: "windows-1251" })).toEqual(["Датчик"]);
    expect(namesIn('{"things":[{"thingName":"pump"}]}', { column: "thingName" })).toEqual(["pump"]);
  });

  test("with what only looks like a delimiter or a formula", () => {
    const names = ["=cmd|' /C calc'!A0", '=HYPERLINK("x")', "@a", "+1", "12E45", "倉庫\u3000一"];
    expect(namesIn(names.join("\n"), { header: false })).toEqual(names);
    expect(namesIn('name\n"a,b"\n"say ""x"""\n')).toEqual(["a,b", 'say "x"']);
  });

  test("and says what it assumed", () => {
    expect(read(CSV).notes).toEqual([]);
    expect(read(ansi(`Devices\n${CSV}`)).notes.join()).toMatch(/header is on line 2.*1252.*line 5 "Küche €"/);
  });
});

test.each([
  ['name,note\r\na,"two\r\nlines"\r\n\r\nb,\r\na,\r\n', 'line 6: "a" is a duplicate of line 2'],
  ["é\ne\u0301\n", 'line 2: "é" is a duplicate of line 1'],
  ["pump\nPump\n", 'line 2: "Pump" differs only in case from "pump" (line 1)'],
  ["Title\nname,id,Name\na,1,b\n", 'line 2: columns 1 and 3 are each headed "name"'],
  ["Title\nid;device\n1;a\n2;b\n", 'line 2: no column is headed "name"; this row has "id", "device"'],
  ["id|device\n1|a\n", 'line 1: no column is headed "name"'],
  ["Name,Jo Smith\nid,name\n1,a\n", "line 2: this and line 1 both look like the header"],
  ["gateway,roof\nname,place\npump,yard\n", 'line 1: "gateway", "roof" looks like a device'],
  ["a-1\nname\na-2\n", 'line 1: "a-1" looks like a device'],
  ["Hall 1 sensors\na\nb\n", 'line 1: "Hall 1 sensors" may be a heading'],
  ["name\na\n(1 row)\n", 'line 3: "(1 row)" looks like a comment or markup'],
  ["name\n=====\na\n", 'line 2: "=====" looks like a comment or markup'],
  ["- a-1\n- a-2\n", 'line 1: "- a-1" looks like a comment or markup'],
  ["<li>a-1</li>\n<li>a-2</li>\n", 'line 1: "<li>a-1</li>" looks like a comment or markup'],
  ["id,name\n1,<b>a</b>&nbsp;\n", 'line 2: "<b>a</b>&nbsp;" has HTML or Markdown'],
  ["id,name\n1,R&amp;D-1\n", 'line 2: "R&amp;D-1" has HTML or Markdown'],
  ["id,name\n1,**a-1**\n", 'line 2: "**a-1**" has HTML or Markdown'],
  ["id,name\n1,`a-1`\n", 'line 2: "`a-1`" has HTML or Markdown'],
  ['[{"deviceId":"a","etag":"b"}]', 'item 1: it has no member "name"; it has "deviceId", "etag"'],
  ['{"name":"a"}\n{"name":"b"', "line 2: it is not a JSON value"],
  ['[\n"a-1",\n"a-2",\n]', "line 1: it is not a JSON value"],
  ['{"name":"a"}\n{"name":null}', "line 2: its name is not a string"],
  ["[12345678901234567890]", "item 1: its name is not a string"],
  ['{"name":"hall","devices":["a"]}', 'could be this object or its "devices"'],
  ['{"things":["a"],"nextToken":"x"}', '"nextToken" shows that this is only one page'],
  ['```json\n["a"]\n```', "line 1: it is not a JSON value"],
  ["[]", "has no names"],
  [iconv.encode("name\nДатчик-1\n", "cp1251"), 'as Windows-1252 this is "Äàò÷èê-1". If that is right'],
  ["a\nPump, north\nb\n", "line 2: it has several cells"],
  ["name\na\n<b>b</b>&nbsp;\n", "line 3: it has several cells"],
  ["name,place\nPump, north,yard\n", "line 2: it has more cells than the header"],
  ["name,place\na,yard\nPump, north,\n", "line 3: it has more cells than the header"],
  ["name,place\na,yard\nb;roof\n", 'line 3: "b;roof" is not split as the header is'],
  ["name,place\n,yard\n", "line 2: it has no name"],
  ['name,place\na,"yard\nb,roof\n', "line 2: a double quote is not closed"],
  ['name,place\na,"yard\nb,"roof"\nc,x\n', "line 2: a double quote is not closed"],
  ["name,count\na,1\nTotal,1\n", 'line 3: "Total" looks like a row of totals'],
  ["name\n1.23E+15\n", 'line 2: "1.23E+15" is a long number that a spreadsheet has rounded'],
  ["name;n\n3,56938E+14;1\n", 'line 2: "3,56938E+14" is a long number'],
  ["name,weight\n-,kg\na,1\n", 'line 2: "-" stands for no name'],
  ["name\n1-Mar\n", 'line 2: "1-Mar" has been made a date'],
  ["name\n#N/A\n", 'line 2: "#N/A" is a spreadsheet\'s error'],
  ["```csv\nname\na\n```\n", 'line 4: "```" looks like a comment or markup'],
  ["name\nKÃ¼che\n", 'line 2: "KÃ¼che" is UTF-8 that was read as Windows-1252'],
  [Buffer.concat([ansi("Büro\n"), Buffer.from("Küche\n")]), 'line 2: "KÃ¼che" is UTF-8'],
  ["name\nB\ufffdro\n", 'line 2: "B\ufffdro" has a character that was lost'],
  ["name\na\u202eb\n", 'line 2: "a\\u{202e}b" has an invisible character'],
  ["name\na\x1b[2J\n", "line 2: a name must have no control character"],
  [`name\n${"é".repeat(128)}\n`, "line 2: a name must be at most 255 bytes"],
  ["PK\x03\x04", "is a workbook"],
  ["name,place\n", "has no names"],
  ["", "has no names"],
])("refuses %j", (saved, message) => {
  expect(() => read(saved)).toThrow(
    expect.objectContaining({ code: "invalid-list", message: expect.stringContaining(message) }),
  );
});

describe("a list in a code page", () => {
  const listOf = (name, encoding) => iconv.encode(`id;name\r\n1;sensor-1\r\n2;${name}\r\n`, encoding);

  test.each([
    "Küche",
    "Straße",
    "café",
    "Almacén",
    "Baño-2",
    "São Paulo",
    "Måler",
    "Zoë",
    "Hall – 1",
    "ÖLTANK",
  ])("gives %s from Windows-1252", (name) =>
    expect(namesIn(listOf(name, "windows-1252"))).toEqual(["sensor-1", name]),
  );

  test.each(
    Object.entries({
      "windows-1250":
        "Čerpadlo Łódź Kotłownia Měřič Kuchyň Węzeł Poznań Słońce Hűtő Kuća Bucătărie Šachta Garáž",
      "windows-1251": "д-1 зон Цех-A",
      "windows-1252": "Køkken Chaudière Forêt",
      "windows-1253": "Αντλία",
      "windows-1254": "Işık Soğutucu Kapı",
      macintosh: "Küche café Gerät Köln Öl Ärger Straße Baño Chaudière Måler",
      cp850: "Küche Gerät café Baño Köln",
      shift_jis: "倉庫 センサー",
      gbk: "温度",
    }).flatMap(([encoding, names]) => names.split(" ").map((name) => [name, encoding])),
  )("gives %s from %s only when that is said", (name, encoding) => {
    expect(() => read(listOf(name, encoding))).toThrow(/line 3: .*--encoding/);
    expect(namesIn(listOf(name, encoding), { encoding })).toEqual(["sensor-1", name]);
  });
});

test.each(["thingName", "deviceId", "dev_eui", "Gerät", "Column1", "0", "ids.device_id"])(
  "a column headed %s is read only when that is said",
  (heading) => {
    const saved = `${heading}\nsensor-17\nsensor-18\n`;
    expect(() => read(saved)).toThrow(`line 1: "${heading}" may be a heading`);
    expect(namesIn(saved, { column: heading })).toEqual(["sensor-17", "sensor-18"]);
  },
);

test("reports many problems at once, and counts the rest", () => {
  expect(() => read("a\n".repeat(30), { header: false })).toThrow(/line 2: .*line 21: .*and 9 more$/s);
});

describe("a file's name", () => {
  test.each(["sensor-17", "007", "A4_CF.12", "jo@plant.example", "console"])("is plain for %s", (name) => {
    expect(fileNameOf(name)).toBe(`${name}.json`);
  });

  test("never changes", () => {
    expect(fileNameOf("../up")).toBe("up~8c722b8ae2c9de45.json");
    expect(fileNameOf("Kühlraum-2")).toBe("Kuhlraum-2~7148b14ea1f24891.json");
  });

  test("is safe and distinct everywhere", () => {
    const long = ["a".repeat(255), `${"a".repeat(254)}b`, "語".repeat(85), `${"a".repeat(100)}!`];
    const odd = [
      "..",
      ".",
      "/",
      "a/b",
      "a\\b",
      "a:b",
      "a b",
      "a.",
      ".a",
      "-rf",
      "=a",
      "CON",
      "nul.x",
      "COM¹",
    ];
    const files = [...long, ...odd, "up~8c722b8ae2c9de45", "../up"].map(fileNameOf);
    for (const file of files) {
      expect(file).toMatch(/^[a-z0-9][a-z0-9-]{0,47}~[0-9a-f]{16}\.json$/i);
    }
    expect(new Set(files.map((file) => file.toLowerCase())).size).toBe(files.length);
  });
});
