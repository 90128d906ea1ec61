// The paper's figures 4 to 8, run again in the emulator.
import { invalidArgument } from "../errors.js";
import { checkOptions, choiceOption, integerOption } from "../util/options.js";
import type { Script } from "./carriers.js";
import type { ContenderId } from "./contenders.js";
import type { LinkModel } from "./link.js";
import { PAPER_VALUES } from "./paper.js";
import { type RaceOptions, race } from "./race.js";
import { type Summary, summarize } from "./statistics.js";

export interface Figure {
  readonly title: string;
  readonly xLabel: string;
  readonly xs: readonly number[];
  readonly unit: "ms" | "exchanges a minute";
  readonly contenders: readonly ContenderId[];
  linkAt(x: number): Partial<LinkModel>;
}

const HANDSHAKES = { unit: "ms", contenders: ["itls-full", "tls-psk", "tls-rsa", "tls-p256"] } as const;
const LATENCIES = {
  xLabel: "one-way latency, ms",
  xs: [1, 2, 4, 8, 16, 32, 64, 128, 256],
  linkAt: (latencyMs: number) => ({ latencyMs }),
};

/** What a figure does not vary is ideal. Figures 4 to 7 time the server from the ClientHello to completion. */
export const FIGURES = {
  4: { ...HANDSHAKES, title: "Handshake on an ideal link", xLabel: "", xs: [0], linkAt: () => ({}) },
  5: { ...HANDSHAKES, ...LATENCIES, title: "Handshake against latency" },
  6: {
    ...HANDSHAKES,
    title: "Handshake against loss",
    xLabel: "packet loss each way, %",
    xs: [0, 2.5, 5, 7.5, 10, 12.5, 15, 17.5, 20],
    linkAt: (percent: number) => ({ loss: percent / 100 }),
  },
  7: {
    ...HANDSHAKES,
    title: "Handshake against bandwidth",
    xLabel: "bandwidth, kbit/s",
    xs: [16, 32, 64, 128, 256, 512, 1024],
    linkAt: (kbits: number) => ({ bitsPerSecond: kbits * 1000 }),
  },
  8: {
    ...LATENCIES,
    title: "Request and reply, TCP set-up included",
    unit: "exchanges a minute",
    contenders: ["itls-ticket", "tls-psk-0rtt", "tls-rsa", "tls-p256"],
  },
} as const satisfies Record<number, Figure>;

export type FigureNumber = keyof typeof FIGURES;

export const SWEEP_MTUS = [1500, 127] as const;

export interface SweepPoint extends Summary {
  readonly figure: FigureNumber;
  readonly mtu: number;
  readonly x: number;
  readonly contender: ContenderId;
  readonly unit: Figure["unit"];
  /** For seeds 1, 2 and so on. */
  readonly values: readonly number[];
  /** In figure 8: the first contender's mean over this one's. */
  readonly ratio: number | undefined;
  /** The paper's own mean, where its text gives one. */
  readonly paper: number | undefined;
}

export interface SweepOptions extends Pick<RaceOptions, "clientSlowdown" | "serverSlowdown"> {
  /** Default 100. */
  seeds?: number | undefined;
}

export function pointsIn(figure: FigureNumber): number {
  return SWEEP_MTUS.length * FIGURES[figure].xs.length * FIGURES[figure].contenders.length;
}

/**
 * Yields each point of one of the iTLS paper's figures 4 to 8 as it is done, so that a caller can show progress or
 * stop.
 */
export function* sweep(
  figure: FigureNumber,
  scripts: Partial<Record<ContenderId, Script>>,
  options: SweepOptions = {},
): Generator<SweepPoint> {
  checkOptions(options, ["seeds", "clientSlowdown", "serverSlowdown"], "sweep");
  choiceOption(figure ?? null, "figure", [4, 5, 6, 7, 8]);
  const { seeds: _seeds, ...slowdowns } = options;
  const length = integerOption(options.seeds, "seeds", 1, 100_000) ?? 100;
  const { xs, contenders, unit, linkAt }: Figure = FIGURES[figure];
  for (const mtu of SWEEP_MTUS) {
    for (const x of xs) {
      const link = { ...linkAt(x), mtu };
      let firstMean: number | undefined;
      for (const contender of contenders) {
        const script = scripts[contender];
        if (script === undefined) {
          throw invalidArgument(`Figure ${figure} needs a script for ${contender}.`);
        }
        const measure = (seed: number): number => {
          const result = race(script, { ...slowdowns, link, seed });
          return unit === "ms" ? result.serverHandshakeMs : 60_000 / result.firstReplyMs;
        };
        // Without loss nothing is left to chance, and every seed gives the same.
        const values: number[] = link.loss
          ? Array.from({ length }, (_, i) => measure(i + 1))
          : Array(length).fill(measure(1));
        const summary = summarize(values);
        firstMean ??= summary.mean;
        const published = PAPER_VALUES.find(
          (each) =>
            each.figure === figure && each.mtu === mtu && each.x === x && each.contender === contender,
        );
        const ratio = unit === "ms" ? undefined : firstMean / summary.mean;
        yield { figure, mtu, x, contender, unit, values, ...summary, ratio, paper: published?.ms };
      }
    }
  }
}
