import { type Command, Option } from "commander";
import { DELIVERIES, type Delivery } from "../../lab/index.js";
import { someOf } from "../arguments.js";
import { describeCosts } from "../costs/describe-costs.js";
import { type MeasurementFlags, measure, measurementOptions } from "../costs/measurement.js";
import { addOptions, json, parsed } from "../option-parts.js";
import type { Terminal } from "../terminal.js";

interface Flags extends MeasurementFlags {
  readonly delivery?: Delivery[];
  readonly eachSuite?: true;
  readonly json?: true;
}

const EXAMPLES = `
Examples:
  itls cost
  itls cost --delivery datagrams,one-way
  itls cost --handshake itls-full,itls-resumed,tls-p256 --runs 10 --each-suite
  itls cost --json > costs.json         on the device, for itls advise --costs

Exit status: 0 on success, 1 on a failure, 2 for a bad argument.`;

export function addCost(program: Command, terminal: Terminal): void {
  const command = program
    .command("cost")
    .description("measure what each handshake and cipher costs on this device, for client and server apart")
    .addHelpText("after", EXAMPLES)
    .action(async (flags: Flags) => {
      const costs = await measure(flags, flags.delivery, terminal);
      terminal.stdout.write(`${flags.json ? json(costs) : describeCosts(costs, flags.eachSuite ?? false)}\n`);
    });
  addOptions(command, {
    "What is measured:": [
      parsed("--delivery <kinds>", `any of ${DELIVERIES.join(", ")} (default: all)`, someOf(DELIVERIES)),
      ...measurementOptions(),
    ],
    "Output:": [
      new Option("--each-suite", "add each handshake's time and bytes under each suite"),
      new Option("--json", "print JSON, which has everything"),
    ],
  });
}
