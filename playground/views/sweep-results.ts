// A sweep's charts and tables.
import { CONTENDERS, FIGURES, type Figure, type FigureNumber, SWEEP_MTUS, type SweepPoint } from "itls/lab";
import { type Child, html, setChildren } from "../ui/dom.js";
import { plain, rounded } from "../ui/format.js";
import { folded, hint, legend, table } from "../ui/parts.js";
import { redraw } from "../ui/redraw.js";
import { Charts } from "./charts.js";
import { stoppedRuns } from "./plot-panel.js";
import type { Centre } from "./sweep-chart.js";

const shown = (value: number): string => (Number.isFinite(value) ? rounded(value) : "stopped");

function pointTable(label: string, { xLabel, unit }: Figure, points: readonly SweepPoint[]): HTMLElement {
  const last = unit === "ms" ? "The paper's mean" : "iTLS over this";
  const rows = points.map(({ contender, mtu, x, median, p95, mean, paper, ratio }) => [
    CONTENDERS[contender].title,
    plain(mtu),
    xLabel === "" ? "ideal" : plain(x),
    ...[median, p95, mean].map(shown),
    ratio === undefined ? paper !== undefined && plain(paper) : `${shown(ratio)}×`,
  ]);
  return table(label, ["Contender", "MTU", xLabel || "Link", `Median, ${unit}`, "p95", "Mean", last], rows);
}

function tablesOf(figure: Figure, points: readonly SweepPoint[]): Child[] {
  const published = points.filter(({ paper }) => paper !== undefined);
  const comparison = [
    html("h3", {}, "Beside the paper"),
    hint(
      "The paper measured its own prototype, on another curve and machine. Only values in its text are here.",
    ),
    pointTable("Beside the paper", figure, published),
  ];
  return [
    ...(published.length > 0 ? comparison : []),
    stoppedRuns(
      points.map(({ unfinished }) => unfinished),
      "ten minutes",
    ),
    folded("Every point", pointTable("Every point", figure, points)),
  ];
}

export class SweepResults {
  readonly #charts = new Charts(SWEEP_MTUS.map((mtu) => `MTU ${plain(mtu)}`));
  readonly #legend = html("div");
  readonly #tables = html("div", { class: "stack" });
  readonly element = html("div", { class: "stack" }, this.#charts.element, this.#legend, this.#tables);

  show(number: FigureNumber, points: readonly SweepPoint[], centre: Centre): void {
    const figure: Figure = FIGURES[number];
    void this.#charts.draw(({ drawChart }, canvas, i) => {
      const own = points.filter(({ mtu }) => mtu === SWEEP_MTUS[i]);
      drawChart(canvas, number, own, centre);
    });
    const series = figure.contenders.map((id, i) => [`series-${i}`, CONTENDERS[id].title]);
    const marks = {
      centre,
      ...(points.some(({ median, p95 }) => median !== p95) && { p95: "p95" }),
      ...(points.some(({ paper }) => paper !== undefined) && { paper: "the paper's published mean" }),
    };
    setChildren(this.#legend, legend({ ...Object.fromEntries(series), ...marks }));
    redraw(this.#tables, ...tablesOf(figure, points));
  }
}
