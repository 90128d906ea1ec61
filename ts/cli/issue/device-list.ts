// The names in a list as an operator saved it. What could be read in two ways is refused, with its line.
import { ItlsError } from "../../errors.js";
import { decodeSaved, savedEncodingOf } from "../saved-text.js";
import { visible } from "../terminal.js";
import { checkNames, damageOf, type Entry } from "./names.js";
import { Problems } from "./problems.js";
import { filled, isTitled, type Row, readTable, type Table, USUAL_DELIMITERS } from "./table.js";

export interface ListOptions {
  readonly column?: string | undefined;
  readonly delimiter?: string | undefined;
  readonly encoding?: string | undefined;
}

export interface DeviceList {
  readonly entries: Entry[];
  /** What was assumed, for the operator to see. */
  readonly notes: string[];
}

const WORKBOOK_SIGNATURES = ["504b0304", "d0cf11e0"];
const USUAL_HEADING =
  /^((device|host|sensor|client|asset|node)[ _-]?)?(names?|ids?|identity|serial([ _-]?(number|no\.?))?)$|^(devices?|sensors|hosts|mac([ _-]?address)?|imei|location|description|dev[ _-]?eui)$/i;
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
  const [top = "", ...rest] = entries.map(({ name }) => name);
  const isTitle = /\s/.test(top) && rest.length > 1 && !rest.some((name) => /\s/.test(name));
  const heading = entries.slice(0, 5).find(({ name }) => USUAL_HEADING.test(name)) ?? (isTitle && entries[0]);
  if (heading) {
    problems.add(
      heading.place,
      `${visible(heading.name)} looks like a heading. If it is one, give it with --column. ` +
        'If it is a name, put a line "name" at the top.',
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

/** `path` is for messages. */
export function readDeviceList(bytes: Buffer, path: string, options: ListOptions = {}): DeviceList {
  const encoding = options.encoding ?? savedEncodingOf(bytes);
  const text = decodeSaved(bytes, encoding);
  if (WORKBOOK_SIGNATURES.includes(bytes.toString("hex", 0, 4)) || text.includes("\0")) {
    throw new ItlsError("invalid-list", `${path} is a workbook, or is not text. Save it as "CSV UTF-8".`);
  }
  const title = options.column ?? "name";
  const table = readTable(text, title, options.delimiter);
  const problems = new Problems();
  const notes: string[] = [];
  let found: Entry[] = [];
  if (table.brokenLine !== undefined) {
    problems.add(`line ${table.brokenLine}`, "a double quote is not closed at the end of its cell.");
  } else if (table.headers.length > 0) {
    found = underHeader(table, title, notes, problems);
  } else if (table.rows.length > 0) {
    found = withoutHeader(table, options.column, problems);
    notes.push(`The list has no header, so ${visible(found[0]?.name)} was taken as its first name.`);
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
  const guessed =
    encoding === "windows-1252" && !options.encoding && entries.find(({ name }) => /[^ -~]/.test(name));
  if (guessed) {
    notes.push(
      `The list was read as Windows-1252, which makes ${guessed.place} ${visible(guessed.name)}. ` +
        "If that is wrong, give --encoding.",
    );
  }
  return { entries, notes };
}
