// Options that simulate, cost and advise share.
import { type Command, Option } from "commander";
import {
  changeLink,
  DEVICE_IDS,
  IDEAL_LINK,
  LINK_PRESETS,
  type LinkChanges,
  type LinkModel,
  linkModel,
} from "../lab/index.js";
import { integerFrom, numberFrom } from "./arguments.js";

export interface LinkFlags extends LinkChanges {
  readonly preset: keyof typeof LINK_PRESETS | "ideal";
}

export const choice = (flags: string, description: string, choices: readonly string[]): Option =>
  new Option(flags, description).choices(choices);

export const parsed = <T>(
  flags: string,
  description: string,
  parse: (text: string, earlier: T) => T,
): Option => new Option(flags, description).argParser(parse);

/** `groups` are by heading. */
export function addOptions(
  command: Command,
  groups: Record<string, Option[]>,
  conflicts: string[] = [],
): void {
  for (const [heading, options] of Object.entries(groups)) {
    for (const option of options) {
      command.addOption(option.helpGroup(heading).conflicts(conflicts));
    }
  }
}

export const linkOptions = (): Record<string, Option[]> => ({
  "The link, a preset with any of its figures changed:": [
    choice("--preset <name>", "a kind of link", ["ideal", ...Object.keys(LINK_PRESETS)]).default("4g"),
    parsed("--latency <ms>", "one way", numberFrom(0, 60_000)),
    parsed("--jitter <ms>", "the most that a packet's delay is off the latency", numberFrom(0, 60_000)),
    parsed("--loss <percent>", "of packets, each way", numberFrom(0, 90)),
    parsed("--burst <packets>", "the mean number lost in a row", numberFrom(1, 100)),
    parsed("--bandwidth <kbit/s>", "each way", numberFrom(0.1, 1e9)),
    parsed("--mtu <bytes>", "the largest IP packet", integerFrom(127, 1500)),
  ],
});

export const slowdownOptions = (): Option[] => [
  choice("--client-device <name>", "estimates the client's time from instruction counts", DEVICE_IDS),
  parsed("--client-slowdown <times>", "multiplies the client's", numberFrom(0, 100_000)).default(1),
  parsed("--server-slowdown <times>", "multiplies the server's", numberFrom(0, 100_000)).default(1),
];

export function linkOf(flags: LinkFlags): LinkModel {
  const base = flags.preset === "ideal" ? IDEAL_LINK : LINK_PRESETS[flags.preset].link;
  return linkModel(changeLink(base, flags));
}

export function describeLink({ latencyMs, jitterMs, loss, burst, bitsPerSecond, mtu }: LinkModel): string {
  const tidy = (value: number): number => Number(value.toPrecision(12));
  return [
    `${latencyMs} ms each way`,
    `jitter ${jitterMs} ms`,
    `loss ${tidy(100 * loss)}%${burst > 1 ? ` in bursts of ${burst}` : ""}`,
    bitsPerSecond === Infinity ? "no bandwidth limit" : `${tidy(bitsPerSecond / 1000)} kbit/s`,
    `MTU ${mtu}`,
  ].join(", ");
}

export function json(report: object): string {
  return JSON.stringify(report, undefined, 2);
}
