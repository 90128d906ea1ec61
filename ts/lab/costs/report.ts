// What a measurement gives, which is also its stored form, and the check of one that has been read back.

import { invalidArgument } from "../../errors.js";
import { SUITES, type Suite } from "../../options/algorithms.js";
import { quote } from "../../util/options.js";
import type { BySide } from "../sides.js";
import { type CipherCost, cipherFor } from "./ciphers.js";
import { HANDSHAKE_IDS, HANDSHAKES, type HandshakeId, isReconnect } from "./handshakes.js";
import { ONE_PASS_IDS, type OnePassCost } from "./one-pass.js";
import type { Shape } from "./pair.js";
import type { Split } from "./parts.js";
import { DELIVERIES, type Delivery } from "./services.js";

export const COSTS_FORMAT = "itls-costs";
export const COSTS_VERSION = 1;

export interface SuiteCost extends Shape {
  readonly suite: Suite;
  /** Under this suite alone, and so from fewer samples than the split. */
  readonly ms: BySide;
  /** The bytes, in full records, that cost as much as the handshake for the client to seal or the server to open. */
  readonly breakEvenBytes: BySide;
}

export interface HandshakeCost extends BySide<Split> {
  readonly id: HandshakeId;
  readonly title: string;
  readonly delivery: Delivery;
  readonly suites: readonly SuiteCost[];
}

/** A run of measurements, which is also the JSON of `itls cost --json`. Readers ignore unknown members. */
export interface Costs {
  readonly format: typeof COSTS_FORMAT;
  readonly version: typeof COSTS_VERSION;
  readonly runs: number;
  readonly clockTickMs: number;
  /** How far the upper quartile of samples is above the lower, as a share. A busy device raises it. */
  readonly noise: number;
  readonly handshakes: readonly HandshakeCost[];
  readonly ciphers: readonly CipherCost[];
  readonly onePass: readonly OnePassCost[];
}

/** Returns the path of the first member that is wrong, if one is. */
type Check = (value: unknown) => string | undefined;

const MAX_FLIGHT_SIZE = 2 ** 16;

const upTo =
  (most: number, isWhole = false): Check =>
  (value) =>
    typeof value === "number" && value >= 0 && value <= most && (!isWhole || Number.isInteger(value))
      ? undefined
      : "";

const oneOf =
  (choices: readonly unknown[]): Check =>
  (value) =>
    choices.includes(value) ? undefined : "";

function firstWrong(members: [name: string, value: unknown, check: Check][]): string | undefined {
  const paths = members.map(([name, value, check]) => [name, check(value)]);
  return paths.find(([, path]) => path !== undefined)?.join("");
}

const list =
  (check: Check, most: number, least = 1): Check =>
  (value) =>
    Array.isArray(value) && value.length >= least && value.length <= most
      ? firstWrong(value.map((each, i) => [`[${i}]`, each, check]))
      : "";

const object =
  (checks: Record<string, Check>): Check =>
  (value) =>
    firstWrong(Object.entries(checks).map(([name, check]) => [`.${name}`, Object(value)[name], check]));

function costsCheck(): Check {
  const [amount, size, suite] = [upTo(1e12), upTo(MAX_FLIGHT_SIZE, true), oneOf(SUITES)];
  const amounts = (...names: string[]): Check =>
    object(Object.fromEntries(names.map((name) => [name, amount])));
  const split = amounts("totalMs", "overheadMs", "authenticationMs", "forwardSecrecyMs", "restMs");
  const [fit, sides] = [amounts("perRecordUs", "perByteNs", "r2"), amounts("client", "server")];
  const bySuite = object({
    suite,
    ms: sides,
    breakEvenBytes: sides,
    flights: list(size, 16),
    flightsToReply: size,
  });
  const title: Check = (value) => (typeof value === "string" ? undefined : "");
  const delivery = oneOf(DELIVERIES);
  const handshake = {
    id: oneOf(HANDSHAKE_IDS),
    title,
    client: split,
    server: split,
    suites: list(bySuite, 16),
  };
  const lines = { overheadBytes: amount, seal: fit, open: fit };
  const onePass = { id: oneOf(ONE_PASS_IDS), title, pairingMs: sides, streamMs: sides, streamBytes: amount };
  return object({
    runs: amount,
    clockTickMs: amount,
    noise: amount,
    handshakes: list(object(handshake), HANDSHAKE_IDS.length, 0),
    ciphers: list(object({ suite, delivery, fromSize: size, ...lines }), 64, 0),
    onePass: list(object({ ...onePass, ...lines }), ONE_PASS_IDS.length, 0),
  });
}

function inconsistency({ handshakes, ciphers }: Costs): string | undefined {
  const suitesOf = (id: HandshakeId | undefined): string | undefined =>
    handshakes
      .find((each) => each.id === id)
      ?.suites.map(({ suite }) => suite)
      .join();
  const isSound = ({ suite, flights, flightsToReply }: SuiteCost, delivery: Delivery): boolean =>
    cipherFor(ciphers, suite, delivery, 0) !== undefined &&
    flights.every((bytes) => bytes > 0) &&
    flightsToReply > 0 &&
    flightsToReply % 2 === 0 &&
    flightsToReply <= flights.length;
  const hasAllSuites = (id: HandshakeId | undefined, delivery: Delivery): boolean =>
    suitesOf(id) === suitesOf(handshakes.find((each) => each.delivery === delivery)?.id);
  const index = handshakes.findIndex(
    ({ id, delivery, suites }, i) =>
      handshakes.findIndex((each) => each.id === id) !== i ||
      delivery !== HANDSHAKES[id].delivery ||
      !suites.every((each) => isSound(each, delivery)) ||
      !hasAllSuites(id, delivery) ||
      (isReconnect(HANDSHAKES[id]) && !hasAllSuites(HANDSHAKES[id].full, delivery)),
  );
  return index < 0 ? undefined : `.handshakes[${index}]`;
}

/** Checks a parsed run of `itls cost --json`. An error names the damaged member, and calls the run `name`. */
export function checkCosts(value: unknown, name = "costs"): Costs {
  const costs: Costs = Object(value);
  if (costs.format !== COSTS_FORMAT) {
    throw invalidArgument(`${name} is not the output of itls cost --json, or of measureCosts.`);
  }
  if (costs.version !== COSTS_VERSION) {
    throw invalidArgument(
      `${name} is in version ${quote(costs.version)} of the format; this reads ${COSTS_VERSION}.`,
    );
  }
  const path = costsCheck()(costs) ?? inconsistency(costs);
  if (path !== undefined) {
    throw invalidArgument(`${name} has a missing or impossible ${path.slice(1)}. Measure again.`);
  }
  return costs;
}
