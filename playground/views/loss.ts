// iDTLS's three retransmission strategies: time and bytes against loss.
import { type LossPoint, RETRANSMISSIONS, SWEEP_LOSSES } from "itls/lab";
import type { Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { group, type Slider, slider, textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { duration, plain, rounded, size } from "../ui/format.js";
import { folded, hint, legend, table, withSidebar } from "../ui/parts.js";
import { redraw } from "../ui/redraw.js";
import { Charts } from "./charts.js";
import { type Plot, plotPanel, stoppedRuns } from "./plot-panel.js";
import { decades, MTUS, STRATEGY_TITLES } from "./scenario-controls.js";
import type { Columns } from "./sweep-csv.js";
import type { View } from "./view.js";

const percent = (share: number): string => `${plain(100 * share)}%`;

const CHARTS = [
  { key: "timeMs", title: "Time until both sides are confirmed", yLabel: "ms", unit: " ms" },
  { key: "bytes", title: "Bytes sent, lost ones too", yLabel: "bytes of UDP payload", unit: " B" },
] as const;

const MEANINGS = {
  adaptive:
    "The default. One timer is for the network, and a longer one for a peer that has said it is computing. Neither " +
    "runs out while fragments are arriving.",
  aggressive: "As in HIP DEX. It recovers at once, and talks all the time that its peer computes.",
  doubling: "DTLS's usual timer. It wastes little, and each loss in a row doubles the wait.",
};

const SLIDERS: Slider[] = [
  {
    name: "rtt",
    label: "Round trip",
    stops: [...decades(10, 100), 1000, 2000],
    read: (s) => s.rtt,
    show: duration,
  },
  { name: "pathMtu", label: "MTU", stops: MTUS, read: (s) => s.pathMtu, show: size },
  {
    name: "disorder",
    label: "Disorder",
    stops: [0, 5, 10, 20, 30, 50],
    read: (s) => s.disorder,
    show: (value) => `${plain(value)}%`,
  },
];

const COMPUTE: Slider = {
  name: "compute",
  label: "Each side",
  stops: [0, 50, 250, 500, 750, 1000, 1500, 2000, 3000, 5000],
  read: (s) => s.compute,
  show: duration,
};

function requestOf({ seeds, rtt, pathMtu, compute, disorder }: Settings) {
  return {
    seeds,
    rttMs: rtt,
    mtu: pathMtu,
    computeMs: compute,
    reorder: disorder / 100,
    duplicate: disorder / 100,
  };
}

function columnsOf(request: ReturnType<typeof requestOf>): Columns<LossPoint> {
  return {
    retransmission: (point) => point.retransmission,
    loss: (point) => point.loss,
    seeds: () => request.seeds,
    rtt_ms: () => request.rttMs,
    mtu: () => request.mtu,
    compute_ms: () => request.computeMs,
    reorder: () => request.reorder,
    duplicate: () => request.duplicate,
    median_ms: (point) => point.timeMs.median,
    p95_ms: (point) => point.timeMs.p95,
    unfinished: (point) => point.timeMs.unfinished,
    median_bytes: (point) => point.bytes.median,
    p95_bytes: (point) => point.bytes.p95,
    mean_retransmissions: (point) => point.retransmissions,
    mean_needless: (point) => point.needless,
  };
}

function pointTable(label: string, points: readonly LossPoint[]): HTMLElement {
  const rows = points.map(({ retransmission, loss, timeMs, bytes, retransmissions, needless }) => [
    STRATEGY_TITLES[retransmission],
    percent(loss),
    ...[timeMs.median, timeMs.p95].map((ms) => (Number.isFinite(ms) ? duration(ms) : "stopped")),
    ...[bytes.median, bytes.p95].map(size),
    ...[retransmissions, needless].map(rounded),
  ]);
  const headings = [
    "Strategy",
    "Loss",
    "Median time",
    "p95",
    "Median bytes",
    "p95",
    "Sent again",
    "Needlessly",
  ];
  return table(label, headings, rows);
}

function controlsOf(store: SettingsStore): HTMLElement[] {
  const meanings = RETRANSMISSIONS.flatMap((id) => [
    html("dt", {}, STRATEGY_TITLES[id]),
    html("dd", {}, MEANINGS[id]),
  ]);
  return [
    group("Key agreement takes", slider(store, COMPUTE), hint("A small device may need seconds.")),
    group(
      "Link",
      ...SLIDERS.map((each) => slider(store, each)),
      hint("Disorder is the share of datagrams that are held back, and also the share that arrive twice."),
    ),
    textBox(store, "seeds", "Seeds"),
    group("The strategies", html("dl", { class: "meanings" }, ...meanings)),
  ];
}

export function lossView(store: SettingsStore): View {
  const charts = new Charts(CHARTS.map(({ title }) => title));
  const [ends, every] = [html("div"), html("div")];
  const series = RETRANSMISSIONS.map((id, i) => [`series-${i}`, STRATEGY_TITLES[id]]);
  const results = html(
    "div",
    { class: "stack" },
    charts.element,
    legend({ ...Object.fromEntries(series), median: "median", p95: "p95" }),
    ends,
    hint(
      "The last two columns are the mean number of datagrams sent again, and of those that held nothing that was " +
        "missing. The strategies are from Hummen et al., “Tailoring End-to-End IP Security Protocols to the " +
        "Internet of Things”.",
    ),
    folded("Every point", every),
  );

  function draw(points: readonly LossPoint[]): void {
    const labels = SWEEP_LOSSES.map((loss) => plain(100 * loss));
    void charts.draw(({ drawSummaries }, canvas, i) => {
      const { key, yLabel, unit } = CHARTS[i] as (typeof CHARTS)[number];
      const lines = RETRANSMISSIONS.map((id) => ({
        title: STRATEGY_TITLES[id],
        values: points.filter(({ retransmission }) => retransmission === id).map((point) => point[key]),
      }));
      drawSummaries(canvas, { labels, xLabel: "loss each way, %", yLabel, unit }, lines);
    });
    const isEnd = ({ loss }: LossPoint): boolean => loss === 0 || loss === SWEEP_LOSSES.at(-1);
    const stopped = stoppedRuns(
      points.map(({ timeMs }) => timeMs.unfinished),
      "two minutes",
    );
    redraw(ends, stopped, pointTable("Without loss, and with the most", points.filter(isEnd)));
    redraw(every, pointTable("Every point", points));
  }

  const { element, update } = plotPanel(results, (settings): Plot<LossPoint> => {
    const request = requestOf(settings);
    return {
      request,
      title: "iDTLS: when to send a handshake message again",
      subtitle:
        `Each run is a real full handshake over datagrams, with a round trip of ${duration(request.rttMs)}, MTU ` +
        `${plain(request.mtu)} and ${duration(request.computeMs)} of computing on each side. Lower is better.`,
      total: RETRANSMISSIONS.length * SWEEP_LOSSES.length,
      fileName: "itls-retransmission",
      run: (worker, report) => worker.run("loss", request, report),
      draw,
      columns: columnsOf(request),
    };
  });
  return { element: withSidebar([element], controlsOf(store)), update };
}
