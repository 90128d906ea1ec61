// Looks for time that depends on a secret, as dudect does (Reparaz, Balasch and Verbauwhede, "Dude, is my code
// constant time?"). Each operation gets either a fixed secret or a random one, in random order, and Welch's
// t-test compares the two sets of times. It can find a leak, but cannot show that there is none.
import { randomBytes, randomInt } from "node:crypto";
import { ScriptError } from "../lib/report.mjs";
import { startProbes } from "./probes.mjs";
import { percentile, printTable } from "./report.mjs";

const LEAK_FROM = 4.5;
const WARM_UP = 300;
// Interruptions only ever add time, so the test is also made without the slow tail.
const CROPS = [100, 90, 75, 50, 25];
const SCALE = Number(process.env.ITLS_TIMING_SCALE ?? 1);

// The fixed secret is 3: nearly all its digits are zero, where a shortcut would save the most.
const FIXED = Buffer.alloc(64).fill(3, 63);

// A device connects under the name in the input's first half, and the second is then guessed. In place of a fixed
// secret, the guess is right.
const guessRightly = (input) => input.copy(input, 32, 0, 32);
const guessing = (form) => ({ probe: `${form}_guess`, before: `${form}_visit`, fix: guessRightly });

const OPERATIONS = [
  { name: "reduce a seed to a scalar", probe: "reduce", samples: 100_000 },
  { name: "invert in Fp", probe: "invert", samples: 100_000 },
  { name: "multiply in G1", probe: "g1_multiply", samples: 10_000 },
  { name: "multiply in G1, fixed base", probe: "g1_multiply_fixed", samples: 20_000 },
  { name: "multiply in G2", probe: "g2_multiply", samples: 10_000 },
  { name: "encode a secret point", probe: "g1_encode", samples: 5000, before: "set_points" },
  { name: "pair secret points", probe: "pairing", samples: 5000, before: "set_points" },
  { name: "raise to a power in GT", probe: "gt_power", samples: 5000 },
  { name: "answer a guess of a hidden name", ...guessing("hidden"), samples: 3000 },
  { name: "control: the same in the clear", ...guessing("clear"), samples: 500, leaks: true },
  { name: "control: doubling and adding in G1", probe: "leaky_multiply", samples: 2000, leaks: true },
];

function moments(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (values.length - 1);
  return { mean, error: variance / values.length };
}

function largestT(classes) {
  const scores = CROPS.map((crop) => {
    const limit = percentile(classes.flat(), crop);
    const [a, b] = classes.map((times) => moments(times.filter((time) => time <= limit)));
    return Math.abs(a.mean - b.mean) / Math.sqrt(a.error + b.error);
  });
  // A class that lies wholly above a limit gives no score there, and a large one with no limit.
  return Math.max(...scores.filter(Number.isFinite));
}

function sample(probe, { probe: name, samples, before, fix = (input) => FIXED.copy(input) }) {
  const count = Math.ceil(samples * SCALE) + WARM_UP;
  // All made beforehand, so that both classes do the same work up to the measurement.
  const kinds = Uint8Array.from({ length: count }, () => randomInt(2));
  const inputs = randomBytes(64 * count);
  for (let i = 0; i < count; i++) {
    inputs[64 * i + 63] &= 0x0f; // the last 48 bytes are also a little-endian number below p
    if (kinds[i] === 0) fix(inputs.subarray(64 * i, 64 * (i + 1)));
  }
  const operation = probe[`probe_${name}`];
  const times = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    probe.set(inputs.subarray(64 * i, 64 * (i + 1)));
    if (before) probe[`probe_${before}`]();
    const start = performance.now();
    operation();
    times[i] = performance.now() - start;
  }
  return [0, 1].map((kind) => [...times].filter((_, i) => i >= WARM_UP && kinds[i] === kind));
}

export async function run() {
  if (!(SCALE >= 0.1 && SCALE <= 100)) throw new ScriptError("ITLS_TIMING_SCALE must be from 0.1 to 100.");
  const probe = (await startProbes())[process.env.ITLS_ENGINE];
  const results = OPERATIONS.map((operation) => {
    const classes = sample(probe, operation);
    return { ...operation, classes, t: largestT(classes) };
  });
  const microseconds = (times) => (1000 * percentile(times, 50)).toFixed(2);
  printTable(
    results.map(({ name, classes, t }) => ({
      operation: name,
      samples: classes.flat().length,
      "fixed secret, µs": microseconds(classes[0]),
      "random secrets, µs": microseconds(classes[1]),
      "largest t": t.toFixed(1),
      leak: t >= LEAK_FROM ? "found" : "none found",
    })),
  );
  const surprise = results.find(({ t, leaks = false }) => t >= LEAK_FROM !== leaks);
  if (surprise !== undefined) {
    const what = surprise.leaks ? "showed no leak, so the machine is too noisy" : "depends on its secret";
    throw new ScriptError(`"${surprise.name}" ${what}.`);
  }
}
