// Charts, drawn by Chart.js: one MTU's half of a figure, and summaries against loss.
import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartDataset,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  PointElement,
  Tooltip,
} from "chart.js";
import { CONTENDERS, FIGURES, type Figure, type FigureNumber, type Summary, type SweepPoint } from "itls/lab";
import { plain, rounded } from "../ui/format.js";

Chart.register(BarController, BarElement, LineController, LineElement, PointElement);
Chart.register(CategoryScale, LinearScale, LogarithmicScale, Tooltip);

export type Centre = "median" | "mean";
type Dataset = ChartDataset<"line" | "bar", (number | null)[]>;

const colour = (name: string): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const drawable = (value: number | undefined): number | null =>
  Number.isFinite(value) ? (value as number) : null;

const SOLID = { borderWidth: 2.5, pointRadius: 2.5 };
const DASHED = { borderWidth: 1.25, borderDash: [4, 4], pointRadius: 0 };

function seriesOf(label: string, index: number, values: readonly (number | undefined)[]) {
  const tone = colour(`series-${index}`);
  return { label, data: values.map(drawable), borderColor: tone, backgroundColor: tone };
}

function lines({ contenders, xs }: Figure, points: readonly SweepPoint[], centre: Centre): Dataset[] {
  return contenders.flatMap((contender, i) => {
    const own = xs.map((x) => points.find((point) => point.contender === contender && point.x === x));
    const series = (name: string, key: Centre | "p95" | "paper") =>
      seriesOf(
        `${CONTENDERS[contender].title}: ${name}`,
        i,
        own.map((point) => point?.[key]),
      );
    const hollow = {
      backgroundColor: "transparent",
      pointStyle: "rectRot",
      pointRadius: 7,
      pointHoverRadius: 9,
    };
    return [
      { ...series(centre, centre), ...SOLID },
      { ...series("p95", "p95"), ...DASHED },
      { ...series("the paper's mean", "paper"), ...hollow, showLine: false, borderWidth: 2 },
    ];
  });
}

/** The first contender is the line at 1. */
function ratios({ contenders, xs }: Figure, points: readonly SweepPoint[]): Dataset[] {
  return contenders.map((contender, i) => ({
    ...seriesOf(
      `iTLS over ${CONTENDERS[contender].title}:`,
      i,
      xs.map((x) => points.find((point) => point.contender === contender && point.x === x)?.ratio),
    ),
    borderWidth: i === 0 ? 1.25 : 2.5,
    pointRadius: i === 0 ? 0 : 2.5,
  }));
}

function bars({ contenders }: Figure, points: readonly SweepPoint[], centre: Centre): Dataset[] {
  const data = contenders.map((id) => drawable(points.find(({ contender }) => contender === id)?.[centre]));
  return [{ label: centre, data, backgroundColor: contenders.map((_, i) => colour(`series-${i}`)) }];
}

interface Frame {
  readonly type: "bar" | "line";
  readonly labels: (string | string[])[];
  readonly xLabel: string;
  readonly yLabel: string;
  readonly isLogarithmic: boolean;
  readonly fromZero?: boolean;
  /** Follows a value in a tooltip. */
  readonly unit: string;
}

function draw(canvas: HTMLCanvasElement, frame: Frame, datasets: Dataset[]): void {
  const axis = (text: string) => ({
    title: { display: text !== "", text, color: colour("muted") },
    grid: { color: colour("line") },
    ticks: { color: colour("muted") },
  });
  const y = axis(frame.yLabel);
  const powersOfTen = (value: string | number) =>
    Number.isInteger(Math.log10(+value)) ? plain(+value) : null;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: frame.type,
    data: { labels: frame.labels, datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: axis(frame.xLabel),
        y: frame.isLogarithmic
          ? { ...y, type: "logarithmic", ticks: { ...y.ticks, callback: powersOfTen } }
          : { ...y, beginAtZero: frame.fromZero ?? frame.type === "bar" },
      },
      plugins: {
        tooltip: {
          callbacks: {
            label: ({ dataset, raw }) => `${dataset.label} ${rounded(raw as number)}${frame.unit}`,
          },
        },
      },
    },
  });
}

export function drawChart(
  canvas: HTMLCanvasElement,
  number: FigureNumber,
  points: readonly SweepPoint[],
  centre: Centre,
): void {
  const figure: Figure = FIGURES[number];
  const isBars = figure.xs.length === 1;
  const isRatio = figure.unit !== "ms";
  const datasets = (isRatio ? ratios : isBars ? bars : lines)(figure, points, centre);
  // A log scale has no place for a time that was too short for this device's clock.
  const isLogarithmic = !isBars && !isRatio && !datasets.some(({ data }) => data.includes(0));
  const frame: Frame = {
    type: isBars ? "bar" : "line",
    labels: isBars ? figure.contenders.map((id) => CONTENDERS[id].title.split(", ")) : figure.xs.map(plain),
    xLabel: figure.xLabel,
    yLabel: isRatio
      ? "iTLS's exchanges over each one's"
      : isLogarithmic
        ? `${figure.unit}, log scale`
        : figure.unit,
    isLogarithmic,
    unit: isRatio ? "×" : ` ${figure.unit}`,
  };
  draw(canvas, frame, datasets);
}

/** A median and a p95 for each series, on a scale from zero. */
export function drawSummaries(
  canvas: HTMLCanvasElement,
  frame: Omit<Frame, "type" | "isLogarithmic">,
  series: readonly { title: string; values: readonly (Summary | undefined)[] }[],
): void {
  const datasets = series.flatMap(({ title, values }, i) =>
    (["median", "p95"] as const).map((key) => ({
      ...seriesOf(
        `${title}: ${key}`,
        i,
        values.map((value) => value?.[key]),
      ),
      ...(key === "median" ? SOLID : DASHED),
    })),
  );
  draw(canvas, { ...frame, type: "line", isLogarithmic: false, fromZero: true }, datasets);
}
