// Measures every handshake and cipher on this device. docs/costs.md has the method.

import type { HostAead } from "../../engine/engine.js";
import { invalidArgument } from "../../errors.js";
import { SUITES, type Suite } from "../../options/algorithms.js";
import { checkFunctions, checkOptions, integerOption } from "../../util/options.js";
import { subsetOption } from "../options.js";
import { type BySide, bySide } from "../sides.js";
import { breakEvenBytes, CipherBench, type CipherCost } from "./ciphers.js";
import {
  HANDSHAKE_IDS,
  HANDSHAKES,
  type Handshake,
  type HandshakeId,
  idFor,
  isReconnect,
  type Kit,
  type Offer,
  suitesFor,
} from "./handshakes.js";
import { loadKits } from "./kit.js";
import { ONE_PASS, ONE_PASS_IDS, type OnePassId } from "./one-pass.js";
import { OnePassBench } from "./one-pass-bench.js";
import { Pair, type Shape } from "./pair.js";
import { agreementTrial, signatureTrial, splitOf } from "./parts.js";
import { COSTS_FORMAT, COSTS_VERSION, type Costs, type HandshakeCost, type SuiteCost } from "./report.js";
import { DELIVERIES, type Delivery } from "./services.js";
import { Stopwatch, tidy, typical } from "./stopwatch.js";
import { type CostProgress, noiseOf, runTrials, type Trial, trialOf } from "./trial.js";

export interface CostOptions {
  /** Default: all. The full handshake that a ticket or resumption needs first is added. */
  handshakes?: readonly (HandshakeId | OnePassId)[] | undefined;
  /** Only those of these deliveries. Default: all. */
  deliveries?: readonly Delivery[] | undefined;
  suites?: readonly Suite[] | undefined;
  /** Samples of each handshake under each suite. Default 3. */
  runs?: number | undefined;
  /** In Node, pass `nodeAead`, as `connect` and `listen` do. */
  aead?: HostAead | undefined;
  /** In milliseconds. Default `performance.now`. */
  clock?: (() => number) | undefined;
  onProgress?: ((progress: CostProgress) => void) | undefined;
}

/** A sample of records is short, so more of them are taken. */
const RECORD_SAMPLES_PER_RUN = 6;

/** The handshakes and the kinds of one-pass message that are named, and that these deliveries and suites allow. */
export function selection(
  names: CostOptions["handshakes"],
  deliveries: readonly Delivery[],
  suites: readonly Suite[],
) {
  const named: string[] = subsetOption(names, "handshakes", [...HANDSHAKE_IDS, ...ONE_PASS_IDS]);
  const isWanted = ({ id, delivery }: Offer<string>): boolean =>
    named.includes(id) && deliveries.includes(delivery);
  const handshakes = HANDSHAKE_IDS.filter(
    (id) => isWanted(HANDSHAKES[id]) && suitesFor(HANDSHAKES[id].delivery, suites).length > 0,
  );
  const onePass = ONE_PASS_IDS.filter((id) => isWanted(ONE_PASS[id]));
  if (handshakes.length + onePass.length === 0) {
    throw invalidArgument(
      `None of these handshakes runs with the delivery ${deliveries.join(" or ")} under these suites. Widen one.`,
    );
  }
  return { handshakes, onePass };
}

function withOthers(ids: readonly HandshakeId[], others: (each: Handshake) => (HandshakeId | undefined)[]) {
  const wanted = new Set([...ids, ...ids.flatMap((id) => others(HANDSHAKES[id]))]);
  return HANDSHAKE_IDS.filter((id) => wanted.has(id));
}

class HandshakeBench {
  readonly handshake: Handshake;
  readonly bySuite: readonly (Trial & { suite: Suite; pair: Pair; shape?: Shape })[];
  readonly signatures: ReturnType<typeof signatureTrial> | undefined;

  constructor(handshake: Handshake, kit: Kit, suites: readonly Suite[], aead: HostAead | undefined) {
    this.handshake = handshake;
    this.signatures = handshake.certificates && signatureTrial(handshake.certificates);
    let first: Pair | undefined;
    this.bySuite = suitesFor(handshake.delivery, suites).map((suite) => {
      const pair = new Pair(handshake, kit, suite, aead, first);
      first ??= pair;
      const work: Trial["work"] = (timed) => {
        const shape = pair.connect(timed);
        trial.shape ??= shape;
      };
      const trial: HandshakeBench["bySuite"][number] = { ...trialOf(handshake.title, work), suite, pair };
      return trial;
    });
  }

  /** Over all suites, which differ by far less than one sample does from the next. */
  get samples(): BySide[] {
    return this.bySuite.flatMap(({ samples }) => samples);
  }

  get totalMs(): BySide {
    return typical(this.samples);
  }

  suiteCosts(ciphers: readonly CipherCost[]): SuiteCost[] {
    return this.bySuite.map(({ suite, samples, shape }) => {
      const ms = typical(samples);
      return {
        suite,
        ms: bySide((side) => tidy(ms[side])),
        breakEvenBytes: breakEvenBytes(ciphers, suite, this.handshake.delivery, this.totalMs),
        ...(shape as Shape),
      };
    });
  }

  release(): void {
    this.signatures?.release();
    this.bySuite[0]?.pair.release();
  }
}

function splitsOf(bench: HandshakeBench, totalOf: (id: HandshakeId) => BySide, agreement: Trial) {
  const { handshake, signatures, totalMs } = bench;
  return bySide((side) => {
    const overhead = totalOf(idFor("tls-psk", handshake.delivery))[side];
    const secrecy = {
      none: () => 0,
      x25519: () => totalOf(idFor("tls-psk-dhe", handshake.delivery))[side] - overhead,
      g1: () => typical(agreement.samples)[side],
    }[handshake.agreement]();
    const classical = HANDSHAKES[handshake.classical ?? handshake.id];
    const mlKem = handshake.mode === "resumed" ? 0 : totalMs[side] - totalOf(classical.id)[side];
    const pairings =
      handshake.agreement === "g1" ? totalOf(classical.full as HandshakeId)[side] - overhead - secrecy : 0;
    return splitOf(
      totalMs[side],
      overhead,
      secrecy + mlKem,
      signatures ? typical(signatures.samples)[side] : pairings,
    );
  });
}

/**
 * Measures handshakes and ciphers on this device. It keeps its thread busy for some seconds, so in a page call it
 * from a worker.
 */
export async function measureCosts(options: CostOptions = {}): Promise<Costs> {
  checkOptions(
    options,
    ["handshakes", "deliveries", "suites", "runs", "aead", "clock", "onProgress"],
    "measureCosts",
  );
  checkFunctions(options, ["clock", "onProgress"]);
  const { aead, clock = () => performance.now() } = options;
  const runs = integerOption(options.runs, "runs", 1, 1000) ?? 3;
  const suites = subsetOption(options.suites, "suites", SUITES);
  const asked = selection(
    options.handshakes,
    subsetOption(options.deliveries, "deliveries", DELIVERIES),
    suites,
  );
  const reported = withOthers(asked.handshakes, (each) => (isReconnect(each) ? [each.full] : []));
  const measured = withOthers(reported, ({ full, classical, delivery }) => [
    full,
    classical,
    classical && HANDSHAKES[classical].full,
    idFor("tls-psk", delivery),
    idFor("tls-psk-dhe", delivery),
  ]).map((id) => HANDSHAKES[id]);
  const stopwatch = new Stopwatch(clock);
  if (stopwatch.tickMs === Infinity) {
    throw invalidArgument("The clock stands still, so nothing can be timed with it.");
  }

  const kitFor = await loadKits(measured);
  const benches = measured.map((each) => new HandshakeBench(each, kitFor(each), suites, aead));
  const cipherBenches = [...new Set(measured.map(({ delivery }) => delivery))].flatMap((delivery) =>
    suitesFor(delivery, suites).flatMap((suite) => CipherBench.of(suite, delivery, kitFor(), aead)),
  );
  const onePassBenches = await Promise.all(
    asked.onePass.map((id) => OnePassBench.open(ONE_PASS[id], kitFor())),
  );
  const agreement = agreementTrial();
  // They take turns, so that a change in the machine's speed touches all alike.
  const round = [
    ...benches.flatMap(({ bySuite, signatures }) =>
      bySuite.flatMap((each) => [each, signatures ?? []].flat()),
    ),
    ...suites.map(() => agreement),
    ...Array(RECORD_SAMPLES_PER_RUN)
      .fill([...cipherBenches, ...onePassBenches].flatMap(({ trials }): readonly Trial[] => trials))
      .flat(),
  ];
  try {
    await runTrials(Array(runs).fill(round).flat(), stopwatch, options.onProgress);
  } finally {
    for (const bench of [...benches, ...cipherBenches, ...onePassBenches]) {
      await bench.release();
    }
  }

  const benchOf = (id: HandshakeId) => benches.find(({ handshake }) => handshake.id === id) as HandshakeBench;
  const ciphers = cipherBenches.map((bench) => bench.result());
  const handshakes = reported.map(
    (id): HandshakeCost => ({
      id,
      title: HANDSHAKES[id].title,
      delivery: HANDSHAKES[id].delivery,
      ...splitsOf(benchOf(id), (other) => benchOf(other).totalMs, agreement),
      suites: benchOf(id).suiteCosts(ciphers),
    }),
  );
  const sampled = [...benches, ...onePassBenches.flatMap(({ trials }) => trials)];
  return {
    format: COSTS_FORMAT,
    version: COSTS_VERSION,
    runs,
    clockTickMs: tidy(stopwatch.tickMs),
    noise: tidy(noiseOf(sampled.map(({ samples }) => samples))),
    handshakes,
    ciphers,
    onePass: onePassBenches.map((bench) => bench.result()),
  };
}
