// What Li, Su and Wang published (IEEE Internet of Things Journal, 2020, section V), at their 128-bit level. These
// are the paper's own measurements of its own prototype, on another curve and machine. Only values that its text
// gives are here; none is read off a plot.
import type { ContenderId } from "./contenders.js";

/** Table II: bytes of records in a full handshake. */
export const PAPER_SIZES = {
  "itls-full": { client: 627, server: 549 },
  "tls-psk": { client: 237, server: 147 },
  "tls-rsa": { client: 3397, server: 3370 },
  "tls-p256": { client: 1529, server: 1501 },
} as const satisfies Partial<Record<ContenderId, object>>;

export interface PaperValue {
  readonly figure: 5 | 6 | 7;
  readonly mtu: 1500 | 127;
  /** On that figure's axis. */
  readonly x: number;
  readonly contender: keyof typeof PAPER_SIZES;
  /** The mean handshake latency. */
  readonly ms: number;
}

function row(figure: PaperValue["figure"], mtu: PaperValue["mtu"], x: number, times: number[]): PaperValue[] {
  const contenders = Object.keys(PAPER_SIZES) as PaperValue["contender"][];
  return contenders.map((contender, i) => ({ figure, mtu, x, contender, ms: times[i] as number }));
}

export const PAPER_VALUES: readonly PaperValue[] = [
  ...row(5, 1500, 256, [527.18, 514.1, 623.42, 598.39]),
  ...row(5, 127, 256, [530.58, 515.93, 3094.78, 2083.92]),
  ...row(6, 1500, 17.5, [304.41, 290.27, 876.63, 769.41]),
  ...row(6, 127, 17.5, [658.74, 980.4, 12740.72, 6787.71]),
  ...row(7, 1500, 64, [81.7, 68.75, 1235.95, 511.05]),
  ...row(7, 127, 64, [183.47, 87.82, 2231.25, 1281.36]),
];

/** The paper's scheme and suite. */
export const PAPER_METHOD = { scheme: "yuan-li", suite: "TLS_AES_128_CCM_SHA256" } as const;
export const PAPER_RUNS = 500;
