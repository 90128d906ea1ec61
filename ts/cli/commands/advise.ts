import { type Command, Option } from "commander";
import { ItlsError, invalidArgument } from "../../errors.js";
import { yardstickFor } from "../../lab/costs/on-device.js";
import { SERVICE_IDS } from "../../lab/costs/services.js";
import { CONSTRAINED, MAX_ADVISED_MESSAGE } from "../../lab/costs/situation.js";
import {
  advise,
  type Costs,
  checkCosts,
  DELIVERIES,
  type Delivery,
  SERVICES,
  type Service,
  type Situation,
  USUAL_SERVICES,
} from "../../lab/index.js";
import { integerFrom, numberFrom, someOf } from "../arguments.js";
import { describeAdvice } from "../costs/describe-advice.js";
import { type MeasurementFlags, measure, measurementOptions } from "../costs/measurement.js";
import {
  addOptions,
  choice,
  json,
  type LinkFlags,
  linkOf,
  linkOptions,
  parsed,
  slowdownOptions,
} from "../option-parts.js";
import { readSavedReport } from "../saved-report.js";
import type { Terminal } from "../terminal.js";

interface Flags
  extends MeasurementFlags,
    LinkFlags,
    Omit<Situation, "needs" | "link" | "handshakes" | "suites"> {
  readonly delivery: Delivery;
  readonly need?: Service[];
  readonly waive?: Service[];
  readonly costs?: string;
  readonly json?: true;
}

const serviceLine = (id: Service): string =>
  `  ${`${id}${USUAL_SERVICES.includes(id) ? " *" : ""}`.padEnd(25)}${SERVICES[id].gives}`;

const afterword = (): string => `
Services. Those with * are needed unless waived:
${SERVICE_IDS.map(serviceLine).join("\n")}

Examples:
  itls advise --need no-key-table --preset nb-iot --client-device cortex-m4
  itls advise --waive forward-secrecy --constrained server
  itls advise --delivery one-way --waive forward-secrecy --preset lora --messages 60 --message-size 4
  itls cost --json > costs.json         measure once, and then ask many times:
  itls advise --costs costs.json --need early-data --connections-per-day 0.5

Exit status: 0 with advice, 1 if nothing meets the needs or on a failure, 2 for a bad argument.`;

const options = (): Record<string, Option[]> => ({
  "What is needed:": [
    choice(
      "--delivery <kind>",
      "reliable, in datagrams that may be lost, or with no reply",
      DELIVERIES,
    ).default("stream"),
    parsed("--need <services>", "any of the services below, beside the usual ones", someOf(SERVICE_IDS)),
    parsed("--waive <services>", "usual ones that are not needed", someOf(USUAL_SERVICES)),
  ],
  "The devices:": [
    choice("--constrained <side>", "whose time counts", CONSTRAINED).default("client"),
    ...slowdownOptions(),
  ],
  "Each client's traffic:": [
    parsed("--connections-per-day <count>", "how often it connects", numberFrom(0.001, 1e6)).default(24),
    parsed("--messages <count>", "that it sends on each connection", integerFrom(1, 1e9)).default(1),
    parsed("--message-size <bytes>", "of each", integerFrom(1, MAX_ADVISED_MESSAGE)).default(28),
  ],
  ...linkOptions(),
  "What to choose from:": [
    new Option("--costs <file>", "the output of itls cost --json (default: measure now)").conflicts("runs"),
    ...measurementOptions(),
  ],
  "Output:": [new Option("--json", "print JSON")],
});

async function readCosts(path: string): Promise<Costs> {
  return checkCosts(await readSavedReport(path, "--costs takes a file."), path);
}

function situationOf(flags: Flags): Situation {
  const { need = [], waive = [], constrained, connectionsPerDay, messages, messageSize } = flags;
  const both = need.find((service) => waive.includes(service));
  if (both !== undefined) {
    throw invalidArgument(`${both} is in both --need and --waive. Leave it out of one.`);
  }
  return {
    needs: [...new Set([...USUAL_SERVICES, ...need])].filter((service) => !waive.includes(service)),
    delivery: flags.delivery,
    constrained,
    link: linkOf(flags),
    connectionsPerDay,
    messages,
    messageSize,
    clientDevice: flags.clientDevice,
    clientSlowdown: flags.clientSlowdown,
    serverSlowdown: flags.serverSlowdown,
    handshakes: flags.handshake,
    suites: flags.suite,
  };
}

async function run(flags: Flags, terminal: Terminal): Promise<void> {
  const situation = situationOf(flags);
  const yardstick = flags.clientDevice ? [yardstickFor(flags.delivery)] : [];
  const handshake = flags.handshake && [...new Set([...flags.handshake, ...yardstick])];
  const costs =
    flags.costs === undefined
      ? await measure({ ...flags, ...(handshake && { handshake }) }, [flags.delivery], terminal)
      : await readCosts(flags.costs);
  const advice = advise(costs, situation);
  const report = { format: "itls-advice", version: 1, situation, ...advice };
  terminal.stdout.write(`${flags.json ? json(report) : describeAdvice(advice, situation)}\n`);
  if (advice.choice === null) {
    throw new ItlsError("unsupported", `${advice.verdict} Ask for less, with --need or --waive.`);
  }
}

export function addAdvise(program: Command, terminal: Terminal): void {
  const command = program
    .command("advise")
    .description("name the cheapest configuration that gives what you need, and the options to paste")
    .addHelpText("after", afterword())
    .action((flags: Flags) => run(flags, terminal));
  addOptions(command, options());
}
