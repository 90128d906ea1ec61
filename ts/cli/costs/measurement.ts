// The measurement, as cost and advise both ask for it.
import type { Option } from "commander";
import { SUITES, type Suite } from "../../connection/facts.js";
import { type Costs, HANDSHAKE_IDS, type HandshakeId, measureCosts } from "../../lab/index.js";
import { nodeAead } from "../../node-aead.js";
import { integerFrom, someOf } from "../arguments.js";
import { parsed } from "../option-parts.js";
import { Progress, type Terminal } from "../terminal.js";

export interface MeasurementFlags {
  readonly handshake?: HandshakeId[];
  readonly suite?: Suite[];
  readonly runs?: number;
}

export const measurementOptions = (): Option[] => [
  parsed("--handshake <names>", `any of ${HANDSHAKE_IDS.join(", ")} (default: all)`, someOf(HANDSHAKE_IDS)),
  parsed("--suite <names>", `any of ${SUITES.join(", ")} (default: all)`, someOf(SUITES)),
  parsed("--runs <count>", "samples of each handshake under each suite (default: 3)", integerFrom(1, 1000)),
];

export async function measure(
  { handshake, suite, runs }: MeasurementFlags,
  terminal: Terminal,
): Promise<Costs> {
  const progress = new Progress(terminal);
  try {
    return await measureCosts({
      handshakes: handshake,
      suites: suite,
      runs,
      aead: nodeAead,
      onProgress: ({ done, total, title }) => progress.show(`${Math.floor((100 * done) / total)}%: ${title}`),
    });
  } finally {
    progress.end();
  }
}
