// The runs that Race and Bytes both show, kept up with the settings.
import type { Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { showNote } from "../ui/notes.js";
import type { LabWorker } from "../worker/lab-worker.js";
import type { Results, Run } from "../worker/races.js";
import { followSettings } from "./follow.js";
import type { View } from "./view.js";

const timesOf = (runs: readonly Run[]) =>
  Object.fromEntries(runs.map(({ variant, cpuTimes }) => [variant, cpuTimes]));

/** While times are fixed, the URL holds those of exactly the contenders shown. */
function keepCpuTimes(store: SettingsStore, runs: readonly Run[]): void {
  const { cpu } = store.now;
  if (cpu === undefined) return;
  const unfixed = runs.filter(({ variant, cpuTimes }) => cpu[variant]?.length !== cpuTimes.length);
  for (const { variant, cpuTimes } of unfixed.filter(({ variant }) => variant in cpu)) {
    showNote("address", `“cpu” takes ${cpuTimes.length} times for ${variant}, so this device's are used.`);
  }
  if (unfixed.length > 0 || Object.keys(cpu).length !== runs.length) store.change({ cpu: timesOf(runs) });
}

export function followScenario(
  store: SettingsStore,
  worker: LabWorker,
  element: HTMLElement,
  show: (results: Results, settings: Settings) => void,
): Omit<View, "element"> {
  let shown: { runs: readonly Run[]; settings: Settings } | undefined;
  let updated = Promise.resolve();
  const follow = followSettings(element, async (settings) => {
    const adopt = (results: Results): void => {
      shown = { runs: results.runs, settings };
      show(results, settings);
    };
    const results = await worker.run("race", settings, adopt);
    adopt(results);
    if (settings === store.now) keepCpuTimes(store, results.runs);
  });
  return {
    update(settings) {
      updated = follow(settings);
    },
    // CPU times decide which packet meets which loss, so a link without them would show another race.
    async prepareLink() {
      if (shown?.settings !== store.now) await updated;
      if (shown?.settings === store.now) store.change({ cpu: timesOf(shown.runs) });
    },
  };
}
