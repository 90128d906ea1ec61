// Measures every handshake and cipher on this device. docs/costs.md has the method.
import { SUITES, type Suite } from "../../connection/facts.js";
import type { HostAead } from "../../engine/engine.js";
import { invalidArgument } from "../../errors.js";
import { checkFunctions, checkOptions, choiceOption, integerOption } from "../../util/options.js";
import { breakEvenBytes, CipherBench, type CipherCost, cipherFor, FULL_RECORD } from "./ciphers.js";
import {
  HANDSHAKE_IDS,
  HANDSHAKES,
  type Handshake,
  type HandshakeId,
  isReconnect,
  type Kit,
} from "./handshakes.js";
import { loadKits } from "./kit.js";
import { Pair, type Shape } from "./pair.js";
import { agreementTrial, signatureTrial, splitOf } from "./parts.js";
import { COSTS_FORMAT, COSTS_VERSION, type Costs, type HandshakeCost, type SuiteCost } from "./report.js";
import { type BySide, bySide, Stopwatch, tidy, typical } from "./stopwatch.js";
import { type CostProgress, runTrials, type Trial, trialOf } from "./trial.js";

export interface CostOptions {
  /** Default: all. The full handshake that a ticket or resumption needs first is added. */
  handshakes?: readonly HandshakeId[] | undefined;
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

/** Some of the choices, in their own order. */
export function subsetOption<T>(given: readonly T[] | undefined, name: string, choices: readonly T[]): T[] {
  if (given !== undefined && (!Array.isArray(given) || given.length === 0)) {
    throw invalidArgument(`${name} must be a list of at least one.`);
  }
  for (const each of given ?? []) {
    choiceOption(each ?? null, `Each of ${name}`, choices);
  }
  return choices.filter((each) => given?.includes(each) ?? true);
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
    this.bySuite = suites.map((suite) => {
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
  get totalMs(): BySide {
    return typical(this.bySuite.flatMap(({ samples }) => samples));
  }

  suiteCosts(ciphers: readonly CipherCost[]): SuiteCost[] {
    return this.bySuite.map(({ suite, samples, shape }) => {
      const ms = typical(samples);
      const { seal, open } = cipherFor(ciphers, suite, FULL_RECORD);
      const total = this.totalMs;
      return {
        suite,
        ms: bySide((side) => tidy(ms[side])),
        breakEvenBytes: bySide((side) => breakEvenBytes(total[side], side === "client" ? seal : open)),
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
    const overhead = totalOf("tls-psk")[side];
    const secrecy = {
      none: () => 0,
      x25519: () => totalOf("tls-psk-dhe")[side] - overhead,
      g1: () => typical(agreement.samples)[side],
    }[handshake.agreement]();
    const pairings =
      handshake.agreement === "g1" ? totalOf(handshake.full as HandshakeId)[side] - overhead - secrecy : 0;
    return splitOf(
      totalMs[side],
      overhead,
      secrecy,
      signatures ? typical(signatures.samples)[side] : pairings,
    );
  });
}

/** Takes some seconds, all in one turn of the event loop: in a page, call it from a worker. */
export async function measureCosts(options: CostOptions = {}): Promise<Costs> {
  checkOptions(options, ["handshakes", "suites", "runs", "aead", "clock", "onProgress"], "measureCosts");
  checkFunctions(options, ["clock", "onProgress"]);
  const { aead, clock = () => performance.now() } = options;
  const runs = integerOption(options.runs, "runs", 1, 1000) ?? 3;
  const suites = subsetOption(options.suites, "suites", SUITES);
  const asked = subsetOption(options.handshakes, "handshakes", HANDSHAKE_IDS);
  const reported = withOthers(asked, (each) => (isReconnect(each) ? [each.full] : []));
  const measured = withOthers(reported, ({ full }) => [full, "tls-psk", "tls-psk-dhe"]).map(
    (id) => HANDSHAKES[id],
  );
  const stopwatch = new Stopwatch(clock);
  if (stopwatch.tickMs === Infinity) {
    throw invalidArgument("The clock stands still, so nothing can be timed with it.");
  }

  const kitFor = await loadKits(measured);
  const benches = measured.map((each) => new HandshakeBench(each, kitFor(each), suites, aead));
  const cipherBenches = suites.flatMap((suite) => CipherBench.of(suite, kitFor(HANDSHAKES["tls-psk"]), aead));
  const agreement = agreementTrial();
  // They take turns, so that a change in the machine's speed touches all alike.
  const round = [
    ...benches.flatMap(({ bySuite, signatures }) =>
      bySuite.flatMap((each) => [each, signatures ?? []].flat()),
    ),
    ...suites.map(() => agreement),
    ...Array(RECORD_SAMPLES_PER_RUN)
      .fill(cipherBenches.flatMap(({ trials }) => trials))
      .flat(),
  ];
  try {
    runTrials(Array(runs).fill(round).flat(), stopwatch, options.onProgress);
  } finally {
    for (const bench of [...benches, ...cipherBenches]) {
      bench.release();
    }
  }

  const benchOf = (id: HandshakeId) => benches.find(({ handshake }) => handshake.id === id) as HandshakeBench;
  const ciphers = cipherBenches.map((bench) => bench.result());
  const handshakes = reported.map(
    (id): HandshakeCost => ({
      id,
      title: HANDSHAKES[id].title,
      ...splitsOf(benchOf(id), (other) => benchOf(other).totalMs, agreement),
      suites: benchOf(id).suiteCosts(ciphers),
    }),
  );
  const clockTickMs = tidy(stopwatch.tickMs);
  return { format: COSTS_FORMAT, version: COSTS_VERSION, runs, clockTickMs, handshakes, ciphers };
}
