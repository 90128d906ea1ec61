import { type Costs, checkCosts } from "itls/lab";
import { linkOf } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { html, setChildren } from "../ui/dom.js";
import { download } from "../ui/export.js";
import { duration, messageOf } from "../ui/format.js";
import { showNote } from "../ui/notes.js";
import { button, panel, withSidebar } from "../ui/parts.js";
import { Cancelled, LabWorker } from "../worker/lab-worker.js";
import { adviceParts } from "./cost-advice.js";
import { costControls } from "./cost-controls.js";
import { measuredPanels } from "./cost-results.js";
import { followSettings } from "./scenario.js";
import { describeLink } from "./scenario-controls.js";
import type { View } from "./view.js";

async function readSaved(file: File): Promise<Costs> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let parsed: unknown;
  try {
    // Windows PowerShell's > writes UTF-16.
    parsed = JSON.parse(new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes));
  } catch {
    // checkCosts says what the file should be.
  }
  return checkCosts(parsed, `“${file.name}”`);
}

export function costsView(store: SettingsStore, worker: LabWorker): View {
  // A worker of its own, so that cancelling ends nothing else.
  const measurer = new LabWorker();
  const progress = html("progress", { "aria-label": "Measured so far" });
  const status = html("span", { id: "cost-status", role: "status" });
  const waiting = html("p", { class: "waiting" });
  const advice = html("div", { id: "advice", class: "stack" }, waiting);
  const measured = html("div", { class: "stack" });
  const link = html("p", { class: "subtitle" });
  let costs: Costs | undefined;

  const measureOrCancel = button(
    "Cancel",
    () => (progress.hidden ? measure() : measurer.cancel()),
    "primary",
  );
  const save = button("Save the run", () =>
    download("itls-costs.json", "application/json", JSON.stringify(costs)),
  );
  const file = html("input", { type: "file", hidden: true, accept: ".json", change: () => void openSaved() });

  function showState(isRunning: boolean, text: string): void {
    measureOrCancel.textContent = isRunning ? "Cancel" : "Measure again";
    progress.hidden = !isRunning;
    save.disabled = costs === undefined;
    status.textContent = text;
    waiting.textContent = isRunning
      ? "Running every handshake on this device…"
      : "Measure, or open a saved run.";
  }

  function adopt(next: Costs, text: string): void {
    costs = next;
    setChildren(measured, ...measuredPanels(next));
    showState(false, text);
    // The advice follows the settings, so this asks for it again.
    store.change({});
  }

  async function measure(): Promise<void> {
    const before = costs;
    progress.removeAttribute("value");
    showState(true, "Measuring…");
    try {
      const next = await measurer.run("costs", store.now.runs, ({ done, total }) =>
        Object.assign(progress, { max: total, value: done }),
      );
      adopt(next, `Measured in this browser, whose clock steps by ${duration(next.clockTickMs)}.`);
    } catch (error) {
      if (costs === before)
        showState(false, error instanceof Cancelled ? "Cancelled." : `Failed: ${messageOf(error)}`);
    }
  }

  async function openSaved(): Promise<void> {
    const [chosen] = file.files ?? [];
    try {
      if (chosen === undefined) return;
      const saved = await readSaved(chosen);
      measurer.cancel();
      adopt(saved, `From “${chosen.name}”.`);
    } catch (error) {
      showNote(messageOf(error));
    } finally {
      file.value = "";
    }
  }

  const open = button("Open a saved run", () => file.click());
  const toolbar = html("div", { class: "toolbar" }, measureOrCancel, save, open, file, progress, status);
  const results = panel("The cheapest configuration", link, toolbar, advice);
  const update = followSettings(store, results, async (settings) => {
    const shown = costs;
    link.textContent = describeLink(settings);
    if (shown === undefined) return;
    const { needs, constrained, connectionsPerDay, messages, messageSize, clientSlowdown, serverSlowdown } =
      settings;
    const traffic = { connectionsPerDay, messages, messageSize };
    const situation = {
      needs,
      constrained,
      ...traffic,
      clientSlowdown,
      serverSlowdown,
      link: linkOf(settings),
    };
    const parts = await worker.run("advice", [shown, situation]).then(
      (answer) => adviceParts(answer, constrained),
      (error) => [html("p", { class: "problem" }, messageOf(error))],
    );
    const wasOpen = advice.querySelector("details")?.open ?? false;
    setChildren(advice, ...parts);
    advice.querySelector("details")?.toggleAttribute("open", wasOpen);
  });
  void measure();
  return { element: withSidebar([results, measured], costControls(store)), update };
}
