import type { Costs, Delivery, Situation } from "itls/lab";
import { deviceOf, linkOf, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { html, setChildren } from "../ui/dom.js";
import { messageOf } from "../ui/errors.js";
import { duration } from "../ui/format.js";
import { clearNotes, showNote } from "../ui/notes.js";
import { button, panel, subtitle, withSidebar } from "../ui/parts.js";
import { redraw } from "../ui/redraw.js";
import { Cancelled, LabWorker } from "../worker/lab-worker.js";
import { adviceParts } from "./cost-advice.js";
import { costControls } from "./cost-controls.js";
import { measuredPanels } from "./cost-results.js";
import { deliveriesIn, describeGaps, readSaved, saveRun } from "./cost-runs.js";
import { followSettings } from "./follow.js";
import { describeLink } from "./scenario-controls.js";
import type { View } from "./view.js";

const NOISY = 0.5;

function describeRun({ clockTickMs, noise }: Costs): string {
  const busy = noise > NOISY ? " The device seems busy: measure again when it is idle." : "";
  return `Measured here, with a clock that steps by ${duration(clockTickMs)}.${busy}`;
}

function situationOf(settings: Settings): Situation {
  const { needs, delivery, constrained, connectionsPerDay, messages, messageSize } = settings;
  const slowdowns = { clientSlowdown: settings.clientSlowdown, serverSlowdown: settings.serverSlowdown };
  return {
    needs,
    delivery,
    constrained,
    connectionsPerDay,
    messages,
    messageSize,
    ...slowdowns,
    clientDevice: deviceOf(settings),
    link: linkOf(settings),
  };
}

export function costsView(store: SettingsStore): View {
  // There are two workers, so that cancelling a measurement ends no advice.
  const [measurer, advisor] = [new LabWorker(), new LabWorker()];
  const progress = html("progress", { "aria-label": "Measured so far" });
  const status = html("span", { id: "cost-status", role: "status" });
  const waiting = html("p", { class: "waiting" });
  const advice = html("div", { id: "advice", class: "stack" });
  const measured = html("div", { class: "stack" });
  const link = subtitle();
  /** Each delivery is measured when it is first chosen. */
  const runs = new Map<Delivery, { costs: Costs; source: string }>();
  let delivery: Delivery | undefined;
  let attempt = 0;

  const measureOrCancel = button(
    "Cancel",
    () => (progress.hidden ? measure() : measurer.cancel()),
    "primary",
  );
  const save = button("Save the run", () => saveRun(runs.get(store.now.delivery)?.costs as Costs));
  const file = html("input", { type: "file", hidden: true, accept: ".json", change: () => void openSaved() });

  function showState(isRunning: boolean, text: string): void {
    measureOrCancel.textContent = isRunning ? "Cancel" : "Measure again";
    progress.hidden = !isRunning;
    save.disabled = !runs.has(store.now.delivery);
    status.textContent = text;
    waiting.textContent = isRunning ? "Running every mode on this device…" : "Measure, or open a saved run.";
  }

  /** Shows the chosen delivery's run, or makes one. */
  function showRun(): void {
    attempt++;
    measurer.cancel();
    delivery = store.now.delivery;
    const run = runs.get(delivery);
    redraw(measured, ...(run ? measuredPanels(run.costs, delivery) : []));
    if (run === undefined) {
      setChildren(advice, waiting);
      void measure();
    } else {
      showState(false, run.source);
      void advise(store.now);
    }
  }

  function adopt(costs: Costs, source: string): void {
    clearNotes("file");
    for (const each of deliveriesIn(costs)) runs.set(each, { costs, source });
    showRun();
  }

  async function measure(): Promise<void> {
    const own = ++attempt;
    progress.removeAttribute("value");
    showState(true, "Measuring…");
    try {
      const costs = await measurer.run("costs", [store.now.delivery, store.now.runs], ({ done, total }) =>
        Object.assign(progress, { max: total, value: done }),
      );
      adopt(costs, describeRun(costs));
    } catch (error) {
      if (own === attempt)
        showState(false, error instanceof Cancelled ? "Cancelled." : `Failed: ${messageOf(error)}`);
    }
  }

  async function openSaved(): Promise<void> {
    const [chosen] = file.files ?? [];
    try {
      if (chosen === undefined) return;
      const costs = await readSaved(chosen);
      const deliveries = deliveriesIn(costs);
      adopt(costs, `From “${chosen.name}”.`);
      if (deliveries[0] && !deliveries.includes(store.now.delivery))
        store.change({ delivery: deliveries[0] });
    } catch (error) {
      showNote("file", messageOf(error));
    } finally {
      file.value = "";
    }
  }

  const open = button("Open a saved run", () => file.click());
  const toolbar = html("div", { class: "toolbar" }, measureOrCancel, save, open, file, progress, status);
  const results = panel("The cheapest configuration", link, toolbar, advice);
  const advise = followSettings(results, async (settings) => {
    const run = runs.get(settings.delivery);
    if (run === undefined) return;
    const parts = await advisor.run("advice", [run.costs, situationOf(settings)]).then(
      (answer) => adviceParts(answer, settings.constrained),
      (error) =>
        error instanceof Cancelled
          ? Promise.reject(error)
          : [html("p", { class: "report broken" }, messageOf(error))],
    );
    if (settings.delivery !== delivery) return;
    const gaps = describeGaps(run.costs, settings.delivery);
    redraw(advice, gaps !== undefined && html("p", { class: "problem" }, gaps), ...parts);
  });
  return {
    element: withSidebar([results, measured], costControls(store)),
    update(settings) {
      link.textContent = describeLink(settings);
      settings.delivery === delivery ? advise(settings) : showRun();
    },
  };
}
