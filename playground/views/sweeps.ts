import { FIGURES, PAPER_METHOD, PAPER_RUNS, pointsIn, type SweepPoint } from "itls/lab";
import { FIELDS, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { type Chip, chips, group, options, textBox } from "../ui/controls.js";
import { hint, withSidebar } from "../ui/parts.js";
import type { SweepRequest } from "../worker/jobs.js";
import { type Plot, plotPanel } from "./plot-panel.js";
import { nameControls } from "./scenario-controls.js";
import { sweepColumns } from "./sweep-csv.js";
import { SweepResults } from "./sweep-results.js";
import type { View } from "./view.js";

const OUR_METHOD = { scheme: "sck", suite: "TLS_AES_128_GCM_SHA256" } as const;

const METHODS: Chip[] = [
  {
    label: "Default",
    isOn: ({ method }) => method === "default",
    changes: () => ({ method: "default", seeds: FIELDS.seeds.defaultValue }),
  },
  {
    label: "The paper's",
    isOn: ({ method }) => method === "paper",
    changes: () => ({ method: "paper", seeds: PAPER_RUNS }),
  },
];

function requestOf({ figure, seeds, method, client, server }: Settings): SweepRequest {
  const options = {
    ...(method === "paper" ? PAPER_METHOD : OUR_METHOD),
    clientName: client,
    serverName: server,
  };
  return { figure, seeds, options };
}

function describe({ figure, options }: SweepRequest): string {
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
    nameControls(store),
  ];
}

export function sweepsView(store: SettingsStore): View {
  const results = new SweepResults();
  const { element, update } = plotPanel(results.element, (settings): Plot<SweepPoint> => {
    const request = requestOf(settings);
    return {
      request,
      title: `Figure ${request.figure}. ${FIGURES[request.figure].title}`,
      subtitle: describe(request),
      total: pointsIn(request.figure),
      fileName: `itls-figure-${request.figure}`,
      run: (worker, report) => worker.run("sweep", request, report),
      draw: (points) => results.show(request.figure, points, settings.method === "paper" ? "mean" : "median"),
      columns: sweepColumns(request),
    };
  });
  return { element: withSidebar([element], controlsOf(store)), update };
}
