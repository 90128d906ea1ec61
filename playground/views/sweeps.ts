import { FIGURES, PAPER_METHOD, PAPER_RUNS, pointsIn, type SweepPoint } from "itls/lab";
import { FIELDS, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { type Chip, chips, group, options, textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { download } from "../ui/export.js";
import { counted, messageOf } from "../ui/format.js";
import { button, hint, withSidebar } from "../ui/parts.js";
import type { SweepOrder } from "../worker/jobs.js";
import { Cancelled, LabWorker } from "../worker/lab-worker.js";
import { sweepCsv } from "./sweep-csv.js";
import { SweepResults } from "./sweep-results.js";
import type { View } from "./view.js";

const OUR_METHOD = { scheme: "sck", suite: "TLS_AES_128_GCM_SHA256" } as const;
const REDRAW_MS = 400;

const METHODS: Chip[] = [
  {
    label: "Default",
    isOn: ({ method }) => method === "default",
    changes: () => ({ method: "default", seeds: FIELDS.seeds.usual }),
  },
  {
    label: "The paper's",
    isOn: ({ method }) => method === "paper",
    changes: () => ({ method: "paper", seeds: PAPER_RUNS }),
  },
];

function orderOf({ figure, seeds, method, client, server }: Settings): SweepOrder {
  const options = {
    ...(method === "paper" ? PAPER_METHOD : OUR_METHOD),
    clientName: client,
    serverName: server,
  };
  return { figure, seeds, options };
}

function describe({ figure, options }: SweepOrder): string {
  const measure =
    FIGURES[figure].unit === "ms"
      ? "Timed at the server, from the ClientHello to the end of the handshake. Lower is better."
      : "A new connection for each request and reply. Each line is how many times more of those iTLS with a ticket completes in a minute: above 1, iTLS is faster.";
  return `${measure} With ${options.scheme}, ${options.suite} and this device's CPU time.`;
}

function controlsOf(store: SettingsStore): HTMLElement[] {
  const figures = options(store, "figure", [
    [4, "4: ideal link"],
    [5, "5: latency"],
    [6, "6: loss"],
    [7, "7: bandwidth"],
    [8, "8: 0-RTT"],
  ]);
  const paperMethod = `The paper's is ${PAPER_METHOD.scheme} with AES-128-CCM, and the mean of ${PAPER_RUNS} runs.`;
  return [
    group("The paper's figure", figures),
    group("Method", chips(store, "radio", METHODS), hint(paperMethod)),
    textBox(store, "seeds", "Seeds"),
    hint(
      "Only loss is left to chance. In the other figures every seed gives the same, and p95 is the median.",
    ),
  ];
}

export function sweepsView(store: SettingsStore): View {
  // A worker of its own, so that a long sweep holds up no other view.
  const worker = new LabWorker();
  const results = new SweepResults();
  const [title, subtitle] = [html("h2"), html("p", { class: "subtitle" })];
  const progress = html("progress", { "aria-label": "Points done" });
  const status = html("span", { id: "sweep-status", role: "status" });
  let current: { order: SweepOrder; points: SweepPoint[]; draw(): Promise<void> } | undefined;

  const runOrCancel = button(
    "Cancel",
    () => (progress.hidden ? start(store.now) : worker.cancel()),
    "primary",
  );
  const save = button("Export CSV", () => {
    if (current)
      download(
        `itls-figure-${current.order.figure}.csv`,
        "text/csv",
        sweepCsv(current.order, current.points),
      );
  });

  function showState(isRunning: boolean, text: string): void {
    runOrCancel.textContent = isRunning ? "Cancel" : "Run again";
    progress.hidden = !isRunning;
    save.disabled = isRunning || current?.points.length === 0;
    status.textContent = text;
  }

  async function start(settings: Settings): Promise<void> {
    worker.cancel();
    const order = orderOf(settings);
    const points: SweepPoint[] = [];
    const draw = () => results.show(order.figure, points, settings.method === "paper" ? "mean" : "median");
    const run = { order, points, draw };
    current = run;
    title.textContent = `Figure ${order.figure}. ${FIGURES[order.figure].title}`;
    subtitle.textContent = describe(order);
    Object.assign(progress, { max: pointsIn(order.figure), value: 0 });
    showState(true, "Running…");
    void draw();
    let drawnAt = performance.now();
    let ending = `Done: ${counted(progress.max, "point")}, ${counted(order.seeds, "seed")} each.`;
    try {
      await worker.run("sweep", order, (point) => {
        progress.value = points.push(point);
        if (performance.now() - drawnAt < REDRAW_MS) return;
        drawnAt = performance.now();
        void draw();
      });
    } catch (error) {
      const cancelled = `Cancelled after ${points.length} of ${progress.max} points.`;
      ending = error instanceof Cancelled ? cancelled : `Failed: ${messageOf(error)}`;
    }
    if (current === run) await draw();
    if (current === run) showState(false, ending);
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => current?.draw());
  const toolbar = html("div", { class: "toolbar" }, runOrCancel, save, progress, status);
  return {
    element: withSidebar(
      [html("section", { class: "panel" }, title, subtitle, toolbar, results.element)],
      controlsOf(store),
    ),
    update(settings) {
      if (JSON.stringify(orderOf(settings)) !== JSON.stringify(current?.order)) void start(settings);
    },
  };
}
