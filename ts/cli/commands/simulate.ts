import { type Command, Option } from "commander";
import { SCHEMES, SUITES } from "../../connection/facts.js";
import { CARRIERS, CONTENDER_IDS, FIGURES, LINK_PRESETS, PAPER_RUNS } from "../../lab/index.js";
import { integerFrom, numberFrom, someOf } from "../arguments.js";
import { compare, describeComparison } from "../simulate/comparison.js";
import { describeFigures, rerunFigures } from "../simulate/figures.js";
import { DEFAULT_SEEDS, type Flags } from "../simulate/flags.js";
import { Progress, type Terminal } from "../terminal.js";

const EXAMPLES = `
Examples:
  itls simulate --preset nb-iot --client-slowdown 50
  itls simulate --contender itls-ticket,tls-p256 --latency 100 --loss 5 --mtu 127
  itls simulate --preset geo --json > run.json
  itls simulate --preset geo --cpu run.json         the same result again, on any machine
  itls simulate --paper --figure 5,8`;

const choice = (flags: string, description: string, choices: readonly string[]): Option =>
  new Option(flags, description).choices(choices);

const parsed = <T>(flags: string, description: string, parse: (text: string, earlier: T) => T): Option =>
  new Option(flags, description).argParser(parse);

/** What the paper's method fixes, by heading. */
const comparisonOptions = (): Record<string, Option[]> => ({
  "What races:": [
    parsed("--contender <names>", `any of ${CONTENDER_IDS.join(", ")} (default: all)`, someOf(CONTENDER_IDS)),
    choice("--scheme <name>", "iTLS's key agreement", SCHEMES).default("sck"),
    choice("--suite <name>", "the cipher suite", SUITES).default("TLS_AES_128_GCM_SHA256"),
    choice("--carrier <name>", "what the records travel in", CARRIERS).default("tcp"),
  ],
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

const commonOptions = (): Record<string, Option[]> => ({
  "CPU time:": [
    new Option("--cpu <source>", "measured, none, or a file of earlier --json output").default("measured"),
    parsed("--client-slowdown <times>", "multiplies the client's", numberFrom(0, 100_000)).default(1),
    parsed("--server-slowdown <times>", "multiplies the server's", numberFrom(0, 100_000)).default(1),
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

async function simulate(flags: Flags, progress: Progress): Promise<string> {
  const json = (report: object): string => JSON.stringify(report, undefined, 2);
  try {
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
  const add = (groups: Record<string, Option[]>, conflicts: string[]): void => {
    for (const [heading, options] of Object.entries(groups)) {
      for (const option of options) {
        command.addOption(option.helpGroup(heading).conflicts(conflicts));
      }
    }
  };
  add(comparisonOptions(), ["paper", "figure"]);
  add(commonOptions(), []);
}
