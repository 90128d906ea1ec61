import { Diagram } from "../diagram/diagram.js";
import { linkOf } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { html } from "../ui/dom.js";
import { hint, legend, panel, subtitle, withSidebar } from "../ui/parts.js";
import type { LabWorker } from "../worker/lab-worker.js";
import { lanesOf } from "./race-lane.js";
import { verdictOf } from "./race-verdict.js";
import { followScenario } from "./scenario.js";
import { describeLink, scenarioControls } from "./scenario-controls.js";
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
  const diagram = new Diagram(DIAGRAM_HEIGHT);
  diagram.showText("Running real handshakes on this device…");
  const verdict = html("p", { id: "verdict", class: "summary", role: "status" });
  const link = subtitle();
  const results = panel(
    "Time to first reply",
    verdict,
    link,
    diagram.element,
    legend(LEGEND),
    hint(
      "Each arrow is a packet of real bytes from a real handshake, over an emulated link. Choose a message to " +
        "read it. Ticket and resumed modes need an earlier connection; first contact needs none. On a fast " +
        "link, CPU time decides: try LAN.",
    ),
  );
  const following = followScenario(store, worker, results, ({ runs, lead }, settings) => {
    // A time stays on one line with its unit.
    verdict.textContent = verdictOf(lead, linkOf(settings).latencyMs).replace(/ (?=[µm]?s\b)/g, "\u00a0");
    link.textContent = describeLink(settings);
    diagram.show(lanesOf(runs, settings));
  });
  return { element: withSidebar([results], scenarioControls(store)), ...following };
}
