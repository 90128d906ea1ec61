import { type Command, Option } from "commander";
import {
  CARRIERS,
  CONTENDER_IDS,
  DATAGRAM_CONTENDER_IDS,
  FIGURES,
  PAPER_RUNS,
  RETRANSMISSIONS,
} from "../../lab/index.js";
import { SCHEMES, SUITES } from "../../options/algorithms.js";
import { integerFrom, numberFrom, someOf } from "../arguments.js";
import { addOptions, choice, json, linkOptions, parsed, slowdownOptions } from "../option-parts.js";
import { compare, describeComparison } from "../simulate/comparison.js";
import { describeFigures, rerunFigures } from "../simulate/figures.js";
import { DEFAULT_SEEDS, type Flags } from "../simulate/flags.js";
import { compareStrategies, describeStrategies } from "../simulate/strategies.js";
import { Progress, type Terminal } from "../terminal.js";

const EXAMPLES = `
Examples:
  itls simulate --preset nb-iot --client-slowdown 50
  itls simulate --contender itls-ticket,tls-p256 --latency 100 --loss 5 --mtu 127
  itls simulate --preset geo --json > run.json
  itls simulate --preset geo --cpu run.json         the same result again, on any machine
  itls simulate --paper --figure 5,8
  itls simulate --contender itls-full,idtls-full --retransmission adaptive,doubling --preset 802.15.4
  itls simulate --strategies --compute 750`;

/** What the paper's method fixes, by heading. */
const comparisonOptions = (): Record<string, Option[]> => ({
  "What races:": [
    parsed(
      "--contender <names>",
      `any of ${CONTENDER_IDS.join(", ")} (default: those), and on UDP ${DATAGRAM_CONTENDER_IDS.join(", ")}`,
      someOf([...CONTENDER_IDS, ...DATAGRAM_CONTENDER_IDS]),
    ),
    parsed(
      "--retransmission <names>",
      `on UDP, any of ${RETRANSMISSIONS.join(", ")} (default: adaptive, or all with --strategies)`,
      someOf(RETRANSMISSIONS),
    ),
    parsed(
      "--expected-rtt <ms>",
      "on UDP, the round trip that both ends expect (default: 400)",
      integerFrom(10, 60_000),
    ),
    choice("--scheme <name>", "iTLS's key agreement", SCHEMES).default("sck"),
    choice("--suite <name>", "the cipher suite", SUITES).default("TLS_AES_128_GCM_SHA256"),
    choice("--carrier <name>", "what the records travel in", CARRIERS).default("tcp"),
  ],
  ...linkOptions(),
});

const commonOptions = (): Record<string, Option[]> => ({
  "CPU time:": [
    new Option("--cpu <source>", "measured, none, or a file of earlier --json output").default("measured"),
    ...slowdownOptions(),
  ],
  "The paper's experiments:": [
    new Option("--paper", "rerun figures 4 to 8 by the paper's method"),
    parsed(
      "--figure <numbers>",
      "only these figures; implies --paper",
      someOf(Object.keys(FIGURES).map(Number)),
    ),
  ],
  "Output:": [
    parsed(
      "--seeds <count>",
      `connections for each row (default: ${DEFAULT_SEEDS}, or ${PAPER_RUNS} with --paper)`,
      integerFrom(1, 10_000),
    ),
    new Option("--each-seed", "add a row for each seed"),
    new Option("--json", "print JSON, in which a time that never came is null"),
  ],
});

const strategyOptions = (): Record<string, Option[]> => ({
  "iDTLS's retransmission:": [
    new Option(
      "--strategies",
      "compare the strategies at 0 to 30% loss, by default with --latency 100 --mtu 127",
    ),
    ...[
      parsed(
        "--compute <ms>",
        "how long each side's key agreement takes (default: 0)",
        numberFrom(0, 60_000),
      ),
      parsed("--reorder <percent>", "of datagrams, each way (default: 0)", numberFrom(0, 100)),
      parsed("--duplicate <percent>", "of datagrams, each way (default: 0)", numberFrom(0, 100)),
    ].map((option) => option.implies({ strategies: true })),
  ],
});

/** What --strategies varies, or does without. */
const NOT_WITH_STRATEGIES =
  "contender expectedRtt scheme suite carrier preset jitter loss burst bandwidth cpu clientDevice clientSlowdown " +
  "serverSlowdown paper figure";

async function simulate(flags: Flags, progress: Progress): Promise<string> {
  try {
    if (flags.strategies) {
      return (flags.json ? json : describeStrategies)(await compareStrategies(flags, progress));
    }
    return flags.paper || flags.figure
      ? (flags.json ? json : describeFigures)(await rerunFigures(flags, progress))
      : (flags.json ? json : describeComparison)(await compare(flags, progress));
  } finally {
    progress.end();
  }
}

export function addSimulate(program: Command, terminal: Terminal): void {
  const command = program
    .command("simulate")
    .description("race iTLS against TLS 1.3 over an emulated link, with real handshakes in virtual time")
    .addHelpText("after", EXAMPLES)
    .action(async (flags: Flags) => {
      terminal.stdout.write(`${await simulate(flags, new Progress(terminal))}\n`);
    });
  addOptions(command, comparisonOptions(), ["paper", "figure"]);
  addOptions(command, strategyOptions(), NOT_WITH_STRATEGIES.split(" "));
  addOptions(command, commonOptions());
}
