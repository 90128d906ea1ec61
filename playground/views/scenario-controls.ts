// The controls that Race and Bytes share, and Costs in part.
import type { Retransmission } from "itls";
import { DEVICE_IDS, DEVICES, LINK_PRESETS } from "itls/lab";
import { isPreset, linkOf, NO_OVERRIDES, type PresetId, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { COMPARISONS, factsOf, VARIANTS, type Variant } from "../settings/variants.js";
import { type Chip, chips, group, options, type Slider, slider, textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { duration, plain, rate, size } from "../ui/format.js";
import { hint } from "../ui/parts.js";

export const STRATEGY_TITLES = {
  adaptive: "Adaptive",
  aggressive: "Every 100 ms",
  doubling: "1 s, doubling",
};

export const decades = (...powers: number[]): number[] =>
  powers.flatMap((power) => [10, 15, 20, 25, 30, 40, 50, 60, 80].map((step) => (step * power) / 10));

const DELAYS = [0, 0.25, 0.5, ...decades(1, 10, 100), 1000, 1500, 2000];
export const MTUS = [127, 160, 222, 256, 384, 512, 576, 768, 1024, 1280, 1358, 1428, 1500];
const SLOWDOWNS = [0, 1, 2, 3, 5, ...decades(10, 100), 1000];

const LINK_SLIDERS: Slider[] = [
  { name: "latency", label: "Latency", stops: DELAYS, read: (s) => linkOf(s).latencyMs, show: duration },
  { name: "jitter", label: "Jitter", stops: DELAYS, read: (s) => linkOf(s).jitterMs, show: duration },
  {
    name: "loss",
    label: "Loss",
    stops: [0, 0.5, 1, 2, 3, 5, 7.5, 10, 12.5, 15, 17.5, 20, 25, 30, 40, 50],
    read: (s) => linkOf(s).loss * 100,
    show: (percent) => `${plain(percent)}%`,
  },
  {
    name: "burst",
    label: "Burst",
    stops: [1, 2, 3, 4, 5, 6, 8, 10],
    read: (s) => linkOf(s).burst,
    show: (mean) => (mean === 1 ? "none" : `${mean} in a row`),
  },
  {
    name: "bandwidth",
    label: "Bandwidth",
    stops: [...decades(1, 10, 100, 1e3, 1e4), 1e5, 1e6],
    read: (s) => linkOf(s).bitsPerSecond / 1000,
    show: rate,
  },
  {
    name: "mtu",
    label: "MTU",
    stops: MTUS,
    read: (s) => linkOf(s).mtu,
    show: size,
  },
];

const SEED_SLIDER: Slider = {
  name: "seed",
  label: "Seed",
  stops: Array.from({ length: 100 }, (_, i) => i + 1),
  read: (s) => s.seed,
  show: String,
};

const EXPECTED_RTT: Slider = {
  name: "expectedRtt",
  label: "Expects",
  stops: [50, ...decades(100, 1000)],
  read: (s) => s.expectedRtt,
  show: duration,
};

const CPU_SLIDERS = (["client", "server"] as const).map(
  (side): Slider => ({
    name: `${side}Slowdown`,
    label: side === "client" ? "Client" : "Server",
    stops: SLOWDOWNS,
    read: (s) => s[`${side}Slowdown`],
    show: (factor) => (factor === 0 ? "none" : `${plain(factor)}× time`),
  }),
);

const PRESETS = (Object.keys(LINK_PRESETS) as PresetId[]).map(
  (link): Chip => ({
    label: LINK_PRESETS[link].title,
    isOn: (settings) => settings.link === link && isPreset(settings),
    changes: () => ({ link, ...NO_OVERRIDES }),
  }),
);

const COMPARISON_CHIPS = Object.entries(COMPARISONS).map(
  ([label, contenders]): Chip => ({
    label,
    isOn: (settings) => String(settings.contenders) === String(contenders),
    changes: () => ({ contenders }),
  }),
);

// An empty table of times is filled in from the next runs.
const CPU_SOURCES: Chip[] = [
  { label: "Measured here", isOn: ({ cpu }) => cpu === undefined, changes: () => ({ cpu: undefined }) },
  { label: "Fixed in the link", isOn: ({ cpu }) => cpu !== undefined, changes: () => ({ cpu: {} }) },
];

// Times that were fixed for another client are fixed again.
const CLIENTS = (["this", ...DEVICE_IDS] as const).map(
  (clientDevice): Chip => ({
    label:
      clientDevice === "this"
        ? "Client on this device"
        : `Client on a ${DEVICES[clientDevice].title}, estimated from instruction counts`,
    isOn: (settings) => settings.clientDevice === clientDevice,
    changes: (_isOn, { cpu }) => ({ clientDevice, cpu: cpu && {} }),
  }),
);

function variantChip(variant: Variant): Chip {
  const { family, mode } = factsOf(variant);
  return {
    label: mode,
    spoken: `${family}, ${mode}`,
    isOn: ({ contenders }) => contenders.includes(variant),
    changes(isOn, { contenders }) {
      const next = isOn ? [...contenders, variant] : contenders.filter((each) => each !== variant);
      return next.length > 0 ? { contenders: next } : {};
    },
  };
}

function contenderPicker(store: SettingsStore): HTMLElement {
  const families = [...new Set(VARIANTS.map((variant) => factsOf(variant).family))];
  const groups = families.map((family) => {
    const members = VARIANTS.filter((variant) => factsOf(variant).family === family);
    return group(family, chips(store, "checkbox", members.map(variantChip)));
  });
  return html("div", { class: "picker" }, ...groups);
}

export function linkControls(store: SettingsStore): HTMLElement[] {
  return [chips(store, "radio", PRESETS), ...LINK_SLIDERS.map((each) => slider(store, each))];
}

export function slowdownControls(store: SettingsStore): HTMLElement[] {
  return [chips(store, "radio", CLIENTS), ...CPU_SLIDERS.map((each) => slider(store, each))];
}

export function nameControls(store: SettingsStore): HTMLElement {
  const names = [textBox(store, "client", "Client's name"), textBox(store, "server", "Server's name")];
  return group("iTLS names", html("div", { class: "pair" }, ...names));
}

export function scenarioControls(store: SettingsStore): HTMLElement[] {
  const carriers = options(store, "carrier", [
    ["tcp", "TCP"],
    ["ws", "WebSocket"],
    ["wss", "WebSocket in TLS"],
  ]);
  return [
    group("Compare", chips(store, "radio", COMPARISON_CHIPS)),
    group("Link", ...linkControls(store), slider(store, SEED_SLIDER)),
    group(
      "Contenders",
      contenderPicker(store),
      hint(
        "The first four iTLS modes are the paper's, and do not hide the client's name. Post-quantum modes use " +
          "X25519MLKEM768, in iTLS and in TLS alike.",
      ),
    ),
    group("Carrier of TLS", carriers),
    group(
      "Retransmission in DTLS",
      options(store, "retransmission", Object.entries(STRATEGY_TITLES) as [Retransmission, string][]),
      slider(store, EXPECTED_RTT),
      hint("The adaptive timer starts from the round trip that it expects. Raise that for a slow link."),
    ),
    group(
      "CPU time",
      chips(store, "radio", CPU_SOURCES),
      ...slowdownControls(store),
      hint(
        "Slow a side down to stand for a small device. “Copy link” fixes the times, so that the link shows the same race.",
      ),
    ),
    nameControls(store),
  ];
}

export function describeLink(settings: Settings): string {
  const { latencyMs, bitsPerSecond, loss, mtu } = linkOf(settings);
  const title = isPreset(settings) ? LINK_PRESETS[settings.link].title : "Your link";
  const facts = [`${duration(latencyMs)} one way`, rate(bitsPerSecond / 1000), `${plain(loss * 100)}% loss`];
  return `${title}: ${facts.join(", ")}, MTU ${plain(mtu)}`;
}
