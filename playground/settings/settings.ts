// Every setting, under its name in the URL. docs/playground.md lists them.
import {
  CARRIERS,
  changeLink,
  DELIVERIES,
  LINK_PRESETS,
  type LinkModel,
  RETRANSMISSIONS,
  SERVICES,
  type Service,
  USUAL_SERVICES,
} from "itls/lab";
import { ENTRANTS } from "./entrants.js";
import { choice, cpuTimes, decimal, type Field, gatewayUrl, listOf, shortText, whole } from "./fields.js";

export type PresetId = keyof typeof LINK_PRESETS;

export const FIELDS = {
  view: choice("race", ["race", "bytes", "sweeps", "loss", "costs", "attacks", "live"]),
  contenders: listOf(["itls-ticket", "itls-full", "tls-p256", "tls-rsa"], ENTRANTS, "contenders"),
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
  cpu: cpuTimes,
};

export type Name = keyof typeof FIELDS;
export type Settings = { readonly [N in Name]: (typeof FIELDS)[N]["usual"] };

const ENTRIES = Object.entries(FIELDS) as [Name, Field<unknown>][];

const excerpt = (text: string): string => (text.length > 40 ? `${text.slice(0, 40)}…` : text);

/** What cannot be used falls back, with a note. */
export function readQuery(query: string): { settings: Settings; notes: string[] } {
  const settings = Object.fromEntries(ENTRIES.map(([name, { usual }]) => [name, usual]));
  const notes: string[] = [];
  for (const [name, text] of new URLSearchParams(query)) {
    const field = ENTRIES.find(([known]) => known === name)?.[1];
    const value = field?.parse(text);
    if (field === undefined) {
      notes.push(`There is no setting “${excerpt(name)}”, so it is ignored.`);
    } else if (value === undefined) {
      notes.push(`“${name}” takes ${field.takes}, not “${excerpt(text)}”, so its default is used.`);
    } else {
      settings[name] = value;
    }
  }
  return { settings: settings as Settings, notes };
}

/** Only what differs from the defaults. */
export function writeQuery(settings: Settings): string {
  const pairs = ENTRIES.flatMap(([name, { print, usual }]) =>
    print(settings[name]) === print(usual) ? [] : [[name, print(settings[name])]],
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

export function isPreset(settings: Settings): boolean {
  return Object.keys(NO_OVERRIDES).every((name) => settings[name as Name] === undefined);
}
