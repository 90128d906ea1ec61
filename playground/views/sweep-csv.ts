import { FIGURES, type SweepPoint } from "itls/lab";
import type { SweepRequest } from "../worker/jobs.js";

type Cell = string | number | undefined;

/** A spreadsheet runs a cell that begins with =, +, - or @, even in quotes, unless an apostrophe comes first. */
export function csvCell(cell: Cell): string {
  if (typeof cell !== "string") return Number.isFinite(cell) ? String(cell) : "";
  const text = /^(\s*[=+\-@]|[\t\r\n])/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export type Columns<Point> = Record<string, (point: Point) => Cell>;

export function csvOf<Point>(columns: Columns<Point>, points: readonly Point[]): string {
  const rows = points.map((point) => Object.values(columns).map((read) => csvCell(read(point))));
  return [Object.keys(columns), ...rows].map((row) => `${row.join(",")}\r\n`).join("");
}

export function sweepColumns({ options, seeds }: SweepRequest): Columns<SweepPoint> {
  return {
    figure: (point) => point.figure,
    mtu: (point) => point.mtu,
    x_label: (point) => FIGURES[point.figure].xLabel,
    x: (point) => point.x,
    contender: (point) => point.contender,
    scheme: (point) => (point.contender.startsWith("itls") ? options.scheme : undefined),
    suite: () => options.suite,
    client_name: () => options.clientName,
    server_name: () => options.serverName,
    seeds: () => seeds,
    unit: (point) => point.unit,
    median: (point) => point.median,
    p95: (point) => point.p95,
    mean: (point) => point.mean,
    unfinished: (point) => point.unfinished,
    ratio: (point) => point.ratio,
    paper_mean: (point) => point.paper,
  };
}
