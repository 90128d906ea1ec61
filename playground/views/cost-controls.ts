// What the advisor asks.
import { SERVICES, type Service } from "itls/lab";
import type { SettingsStore } from "../settings/store.js";
import { type Chip, chips, group, options, type Slider, slider, textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { rounded } from "../ui/format.js";
import { folded, hint } from "../ui/parts.js";
import { linkControls, slowdownControls } from "./scenario-controls.js";

const IDS = Object.keys(SERVICES) as Service[];

const NEEDS = IDS.map(
  (service): Chip => ({
    label: SERVICES[service].title,
    isOn: ({ needs }) => needs.includes(service),
    changes: (isOn, { needs }) => ({
      needs: IDS.filter((id) => (id === service ? isOn : needs.includes(id))),
    }),
  }),
);

const UNITS = { d: 1, h: 24, min: 1440, s: 86_400 };

const INTERVAL: Slider = {
  name: "connectionsPerDay",
  label: "Connects",
  stops: [0.1, 0.2, 0.5, 1, 2, 4, 12, 24, 96, 288, 1440, 8640, 86_400],
  read: ({ connectionsPerDay }) => connectionsPerDay,
  show(perDay) {
    const [unit, each] = Object.entries(UNITS).find(([, each]) => each >= perDay) ?? ["s", UNITS.s];
    return `every ${rounded(each / perDay)} ${unit}`;
  },
};

export function costControls(store: SettingsStore): HTMLElement[] {
  const meanings = IDS.flatMap((id) => [
    html("dt", {}, SERVICES[id].title),
    html("dd", {}, SERVICES[id].gives),
  ]);
  const sides = options(store, "constrained", [
    ["client", "The client"],
    ["server", "The server"],
    ["both", "Both"],
  ]);
  const care = options(store, "runs", [
    [1, "Quick"],
    [5, "Five times as long"],
  ]);
  const data = [textBox(store, "messages", "Messages"), textBox(store, "messageSize", "Bytes in each")];
  return [
    group(
      "Delivery",
      options(store, "delivery", [
        ["stream", "Reliable"],
        ["datagrams", "Datagrams"],
        ["one-way", "One way"],
      ]),
    ),
    group(
      "You need",
      chips(store, "checkbox", NEEDS),
      folded("What these mean", html("dl", { class: "meanings" }, ...meanings)),
    ),
    group(
      "Whose time counts",
      sides,
      ...slowdownControls(store),
      hint("Slow a side down to stand for a small device, or open a run that itls cost --json saved on it."),
    ),
    group("Each client's traffic", slider(store, INTERVAL), html("div", { class: "pair" }, ...data)),
    group("Link", ...linkControls(store)),
    group("The next measurement", care),
  ];
}
