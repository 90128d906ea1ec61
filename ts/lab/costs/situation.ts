// What the advisor is told.
import { SUITES, type Suite } from "../../options/algorithms.js";
import { checkOptions, choiceOption, integerOption } from "../../util/options.js";
import { type DeviceId, deviceOption } from "../devices.js";
import { type LinkModel, linkModel } from "../link.js";
import { numberOption, subsetOption } from "../options.js";
import { bySide } from "../sides.js";
import { type CostOptions, selection } from "./measure.js";
import { DELIVERIES, type Delivery, SERVICE_IDS, type Service, USUAL_SERVICES } from "./services.js";

export const CONSTRAINED = ["client", "server", "both"] as const;
export const MAX_ADVISED_MESSAGE = 16_000;

export interface Situation {
  /** Default `USUAL_SERVICES`. */
  needs?: readonly Service[] | undefined;
  /** Default "stream". One way, a connection is one batch of messages. */
  delivery?: Delivery | undefined;
  /** Whose time counts. Default "client". */
  constrained?: (typeof CONSTRAINED)[number] | undefined;
  /** Default: an ideal one. */
  link?: Partial<LinkModel> | undefined;
  /** For each client. Default 24. */
  connectionsPerDay?: number | undefined;
  /** What the client sends on each connection. Default 1 message of 28 bytes. */
  messages?: number | undefined;
  messageSize?: number | undefined;
  /** Estimates the client's times for one of `DEVICES`, in place of those measured. */
  clientDevice?: DeviceId | undefined;
  /** How many times slower than the measured device each side is. Default 1. */
  clientSlowdown?: number | undefined;
  serverSlowdown?: number | undefined;
  /** Only these are considered. Default: all that were measured. */
  handshakes?: CostOptions["handshakes"];
  suites?: readonly Suite[] | undefined;
}

export function checkSituation(given: Situation) {
  const usual = { connectionsPerDay: 24, clientSlowdown: 1, serverSlowdown: 1 };
  const others = [
    "needs",
    "delivery",
    "constrained",
    "clientDevice",
    "link",
    "messages",
    "messageSize",
    "handshakes",
    "suites",
  ];
  checkOptions(given, [...others, ...Object.keys(usual)], "advise");
  const read = (name: keyof typeof usual, least: number, most: number): number =>
    numberOption(given[name] ?? usual[name], name, least, most);
  const { needs = USUAL_SERVICES } = given;
  const delivery = choiceOption(given.delivery, "delivery", DELIVERIES) ?? "stream";
  const suites = subsetOption(given.suites, "suites", SUITES);
  return {
    delivery,
    needs: Array.isArray(needs) && needs.length === 0 ? [] : subsetOption(needs, "needs", SERVICE_IDS),
    constrained: choiceOption(given.constrained, "constrained", CONSTRAINED) ?? "client",
    link: linkModel(given.link),
    connectionsPerDay: read("connectionsPerDay", 0.001, 1e6),
    messages: integerOption(given.messages, "messages", 1, 1e9) ?? 1,
    messageSize: integerOption(given.messageSize, "messageSize", 1, MAX_ADVISED_MESSAGE) ?? 28,
    clientDevice: deviceOption(given.clientDevice),
    slowdown: bySide((side) => read(`${side}Slowdown`, 0, 100_000)),
    ...selection(given.handshakes, [delivery], suites),
    suites,
  };
}

export type Checked = ReturnType<typeof checkSituation>;
