import { Board } from "../diagram/board.js";
import type { SettingsStore } from "../settings/store.js";
import { html } from "../ui/dom.js";
import { hint, legend, panel, withSidebar } from "../ui/parts.js";
import type { LabWorker } from "../worker/lab-worker.js";
import { lanesOf } from "./race-lane.js";
import { followScenario } from "./scenario.js";
import { contenderPicker, describeLink, scenarioControls } from "./scenario-controls.js";
import type { View } from "./view.js";

const DIAGRAM_HEIGHT = 470;

const LEGEND = {
  carrier: "carrier set-up",
  handshake: "handshake",
  data: "with data",
  ticket: "ticket",
  ack: "acknowledgement",
  lost: "lost",
  resent: "sent again",
  cpu: "CPU time",
  finish: "first reply",
};

export function raceView(store: SettingsStore, worker: LabWorker): View {
  const board = new Board(DIAGRAM_HEIGHT);
  board.element.append(html("p", { class: "waiting" }, "Running real handshakes on this device…"));
  const link = html("p", { class: "subtitle" });
  const results = panel(
    "Time to first reply",
    link,
    board.element,
    legend(LEGEND),
    hint(
      "Each arrow is a packet of real bytes from a real handshake, over an emulated link. Choose a message to " +
        "read it. Ticket and resumed modes need an earlier connection; first contact needs none. On a fast " +
        "link, CPU time decides: try LAN.",
    ),
  );
  const element = withSidebar(
    [results, panel("Contenders", contenderPicker(store))],
    scenarioControls(store),
  );
  const update = followScenario(store, worker, results, (runs, settings) => {
    link.textContent = describeLink(settings);
    board.show(lanesOf(runs, settings));
  });
  return { element, update };
}
