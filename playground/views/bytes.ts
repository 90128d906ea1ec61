import { bytesOf, energyOf, PAPER_SIZES } from "itls/lab";
import { inspect } from "../inspector/dialog.js";
import { messagesOf, type WireMessage } from "../inspector/messages.js";
import { factsOf } from "../settings/entrants.js";
import { linkOf, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { textBox } from "../ui/controls.js";
import { html, setChildren } from "../ui/dom.js";
import { plain, rounded, size } from "../ui/format.js";
import { hint, panel, table, withSidebar } from "../ui/parts.js";
import type { Run } from "../worker/jobs.js";
import type { LabWorker } from "../worker/lab-worker.js";
import { followScenario } from "./scenario.js";
import { contenderPicker, describeLink, scenarioControls } from "./scenario-controls.js";
import type { View } from "./view.js";

function kindOf({ name, record }: WireMessage): string {
  if (record.part !== "handshake") return record.part;
  if (name.startsWith("Certificate")) return name === "Certificate" ? "certificate" : "signature";
  return name.endsWith("Hello") ? "handshake" : "finishing";
}

function stack({ recording }: Run, largest: number): HTMLElement {
  const messages = recording.records.flatMap(messagesOf);
  const opener =
    ({ record, trace }: WireMessage) =>
    () =>
      inspect(recording, record, trace);
  const segments = messages.map((message) =>
    html("span", {
      class: kindOf(message),
      title: `${message.name}, ${size(message.size)}`,
      "--share": message.size / largest,
      click: opener(message),
    }),
  );
  const buttons = messages.map((message) =>
    html(
      "button",
      { type: "button", click: opener(message) },
      html("i", { class: kindOf(message) }),
      `${message.record.from === "client" ? "→" : "←"} ${message.name} `,
      html("small", {}, plain(message.size)),
    ),
  );
  const totals = html(
    "p",
    {},
    html("b", {}, size(bytesOf(recording, "handshake"))),
    ` of handshake, ${size(bytesOf(recording))} in all`,
  );
  return html(
    "article",
    { class: "sizes" },
    html("header", {}, html("h3", {}, recording.title), totals),
    html("div", { class: "bar", "aria-hidden": "true" }, ...segments),
    html("div", { class: "messages" }, ...buttons),
  );
}

function packetRow({ entrant, recording, race: { packets } }: Run): string[] {
  const paper = Object.entries(PAPER_SIZES).find(
    ([id]) => id === recording.contender && !factsOf(entrant).isOnUdp,
  )?.[1];
  return [
    recording.title,
    plain(packets.filter(({ kind, retransmission }) => kind === "data" && !retransmission).length),
    plain(packets.length),
    size(packets.reduce((sum, packet) => sum + packet.size, 0)),
    size(bytesOf(recording, "handshake")),
    paper ? size(paper.client + paper.server) : "not given",
  ];
}

function energyRow({ recording, race }: Run, settings: Settings): string[] {
  const { transmit, receive, cpu } = energyOf(race, linkOf(settings).bitsPerSecond, settings);
  const parts = [transmit, receive, cpu, transmit + receive + cpu];
  return [recording.title, ...parts.map((millijoules) => `${rounded(millijoules)} mJ`)];
}

const PACKET_HEADINGS = [
  "Contender",
  "With payload",
  "All packets",
  "On the link",
  "Handshake",
  "In the paper",
];
const ENERGY_HEADINGS = ["Contender", "Sending", "Receiving", "Computing", "Total"];

export function bytesView(store: SettingsStore, worker: LabWorker): View {
  const stacks = html("div", { class: "stack" }, html("p", { class: "waiting" }, "Running real handshakes…"));
  const link = html("p", { class: "subtitle" });
  const [packets, energy] = [html("div", { id: "packets" }), html("div", { id: "energy" })];
  const powers = html(
    "div",
    { class: "pair" },
    textBox(store, "transmitMw", "Sending, mW"),
    textBox(store, "receiveMw", "Receiving, mW"),
    textBox(store, "cpuMw", "Computing, mW"),
  );
  const sizes = panel(
    "Bytes, message by message",
    html("p", { class: "subtitle" }, "Choose any message to read it, field by field."),
    stacks,
    hint("→ is from the client. The first message in each record counts that record's header and tag."),
  );
  const results = [
    sizes,
    panel(
      "Packets",
      link,
      packets,
      hint(
        "All packets are those of this seed's race, with set-up, acknowledgements and retransmissions. " +
          "The last column is the paper's Table II: its own prototype, on another curve.",
      ),
    ),
    panel(
      "The client's energy",
      powers,
      energy,
      hint(
        "An estimate: each power times its time in this seed's race, without listening or sleep. The powers " +
          "are examples. Give your device's, and its slow-down, which decides what computing costs.",
      ),
    ),
    panel("Contenders", contenderPicker(store)),
  ];
  const update = followScenario(store, worker, sizes, (runs, settings) => {
    const largest = Math.max(...runs.map(({ recording }) => bytesOf(recording)));
    const energyRows = runs.map((run) => energyRow(run, settings));
    link.textContent = describeLink(settings);
    setChildren(stacks, ...runs.map((run) => stack(run, largest)));
    setChildren(packets, table("Packets", PACKET_HEADINGS, runs.map(packetRow)));
    setChildren(energy, table("Energy", ENERGY_HEADINGS, energyRows));
  });
  return { element: withSidebar(results, scenarioControls(store)), update };
}
