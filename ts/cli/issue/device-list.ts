// The names in a list as an operator saved it. What could be read in two ways is refused, with its line.
import { ItlsError } from "../../errors.js";
import { decodeSaved } from "../saved-text.js";
import { visible } from "../terminal.js";
import { readJsonList, startsAsJson } from "./json-list.js";
import { checkNames, damageOf, type Entry, mayBeOtherCodePage } from "./names.js";
import { Problems } from "./problems.js";
import { filled, isTitled, type Row, readTable, type Table, USUAL_DELIMITERS } from "./table.js";

export interface ListOptions {
  readonly column?: string | undefined;
  /** False if every line is a name. */
  readonly header?: boolean | undefined;
  readonly delimiter?: string | undefined;
  readonly encoding?: string | undefined;
}

export interface DeviceList {
  readonly entries: Entry[];
  /** What was assumed, for the operator to see. */
  readonly notes: string[];
}

const WORKBOOK_SIGNATURES = ["504b0304", "d0cf11e0"];
const TOTAL = /^(grand |sub)?totals?(:|\s|$)/i;
const IN_QUOTES = "If it is one name, put it in double quotes, or give --delimiter.";

const placeOf = ({ line }: Row): string => `line ${line}`;
const shown = (cells: readonly string[]): string =>
  cells
    .slice(0, 12)
    .map((cell) => visible(cell.slice(0, 60)))
    .join(", ");

// A spreadsheet pads every row alike. A delimiter that only some rows have may be part of a name.
function narrowest(rows: readonly Row[]): number {
  return rows.reduce((least, { cells }) => Math.min(least, cells.length), Infinity);
}

function onlyNames(rows: readonly Row[], problems: Problems): Entry[] {
  const width = narrowest(rows);
  return rows.flatMap((row) => {
    const cells = filled(row);
    if (cells.length > 1 || row.cells.length > width) {
      problems.add(placeOf(row), `it has several cells, ${shown(row.cells)}. ${IN_QUOTES}`);
      return [];
    }
    return { name: cells[0] as string, place: placeOf(row) };
  });
}

/** As sensor-17 and sensor-18 are. No heading is like that beside one of its names. */
function areNumberedAlike(a: string, b: string): boolean {
  return a !== b && a.length === b.length && a.replace(/\d/g, "0") === b.replace(/\d/g, "0");
}

function withoutHeader({ rows }: Table, column: string | undefined, problems: Problems): Entry[] {
  const wide = rows.filter((row) => filled(row).length > 1);
  const [first] = rows as [Row];
  if (column !== undefined || wide.length * 2 > rows.length || wide[0] === first) {
    const likely = wide.find((row) => filled(row).length >= filled(wide.at(-1) as Row).length) ?? first;
    problems.add(
      placeOf(likely),
      `no column is headed ${visible(column ?? "name")}; this row has ${shown(filled(likely))}. ` +
        "Give the heading of the names with --column, or add a header.",
    );
    return [];
  }
  const entries = onlyNames(rows, problems);
  const [top, ...rest] = entries;
  if (top !== undefined && !rest.some(({ name }) => areNumberedAlike(name, top.name))) {
    problems.add(
      top.place,
      `${visible(top.name.slice(0, 60))} may be a heading. If it is one, give it with --column. ` +
        "If every line is a name, give --no-header.",
    );
  }
  return entries;
}

// Sorting a sheet can move its header down among the devices, which must not then pass for a title.
function looksLikeDevice(row: Row, header: Row, index: number): boolean {
  const cell = row.cells[index] ?? "";
  const width = filled(header).length;
  const isLabelled = filled(row)[0]?.endsWith(":");
  return (
    /^\S+$/.test(cell) && !isLabelled && (/[\d_-]/.test(cell) || (width > 1 && filled(row).length >= width))
  );
}

function rowProblem(row: Row, header: Row, index: number, width: number): string | undefined {
  const name = row.cells[index] ?? "";
  if (row.cells.length > width || row.cells.slice(header.cells.length).some(Boolean)) {
    return `it has more cells than the header, ${shown(row.cells)}. Put a cell with a delimiter in double quotes.`;
  }
  if (name === "") {
    return `it has no name, only ${shown(filled(row))}. Fill it in, or delete the row.`;
  }
  if (row.cells.length === 1 && USUAL_DELIMITERS.some((delimiter) => name.includes(delimiter))) {
    return `${visible(name)} is not split as the header is. Use one delimiter throughout.`;
  }
  return undefined;
}

function underHeader(table: Table, title: string, notes: string[], problems: Problems): Entry[] {
  const [header] = table.headers as [Row];
  const [index = 0, ...others] = header.cells.flatMap((cell, i) => (isTitled(cell, title) ? i : []));
  if (others.length > 0) {
    const numbers = [index, ...others].map((i) => i + 1).join(" and ");
    problems.add(
      placeOf(header),
      `columns ${numbers} are each headed ${visible(title)}. Rename all but one.`,
    );
    return [];
  }
  const above = table.rows.filter(({ line }) => line < header.line);
  // Sorting leaves no empty row, so one ends a title.
  const device = above.find(
    (row, i) => row.line === header.line - above.length + i && looksLikeDevice(row, header, index),
  );
  if (device !== undefined) {
    problems.add(
      placeOf(device),
      `${shown(filled(device))} looks like a device, but the header is below it, on ${placeOf(header)}. ` +
        "Move the header up, or delete this line.",
    );
  } else if (above.length > 0) {
    notes.push(`The header is on ${placeOf(header)}. What is above it was taken as a title.`);
  }
  const rows = table.rows.slice(above.length + 1).filter((row) => {
    // Joined exports repeat their header. With one column, that could as well be a name.
    const isRepeat = header.cells.length > 1 && isTitled(row.cells.join(), header.cells.join());
    const isRival = isTitled(row.cells[index] ?? "", title) || table.headers.includes(row);
    if (isRival && !isRepeat) {
      problems.add(placeOf(row), `this and ${placeOf(header)} both look like the header. Delete one.`);
    }
    return !isRival;
  });
  if (header.cells.length === 1) {
    return onlyNames(rows, problems);
  }
  const width = Math.max(header.cells.length, narrowest(rows));
  return rows.flatMap((row) => {
    const problem = rowProblem(row, header, index, width);
    if (problem !== undefined) {
      problems.add(placeOf(row), problem);
      return [];
    }
    return { name: row.cells[index] as string, place: placeOf(row) };
  });
}

function readRows(text: string, options: ListOptions, notes: string[], problems: Problems): Entry[] {
  const title = options.column ?? "name";
  const table = readTable(text, title, options.delimiter);
  if (table.brokenLine !== undefined) {
    problems.add(`line ${table.brokenLine}`, "a double quote is not closed at the end of its cell.");
    return [];
  }
  if (options.header === false) {
    return onlyNames(table.rows, problems);
  }
  if (table.headers.length > 0) {
    return underHeader(table, title, notes, problems);
  }
  return table.rows.length > 0 ? withoutHeader(table, options.column, problems) : [];
}

function checkGuess(guess: string, entries: readonly Entry[], notes: string[], problems: Problems): void {
  const misread = entries.find(({ name }) => mayBeOtherCodePage(name));
  const affected = entries.find(({ name }) => /[^ -~]/.test(name));
  if (misread !== undefined) {
    problems.add(
      misread.place,
      `the list is not UTF-8, and as ${guess} this is ${visible(misread.name)}. ` +
        `If that is right, give --encoding ${guess.toLowerCase()}. Otherwise give the list's own, such as ` +
        'windows-1250 or macintosh, or save it as "CSV UTF-8".',
    );
  } else if (affected !== undefined) {
    notes.push(
      `The list was read as ${guess}, which makes ${affected.place} ${visible(affected.name)}. ` +
        "If that is wrong, give --encoding.",
    );
  }
}

/** `path` is for messages. */
export function readDeviceList(bytes: Buffer, path: string, options: ListOptions = {}): DeviceList {
  const { text, guess } = decodeSaved(bytes, options.encoding);
  if (WORKBOOK_SIGNATURES.includes(bytes.toString("hex", 0, 4)) || text.includes("\0")) {
    throw new ItlsError("invalid-list", `${path} is a workbook, or is not text. Save it as "CSV UTF-8".`);
  }
  const problems = new Problems();
  const notes: string[] = [];
  const found = startsAsJson(text)
    ? readJsonList(text, options.column ?? "name", problems)
    : readRows(text, options, notes, problems);
  if (guess !== undefined) {
    checkGuess(guess, found, notes, problems);
  }
  const entries = checkNames(found, problems, damageOf);
  const last = entries.at(-1);
  if (last !== undefined && TOTAL.test(last.name)) {
    problems.add(last.place, `${visible(last.name)} looks like a row of totals. Delete it.`);
  }
  problems.throwIfAny("invalid-list", `The list ${path} needs mending.`);
  if (last === undefined) {
    throw new ItlsError("invalid-list", `The list ${path} has no names.`);
  }
  return { entries, notes };
}
