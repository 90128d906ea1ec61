// Every setting, under its name in the URL. docs/playground.md lists them.
import {
  CARRIERS,
  changeLink,
  DELIVERIES,
  DEVICE_IDS,
  type DeviceId,
  LINK_PRESETS,
  type LinkModel,
  RETRANSMISSIONS,
  SERVICES,
  type Service,
  USUAL_SERVICES,
} from "itls/lab";
import { choice, cpuTimes, decimal, type Field, gatewayUrl, listOf, shortText, whole } from "./fields.js";
import { COMPARISONS, VARIANTS, type Variant } from "./variants.js";

export type PresetId = keyof typeof LINK_PRESETS;

export const FIELDS = {
  view: choice("race", ["race", "bytes", "sweeps", "loss", "costs", "attacks", "delivery", "live"]),
  contenders: listOf<Variant>(COMPARISONS["Default options"], VARIANTS, "contenders"),
  link: choice("nb-iot", Object.keys(LINK_PRESETS) as PresetId[]),
  // Where one of these six is undefined, the preset's value holds.
  latency: decimal(undefined, 0, 5000),
  jitter: decimal(undefined, 0, 5000),
  loss: decimal(undefined, 0, 50),
  burst: decimal(undefined, 1, 20),
  bandwidth: decimal(undefined, 0.1, 1_000_000),
  mtu: whole(undefined, 127, 1500),
  carrier: choice("tcp", CARRIERS),
  retransmission: choice("adaptive", RETRANSMISSIONS),
  expectedRtt: whole(400, 10, 60_000),
  seed: whole(1, 0, 1_000_000),
  clientDevice: choice("this", ["this", ...DEVICE_IDS]),
  clientSlowdown: decimal(1, 0, 10_000),
  serverSlowdown: decimal(1, 0, 10_000),
  client: shortText("sensor-17"),
  server: shortText("gateway"),
  transmitMw: decimal(200, 0, 100_000),
  receiveMw: decimal(60, 0, 100_000),
  cpuMw: decimal(30, 0, 100_000),
  figure: choice(7, [4, 5, 6, 7, 8]),
  seeds: whole(50, 1, 10_000),
  method: choice("default", ["default", "paper"]),
  rtt: decimal(200, 1, 5000),
  pathMtu: whole(127, 127, 1500),
  compute: decimal(750, 0, 10_000),
  disorder: decimal(0, 0, 50),
  delivery: choice("stream", DELIVERIES),
  needs: listOf(USUAL_SERVICES, Object.keys(SERVICES) as Service[], "services", true),
  constrained: choice("client", ["client", "server", "both"]),
  connectionsPerDay: decimal(24, 0.001, 1_000_000),
  messages: whole(1, 1, 1_000_000_000),
  messageSize: whole(28, 1, 16_000),
  runs: whole(1, 1, 100),
  scheme: choice("sck", ["sck", "yuan-li"]),
  secret: shortText("open valve 3"),
  bit: whole(undefined, 0, 1_000_000),
  gateway: gatewayUrl,
  via: choice("websocket", ["websocket", "stream", "datagrams"]),
  peer: shortText("gateway"),
  name: choice("hidden", ["hidden", "clear"]),
  secrecy: choice("classical", ["classical", "post-quantum"]),
  cpu: cpuTimes,
};

export type Name = keyof typeof FIELDS;
export type Settings = { readonly [N in Name]: (typeof FIELDS)[N]["defaultValue"] };

export type ViewId = Settings["view"];

const LINK = ["link", "latency", "jitter", "loss", "burst", "bandwidth", "mtu"] as const;
const SPEED = ["clientDevice", "clientSlowdown", "serverSlowdown"] as const;
const NAMES = ["client", "server"] as const;
const RACE = [
  "contenders",
  ...LINK,
  "carrier",
  "retransmission",
  "expectedRtt",
  "seed",
  ...SPEED,
  ...NAMES,
  "cpu",
] as const;
const TRAFFIC = ["connectionsPerDay", "messages", "messageSize"] as const;

/** The settings that each view has a control for. No others affect it, or go into its URL. */
export const VIEW_SETTINGS: Record<ViewId, readonly Name[]> = {
  race: RACE,
  bytes: [...RACE, "transmitMw", "receiveMw", "cpuMw"],
  sweeps: ["figure", "seeds", "method", ...NAMES],
  loss: ["seeds", "rtt", "pathMtu", "compute", "disorder"],
  costs: ["delivery", "needs", "constrained", ...TRAFFIC, "runs", ...LINK, ...SPEED],
  attacks: ["scheme", "secret", "bit", ...NAMES],
  delivery: [],
  live: ["gateway", "via", "peer", "name", "secrecy"],
};

const ENTRIES = Object.entries(FIELDS) as [Name, Field<unknown>][];

export const DEFAULTS = Object.fromEntries(
  ENTRIES.map(([name, { defaultValue }]) => [name, defaultValue]),
) as Settings;

const belongsTo = (view: ViewId, name: string): boolean =>
  name === "view" || VIEW_SETTINGS[view].includes(name as Name);

const excerpt = (text: string): string => (text.length > 40 ? `${text.slice(0, 40)}…` : text);

/** What cannot be used falls back, with a note. */
export function readQuery(query: string): { settings: Settings; notes: string[] } {
  const given = new URLSearchParams(query);
  const view = FIELDS.view.parse(given.get("view") ?? "") ?? DEFAULTS.view;
  const settings: Record<string, unknown> = { ...DEFAULTS };
  const notes: string[] = [];
  for (const [name, text] of given) {
    const field = ENTRIES.find(([known]) => known === name)?.[1];
    const value = field?.parse(text);
    if (field === undefined || !belongsTo(view, name)) {
      notes.push(`This view has no setting “${excerpt(name)}”, so it is ignored.`);
    } else if (value === undefined) {
      notes.push(`“${name}” takes ${field.expected}, not “${excerpt(text)}”, so its default is used.`);
    } else {
      settings[name] = value;
    }
  }
  return { settings: settings as Settings, notes };
}

/** Only the view's own settings, and only where they differ from the defaults. */
export function writeQuery(settings: Settings): string {
  const pairs = ENTRIES.flatMap(([name, { print, defaultValue }]) =>
    belongsTo(settings.view, name) && print(settings[name]) !== print(defaultValue)
      ? [[name, print(settings[name])]]
      : [],
  );
  const query = String(new URLSearchParams(pairs)).replace(/%2C|%3A|%2F/g, decodeURIComponent);
  return query && `?${query}`;
}

export const NO_OVERRIDES = {
  latency: undefined,
  jitter: undefined,
  loss: undefined,
  burst: undefined,
  bandwidth: undefined,
  mtu: undefined,
} as const;

export function linkOf(settings: Settings): LinkModel {
  return changeLink(LINK_PRESETS[settings.link].link, settings);
}

export function deviceOf({ clientDevice }: Settings): DeviceId | undefined {
  return clientDevice === "this" ? undefined : clientDevice;
}

export function isPreset(settings: Settings): boolean {
  return Object.keys(NO_OVERRIDES).every((name) => settings[name as Name] === undefined);
}
