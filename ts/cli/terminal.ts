export type Terminal = Pick<NodeJS.Process, "stdin" | "stdout" | "stderr" | "env">;

const ERASE_LINE = "\r\x1b[K";
const QUIET_MS = 2000;

/** Shows on stderr how far the work is: in place on a terminal, and elsewhere as a line every few seconds. */
export class Progress {
  readonly #stderr: Terminal["stderr"];
  #shownAt = performance.now();

  constructor({ stderr }: Terminal) {
    this.#stderr = stderr;
  }

  show(text: string): void {
    if (this.#stderr.isTTY) {
      this.#stderr.write(ERASE_LINE + text);
    } else if (performance.now() - this.#shownAt >= QUIET_MS) {
      this.#shownAt = performance.now();
      this.#stderr.write(`${text}\n`);
    }
  }

  end(): void {
    if (this.#stderr.isTTY) {
      this.#stderr.write(ERASE_LINE);
    }
  }
}

/** Prints a command's result: as JSON with --json, and otherwise as text. */
export function printResult(
  terminal: Terminal,
  flags: { json?: boolean },
  result: object,
  text: string,
): void {
  terminal.stdout.write(`${flags.json ? JSON.stringify(result, undefined, 2) : text}\n`);
}

/** A line for each label that has a value, with the values aligned. */
export function labelled(values: Record<string, Cell>): string {
  const rows = Object.entries(values).filter(([, value]) => value !== undefined);
  const width = Math.max(...rows.map(([label]) => label.length));
  return rows.map(([label, value]) => `${label.padEnd(width)}  ${value}`).join("\n");
}

export function note({ stderr }: Terminal, text: string): void {
  stderr.write(`note: ${text}\n`);
}

/** In quotes, with an escape for whatever a terminal would hide or obey. */
export function visible(text = ""): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(text).replace(/(?! )[\p{C}\p{Z}]/gu, escaped);
}

export type Cell = string | number | undefined;

/** A number to one decimal place. Infinity and NaN stand for runs that never finished. */
export function decimal(value: number | undefined, places = 1): string | undefined {
  return value === undefined || Number.isFinite(value) ? value?.toFixed(places) : "never";
}

/** The first column is aligned left and the others right. One that is empty all the way down is left out. */
export function table<Row>(rows: readonly Row[], columns: Record<string, (row: Row) => Cell>): string {
  const filled = Object.entries(columns)
    .map(([title, cellOf]) => [title, ...rows.map((row) => String(cellOf(row) ?? ""))])
    .filter((cells) => cells.slice(1).some(Boolean));
  const padded = filled.map((cells, i) => {
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
    return cells.map((cell) => (i === 0 ? cell.padEnd(width) : cell.padStart(width)));
  });
  const lineAt = (i: number): string => padded.map((cells) => cells[i]).join("  ");
  return Array.from({ length: rows.length + 1 }, (_, i) => lineAt(i).trimEnd()).join("\n");
}

/** The library's advice names its own options. */
export function withFlagNames(message: string): string {
  return message
    .replace("handshakeTimeoutMs", "--handshake-timeout")
    .replace(/\{ role: "(\w+)" \}/, "--role $1");
}
