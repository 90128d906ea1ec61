// A panel that runs a plot's points in a worker, draws them as they come, and exports them.
import type { Settings } from "../settings/settings.js";
import { type Child, html } from "../ui/dom.js";
import { messageOf } from "../ui/errors.js";
import { download } from "../ui/export.js";
import { counted } from "../ui/format.js";
import { button, subtitle } from "../ui/parts.js";
import { Cancelled, LabWorker } from "../worker/lab-worker.js";
import { type Columns, csvOf } from "./sweep-csv.js";
import type { View } from "./view.js";

export interface Plot<Point> {
  /** All that the points depend on. They are run again when it changes. */
  readonly request: { readonly seeds: number };
  readonly title: string;
  readonly subtitle: string;
  readonly total: number;
  /** Without its extension. */
  readonly fileName: string;
  readonly columns: Columns<Point>;
  run(worker: LabWorker, report: (point: Point) => void): Promise<void>;
  draw(points: readonly Point[]): void;
}

const REDRAW_MS = 400;

/** Says how many runs the emulator cut short, given their number at each point. */
export function stoppedRuns(counts: readonly number[], limit: string): Child {
  const total = counts.reduce((sum, count) => sum + count, 0);
  const effect = "They count as the slowest in a median or p95, and a mean time leaves them out.";
  return (
    total > 0 &&
    html("p", { class: "problem" }, `${counted(total, "run")} stopped at the limit of ${limit}. ${effect}`)
  );
}

/** A plot that was cancelled or failed says so in its file's name, and in a column that the whole plot lacks. */
function exportCsv<Point>({ fileName, columns, total }: Plot<Point>, points: readonly Point[]): void {
  const isWhole = points.length === total;
  const partial = () => `${points.length} of ${total} points`;
  const text = csvOf(isWhole ? columns : { ...columns, partial }, points);
  download(`${fileName}${isWhole ? "" : "-partial"}.csv`, "text/csv", text);
}

export function plotPanel<Point>(results: HTMLElement, plotOf: (settings: Settings) => Plot<Point>): View {
  // A worker of its own, so that a long sweep holds up no other view.
  const worker = new LabWorker();
  const [title, method] = [html("h2"), subtitle()];
  const progress = html("progress", { "aria-label": "Points done" });
  const status = html("span", { id: "sweep-status", role: "status" });
  let current: { plot: Plot<Point>; points: Point[] } | undefined;

  const runOrCancel = button(
    "Cancel",
    () => (progress.hidden && current ? start(current.plot) : worker.cancel()),
    "primary",
  );
  const save = button("Export CSV", () => {
    if (current) exportCsv(current.plot, current.points);
  });

  function showState(isRunning: boolean, text: string): void {
    runOrCancel.textContent = isRunning ? "Cancel" : "Run again";
    progress.hidden = !isRunning;
    save.disabled = isRunning || current?.points.length === 0;
    status.textContent = text;
  }

  async function start(plot: Plot<Point>): Promise<void> {
    worker.cancel();
    const points: Point[] = [];
    const run = { plot, points };
    current = run;
    title.textContent = plot.title;
    method.textContent = plot.subtitle;
    Object.assign(progress, { max: plot.total, value: 0 });
    showState(true, "Running…");
    plot.draw(points);
    let drawnAt = performance.now();
    let ending = `Done: ${counted(plot.total, "point")}, ${counted(plot.request.seeds, "seed")} each.`;
    try {
      await plot.run(worker, (point) => {
        progress.value = points.push(point);
        if (performance.now() - drawnAt < REDRAW_MS) return;
        drawnAt = performance.now();
        plot.draw(points);
      });
    } catch (error) {
      const after = `after ${points.length} of ${plot.total} points, so these results are partial.`;
      ending = error instanceof Cancelled ? `Cancelled ${after}` : `Failed ${after} ${messageOf(error)}`;
    }
    if (current !== run) return;
    plot.draw(points);
    showState(false, ending);
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
    current?.plot.draw(current.points),
  );
  const toolbar = html("div", { class: "toolbar" }, runOrCancel, save, progress, status);
  return {
    element: html("section", { class: "panel" }, title, method, toolbar, results),
    update(settings) {
      const plot = plotOf(settings);
      if (JSON.stringify(plot.request) !== JSON.stringify(current?.plot.request)) void start(plot);
    },
  };
}
