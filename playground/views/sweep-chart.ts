// One MTU's half of a figure, drawn by Chart.js.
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
import { CONTENDERS, FIGURES, type Figure, type FigureNumber, type SweepPoint } from "itls/lab";
import { plain, rounded } from "../ui/format.js";

Chart.register(BarController, BarElement, LineController, LineElement, PointElement);
Chart.register(CategoryScale, LinearScale, LogarithmicScale, Tooltip);

export type Centre = "median" | "mean";
type Dataset = ChartDataset<"line" | "bar", (number | null)[]>;

const colour = (name: string): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const drawable = (value: number | undefined): number | null =>
  Number.isFinite(value) ? (value as number) : null;

function lines({ contenders, xs }: Figure, points: readonly SweepPoint[], centre: Centre): Dataset[] {
  return contenders.flatMap((contender, i) => {
    const own = xs.map((x) => points.find((point) => point.contender === contender && point.x === x));
    const series = (name: string, key: Centre | "p95" | "paper") => ({
      label: `${CONTENDERS[contender].title}: ${name}`,
      data: own.map((point) => drawable(point?.[key])),
      borderColor: colour(`series-${i}`),
      backgroundColor: colour(`series-${i}`),
    });
    const hollow = {
      backgroundColor: "transparent",
      pointStyle: "rectRot",
      pointRadius: 7,
      pointHoverRadius: 9,
    };
    return [
      { ...series(centre, centre), borderWidth: 2.5, pointRadius: 2.5 },
      { ...series("p95", "p95"), borderWidth: 1.25, borderDash: [4, 4], pointRadius: 0 },
      { ...series("the paper's mean", "paper"), ...hollow, showLine: false, borderWidth: 2 },
    ];
  });
}

/** The first contender is the line at 1. */
function ratios({ contenders, xs }: Figure, points: readonly SweepPoint[]): Dataset[] {
  return contenders.map((contender, i) => ({
    label: `iTLS over ${CONTENDERS[contender].title}:`,
    data: xs.map((x) =>
      drawable(points.find((point) => point.contender === contender && point.x === x)?.ratio),
    ),
    borderColor: colour(`series-${i}`),
    backgroundColor: colour(`series-${i}`),
    borderWidth: i === 0 ? 1.25 : 2.5,
    pointRadius: i === 0 ? 0 : 2.5,
  }));
}

function bars({ contenders }: Figure, points: readonly SweepPoint[], centre: Centre): Dataset[] {
  const data = contenders.map((id) => drawable(points.find(({ contender }) => contender === id)?.[centre]));
  return [{ label: centre, data, backgroundColor: contenders.map((_, i) => colour(`series-${i}`)) }];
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
  const labels: (string | string[])[] = isBars
    ? figure.contenders.map((id) => CONTENDERS[id].title.split(", "))
    : figure.xs.map(plain);
  const axis = (text: string) => ({
    title: { display: text !== "", text, color: colour("muted") },
    grid: { color: colour("line") },
    ticks: { color: colour("muted") },
  });
  const y = axis(
    isRatio ? "iTLS's exchanges over each one's" : isBars ? figure.unit : `${figure.unit}, log scale`,
  );
  const powersOfTen = (value: string | number) =>
    Number.isInteger(Math.log10(+value)) ? plain(+value) : null;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: isBars ? "bar" : "line",
    data: { labels, datasets: (isRatio ? ratios : isBars ? bars : lines)(figure, points, centre) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: axis(figure.xLabel),
        y:
          isBars || isRatio ? y : { ...y, type: "logarithmic", ticks: { ...y.ticks, callback: powersOfTen } },
      },
      plugins: {
        tooltip: {
          callbacks: {
            label: ({ dataset, raw }) =>
              `${dataset.label} ${rounded(raw as number)}${isRatio ? "×" : ` ${figure.unit}`}`,
          },
        },
      },
    },
  });
}
