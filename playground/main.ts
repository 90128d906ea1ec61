// The page's entry: it shows the view that the URL names.
import { Navigation } from "./settings/navigation.js";
import type { Settings, ViewId } from "./settings/settings.js";
import type { SettingsStore } from "./settings/store.js";
import { findDemo } from "./site.js";
import { byId, html } from "./ui/dom.js";
import { copyOnClick } from "./ui/export.js";
import { clearNotes } from "./ui/notes.js";
import { attacksView } from "./views/attacks.js";
import { bytesView } from "./views/bytes.js";
import { costsView } from "./views/costs.js";
import { deliveryView } from "./views/delivery.js";
import { liveView } from "./views/live.js";
import { lossView } from "./views/loss.js";
import { raceView } from "./views/race.js";
import { sweepsView } from "./views/sweeps.js";
import type { View } from "./views/view.js";
import { LabWorker } from "./worker/lab-worker.js";

// Race and Bytes share a worker, and so the CPU times that it has measured.
const racer = new LabWorker();
const demo = findDemo();

const TABS: Record<ViewId, { title: string; create(store: SettingsStore): View; view?: View }> = {
  race: { title: "Race", create: (store) => raceView(store, racer) },
  bytes: { title: "Bytes", create: (store) => bytesView(store, racer) },
  sweeps: { title: "Sweeps", create: sweepsView },
  loss: { title: "Retransmission", create: lossView },
  costs: { title: "Costs", create: costsView },
  attacks: { title: "Try to break it", create: attacksView },
  delivery: { title: "Delivery", create: deliveryView },
  live: { title: "Live", create: (store) => liveView(store, demo) },
};

const navigation = new Navigation(showView);
const links = new Map((Object.keys(TABS) as ViewId[]).map((id) => [id, tabLink(id)]));
let shown: ViewId = "race";

function tabLink(id: ViewId): HTMLAnchorElement {
  const link = html("a", {}, TABS[id].title);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigation.go(id);
  });
  return link;
}

function showView(settings: Settings): void {
  const tab = TABS[settings.view];
  tab.view ??= tab.create(navigation.storeOf(settings.view));
  if (!tab.view.element.isConnected) {
    TABS[shown].view?.leave?.();
    byId("view").replaceChildren(tab.view.element);
  }
  shown = settings.view;
  document.title = `${tab.title} · iTLS playground`;
  for (const [id, link] of links) {
    link.href = navigation.hrefOf(id);
    link.ariaCurrent = id === shown ? "page" : null;
  }
  tab.view.update(settings);
}

async function linkToShare(): Promise<string> {
  await TABS[shown].view?.prepareLink?.();
  return navigation.hrefOf(shown);
}

byId("tabs").append(...links.values());
// A note about the URL that the page was opened with is out of date once the visitor changes a setting.
byId("view").addEventListener("change", () => clearNotes("address"));
copyOnClick(byId("copy"), linkToShare, "The address bar has the same link.");
navigation.start();
void demo.then(
  (found) => found && byId("copy").before(html("a", { href: found.dashboard }, "Live dashboard")),
);
