// A saved list's rows, and which of them is the header.
import { CsvError, parse } from "csv-parse/sync";

export interface Row {
  /** Where it starts, as an editor counts. */
  readonly line: number;
  readonly cells: readonly string[];
}

export interface Table {
  /** Those that are not empty. */
  readonly rows: readonly Row[];
  /** Those of the first rows that have a cell with the title. */
  readonly headers: readonly Row[];
  /** The line of the row whose quotes ended the reading. */
  readonly brokenLine: number | undefined;
}

export const USUAL_DELIMITERS = ["\t", ";", ","];
const DELIMITERS = [...USUAL_DELIMITERS, "|"];
const ROWS_SEARCHED = 100;
const EDGE = /[\s\u200b\u200e\u200f\u202a-\u202e\u2060]/;

/** Also takes off the invisible marks that come with text copied from a page. */
export function trimmed(cell: string): string {
  let [start, end] = [0, cell.length];
  while (start < end && EDGE.test(cell.charAt(start))) {
    start++;
  }
  while (end > start && EDGE.test(cell.charAt(end - 1))) {
    end--;
  }
  return cell.slice(start, end);
}

export function isTitled(cell: string, title: string): boolean {
  const plain = (text: string): string => trimmed(text).normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
  return plain(cell) === plain(title);
}

export function filled({ cells }: Row): string[] {
  return cells.filter(Boolean);
}

function split(text: string, delimiter: string[], title: string, mostRows = -1): Table {
  const rows: Row[] = [];
  let line = 1;
  let brokenLine: number | undefined;
  try {
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      to: mostRows,
      on_record(record: string[], { lines }) {
        const cells = record.map(trimmed);
        // This is what the parser makes of a quote that was left open until some later line.
        if (cells.some((cell) => cell.startsWith('"') && cell.includes("\n"))) {
          brokenLine ??= line;
        }
        if (cells.some(Boolean)) {
          rows.push({ line, cells });
        }
        line = lines + 1;
        return mostRows < 0 ? null : record;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) {
      throw error;
    }
    brokenLine ??= line;
  }
  const headers = rows.slice(0, ROWS_SEARCHED).filter(({ cells }) => cells.some((it) => isTitled(it, title)));
  return { rows, headers, brokenLine };
}

/** The delimiter that makes the widest header. One column shows none, so then any of them splits a row. */
function delimitersOf(text: string, title: string): string[] {
  const widths = DELIMITERS.map(
    (delimiter) => split(text, [delimiter], title, ROWS_SEARCHED).headers[0]?.cells.length ?? 0,
  );
  const widest = Math.max(...widths);
  if (widest > 1) {
    return [DELIMITERS[widths.indexOf(widest)] as string];
  }
  // No spreadsheet quotes a name for its "|", so that counts only when most rows have one.
  const { rows } = split(text, ["|"], title, ROWS_SEARCHED);
  const isPiped = widest === 0 && rows.filter(({ cells }) => cells.length > 1).length * 2 > rows.length;
  return isPiped ? DELIMITERS : USUAL_DELIMITERS;
}

export function readTable(saved: string, title: string, delimiter: string | undefined): Table {
  const lines = saved.replace(/\r{1,2}\n|\r/g, "\n");
  // Excel's way to name the delimiter.
  const [hint = "", hinted] = /^"?sep=(.)"?[,;\t]*\n/i.exec(lines) ?? [];
  const text = hint === "" ? lines : `\n${lines.slice(hint.length)}`;
  const given = delimiter ?? hinted;
  return split(text, given === undefined ? delimitersOf(text, title) : [given], title);
}
