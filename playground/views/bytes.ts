import { bytesOf, energyOf, PAPER_SIZES } from "itls/lab";
import { inspect } from "../inspector/dialog.js";
import { messagesOf, overheadOf, type WireMessage } from "../inspector/messages.js";
import { linkOf, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { factsOf } from "../settings/variants.js";
import { textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { plain, rounded, size } from "../ui/format.js";
import { hint, panel, subtitle, table, withSidebar } from "../ui/parts.js";
import { redraw } from "../ui/redraw.js";
import type { LabWorker } from "../worker/lab-worker.js";
import type { Run } from "../worker/races.js";
import { describeStop } from "./race-lane.js";
import { followScenario } from "./scenario.js";
import { describeLink, scenarioControls } from "./scenario-controls.js";
import type { View } from "./view.js";

const OVERHEAD = "Headers and tags";

const rowName = ({ recording, race }: Run): string =>
  recording.title + (race.stopped ? ", until stopped" : "");

function kindOf({ name, record }: WireMessage): string {
  if (record.part !== "handshake") return record.part;
  if (name.startsWith("Certificate")) return name === "Certificate" ? "certificate" : "signature";
  return name.endsWith("Hello") ? "handshake" : "finishing";
}

function segment(kind: string, name: string, bytes: number, largest: number, click: () => void): HTMLElement {
  return html("span", { class: kind, title: `${name}, ${size(bytes)}`, "--share": bytes / largest, click });
}

function stack({ recording, race: { stopped } }: Run, largest: number): HTMLElement {
  const messages = recording.records.flatMap(messagesOf);
  const opener = (message: WireMessage) => () => inspect(recording, message);
  const segments = recording.records.flatMap((record) => {
    const own = messagesOf(record);
    return [
      ...own.map((each) => segment(kindOf(each), each.name, each.size, largest, opener(each))),
      segment("overhead", OVERHEAD, Math.max(0, overheadOf(record)), largest, opener(own[0] as WireMessage)),
    ];
  });
  const overheadBytes = recording.records.reduce((sum, record) => sum + Math.max(0, overheadOf(record)), 0);
  const overhead = html(
    "span",
    {},
    html("i", { class: "overhead" }),
    `${OVERHEAD} `,
    html("small", {}, plain(overheadBytes)),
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
    stopped &&
      html("p", { class: "problem" }, `${describeStop(stopped)} This is what had been written by then.`),
    html("div", { class: "bar", "aria-hidden": "true" }, ...segments),
    html("div", { class: "messages" }, ...buttons, overhead),
  );
}

function packetRow(run: Run): string[] {
  const { variant, recording } = run;
  const { packets } = run.race;
  const paper = Object.entries(PAPER_SIZES).find(
    ([id]) => id === recording.contender && !factsOf(variant).isOnUdp,
  )?.[1];
  return [
    rowName(run),
    plain(packets.filter(({ kind, retransmission }) => kind === "data" && !retransmission).length),
    plain(packets.length),
    size(packets.reduce((sum, packet) => sum + packet.size, 0)),
    size(bytesOf(recording, "handshake")),
    paper ? size(paper.client + paper.server) : "not given",
  ];
}

function energyRow(run: Run, settings: Settings): string[] {
  const { transmit, receive, cpu } = energyOf(run.race, linkOf(settings).bitsPerSecond, settings);
  const parts = [transmit, receive, cpu, transmit + receive + cpu];
  return [rowName(run), ...parts.map((millijoules) => `${rounded(millijoules)} mJ`)];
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
  const link = subtitle();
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
    subtitle("Choose any message to read it, field by field."),
    stacks,
    hint(
      "→ is from the client. A handshake message's size is its own, and the headers and tags of the records that carry " +
        "those messages are counted apart. A request, a reply or an acceptance is a whole record.",
    ),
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
  ];
  const following = followScenario(store, worker, sizes, ({ runs }, settings) => {
    const largest = Math.max(...runs.map(({ recording }) => bytesOf(recording)));
    const energyRows = runs.map((run) => energyRow(run, settings));
    link.textContent = describeLink(settings);
    redraw(stacks, ...runs.map((run) => stack(run, largest)));
    redraw(packets, table("Packets", PACKET_HEADINGS, runs.map(packetRow)));
    redraw(energy, table("Energy", ENERGY_HEADINGS, energyRows));
  });
  return { element: withSidebar(results, scenarioControls(store)), ...following };
}
