// The measurement, as cost and advise both ask for it.
import type { Option } from "commander";
import {
  type Costs,
  type Delivery,
  HANDSHAKE_IDS,
  type HandshakeId,
  measureCosts,
  ONE_PASS_IDS,
  type OnePassId,
} from "../../lab/index.js";
import { nodeAead } from "../../node-aead.js";
import { SUITES, type Suite } from "../../options/algorithms.js";
import { integerFrom, someOf } from "../arguments.js";
import { parsed } from "../option-parts.js";
import { Progress, type Terminal } from "../terminal.js";

export interface MeasurementFlags {
  readonly handshake?: (HandshakeId | OnePassId)[];
  readonly suite?: Suite[];
  readonly runs?: number;
}

export const measurementOptions = (): Option[] => [
  parsed(
    "--handshake <names>",
    "such as itls-full,idtls-resumed,tls-p256,one-pass (default: all)",
    someOf([...HANDSHAKE_IDS, ...ONE_PASS_IDS]),
  ),
  parsed("--suite <names>", `any of ${SUITES.join(", ")} (default: all)`, someOf(SUITES)),
  parsed("--runs <count>", "samples of each handshake under each suite (default: 3)", integerFrom(1, 1000)),
];

export async function measure(
  { handshake, suite, runs }: MeasurementFlags,
  deliveries: readonly Delivery[] | undefined,
  terminal: Terminal,
): Promise<Costs> {
  const progress = new Progress(terminal);
  try {
    return await measureCosts({
      handshakes: handshake,
      suites: suite,
      deliveries,
      runs,
      aead: nodeAead,
      onProgress: ({ done, total, title }) => progress.show(`${Math.floor((100 * done) / total)}%: ${title}`),
    });
  } finally {
    progress.end();
  }
}
