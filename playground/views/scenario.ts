// The runs that Race and Bytes both show, kept up with the settings.
import type { Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { messageOf } from "../ui/format.js";
import { showNote } from "../ui/notes.js";
import type { Run } from "../worker/jobs.js";
import type { LabWorker } from "../worker/lab-worker.js";

/** While times are fixed, the URL holds those of exactly the contenders shown. */
function keepCpuTimes(store: SettingsStore, runs: readonly Run[]): void {
  const { cpu } = store.now;
  if (cpu === undefined) return;
  const unfixed = runs.filter(({ entrant, cpuTimes }) => cpu[entrant]?.length !== cpuTimes.length);
  for (const { entrant, cpuTimes } of unfixed.filter(({ entrant }) => entrant in cpu)) {
    showNote(`“cpu” takes ${cpuTimes.length} times for ${entrant}, so this device's are used.`);
  }
  if (unfixed.length > 0 || Object.keys(cpu).length !== runs.length) {
    store.change({ cpu: Object.fromEntries(runs.map(({ entrant, cpuTimes }) => [entrant, cpuTimes])) });
  }
}

/** Returns a view's `update`. One job runs at a time, and the next takes the newest settings. */
export function followSettings(
  store: SettingsStore,
  element: HTMLElement,
  job: (settings: Settings) => Promise<void>,
): () => void {
  return async () => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      for (let settings: Settings | undefined; settings !== store.now; ) {
        settings = store.now;
        await job(settings);
      }
    } catch (error) {
      showNote(`The emulator failed: ${messageOf(error)}`);
    } finally {
      element.ariaBusy = "false";
    }
  };
}

export function followScenario(
  store: SettingsStore,
  worker: LabWorker,
  element: HTMLElement,
  show: (runs: readonly Run[], settings: Settings) => void,
): () => void {
  return followSettings(store, element, async (settings) => {
    const runs = await worker.run("race", settings);
    show(runs, settings);
    if (settings === store.now) keepCpuTimes(store, runs);
  });
}
