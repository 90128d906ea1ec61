// A panel that runs a plot's points in a worker, draws them as they come, and exports them.
import type { Settings } from "../settings/settings.js";
import { html } from "../ui/dom.js";
import { download } from "../ui/export.js";
import { counted, messageOf } from "../ui/format.js";
import { button } from "../ui/parts.js";
import { Cancelled, LabWorker } from "../worker/lab-worker.js";
import type { View } from "./view.js";

export interface Plot<Point> {
  /** All that the points depend on. They are run again when it changes. */
  readonly order: { readonly seeds: number };
  readonly title: string;
  readonly subtitle: string;
  readonly total: number;
  readonly fileName: string;
  run(worker: LabWorker, report: (point: Point) => void): Promise<void>;
  draw(points: readonly Point[]): Promise<void>;
  csv(points: readonly Point[]): string;
}

const REDRAW_MS = 400;

export function plotPanel<Point>(results: HTMLElement, plotOf: (settings: Settings) => Plot<Point>): View {
  // A worker of its own, so that a long sweep holds up no other view.
  const worker = new LabWorker();
  const [title, subtitle] = [html("h2"), html("p", { class: "subtitle" })];
  const progress = html("progress", { "aria-label": "Points done" });
  const status = html("span", { id: "sweep-status", role: "status" });
  let current: { plot: Plot<Point>; points: Point[] } | undefined;

  const runOrCancel = button(
    "Cancel",
    () => (progress.hidden && current ? start(current.plot) : worker.cancel()),
    "primary",
  );
  const save = button("Export CSV", () => {
    if (current) download(current.plot.fileName, "text/csv", current.plot.csv(current.points));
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
    subtitle.textContent = plot.subtitle;
    Object.assign(progress, { max: plot.total, value: 0 });
    showState(true, "Running…");
    void plot.draw(points);
    let drawnAt = performance.now();
    let ending = `Done: ${counted(plot.total, "point")}, ${counted(plot.order.seeds, "seed")} each.`;
    try {
      await plot.run(worker, (point) => {
        progress.value = points.push(point);
        if (performance.now() - drawnAt < REDRAW_MS) return;
        drawnAt = performance.now();
        void plot.draw(points);
      });
    } catch (error) {
      const cancelled = `Cancelled after ${points.length} of ${plot.total} points.`;
      ending = error instanceof Cancelled ? cancelled : `Failed: ${messageOf(error)}`;
    }
    if (current === run) await plot.draw(points);
    if (current === run) showState(false, ending);
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
    current?.plot.draw(current.points),
  );
  const toolbar = html("div", { class: "toolbar" }, runOrCancel, save, progress, status);
  return {
    element: html("section", { class: "panel" }, title, subtitle, toolbar, results),
    update(settings) {
      const plot = plotOf(settings);
      if (JSON.stringify(plot.order) !== JSON.stringify(current?.plot.order)) void start(plot);
    },
  };
}
