// The page's entry: reads the URL, and shows the view that it names.
import { readQuery, type Settings, writeQuery } from "./settings/settings.js";
import { SettingsStore } from "./settings/store.js";
import { findDemo } from "./site.js";
import { byId, html } from "./ui/dom.js";
import { copyOnClick } from "./ui/export.js";
import { showNote } from "./ui/notes.js";
import { attacksView } from "./views/attacks.js";
import { bytesView } from "./views/bytes.js";
import { costsView } from "./views/costs.js";
import { liveView } from "./views/live.js";
import { lossView } from "./views/loss.js";
import { raceView } from "./views/race.js";
import { sweepsView } from "./views/sweeps.js";
import type { View } from "./views/view.js";
import { LabWorker } from "./worker/lab-worker.js";

const { settings, notes } = readQuery(location.search);
const store = new SettingsStore(settings);
const worker = new LabWorker();
const demo = findDemo();

const TABS: Record<Settings["view"], { title: string; create(): View; view?: View }> = {
  race: { title: "Race", create: () => raceView(store, worker) },
  bytes: { title: "Bytes", create: () => bytesView(store, worker) },
  sweeps: { title: "Sweeps", create: () => sweepsView(store) },
  loss: { title: "Retransmission", create: () => lossView(store) },
  costs: { title: "Costs", create: () => costsView(store, worker) },
  attacks: { title: "Try to break it", create: () => attacksView(store, worker) },
  live: { title: "Live", create: () => liveView(store, demo) },
};

function tabLink(view: Settings["view"]): HTMLElement {
  const link = html("a", {}, TABS[view].title);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    store.change({ view });
  });
  store.watch((now) => {
    link.href = location.pathname + writeQuery({ ...now, view });
    link.ariaCurrent = now.view === view ? "page" : null;
  });
  return link;
}

function showView(now: Settings): void {
  const tab = TABS[now.view];
  tab.view ??= tab.create();
  if (!tab.view.element.isConnected) byId("view").replaceChildren(tab.view.element);
  document.title = `${tab.title} · iTLS playground`;
  tab.view.update(now);
}

notes.forEach(showNote);
byId("tabs").append(...(Object.keys(TABS) as Settings["view"][]).map(tabLink));
copyOnClick(byId("copy"), () => store.href, "The address bar has the same link.");
store.watch(showView);
void demo.then(
  (found) => found && byId("copy").before(html("a", { href: found.dashboard }, "Live dashboard")),
);
