// Checks the emulator's TCP against this kernel's, and prints what docs/lab.md sums up. It needs Linux, root,
// iproute2, python3 and a built dist/, and takes about two minutes.
// Usage: node scripts/check-tcp.mjs [--congestion NAME] [lossless] [lossy] [paper]
import { existsSync } from "node:fs";
import { release } from "node:os";
import { parseArgs } from "node:util";
import { hasNetem, playOnKernel, tcpSettings } from "./check-tcp/kernel.mjs";
import { paperScript } from "./check-tcp/paper.mjs";
import { which } from "./lib/process.mjs";
import { main, ScriptError, step } from "./lib/report.mjs";

const LAB = new URL("../dist/lab.js", import.meta.url);
const MTUS = [1500, 127];
const MEASURES = ["firstReplyMs", "serverHandshakeMs"];
const TOLERANCE = 0.15;
const REPEATS = 5;
const FIRST_SEED = 1001;
const SEEDS = 300;
const MOST_PACKETS = 500;

function printTable(title, header, rows) {
  const lines = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${title}\n\n${lines.join("\n")}`);
}

const errorOf = (model, truth) => model / truth - 1;
const percent = (share) => `${share >= 0.005 ? "+" : ""}${Math.round(100 * share)}%`;
const compared = (model, kernel) =>
  `${Math.round(model)} / ${Math.round(kernel)} (${percent(errorOf(model, kernel))})`;

/** Which packets of each side the emulator loses for this seed. */
function dropsOf(lab, link, seed) {
  const dice = new lab.DatagramLink(link, new lab.VirtualClock(), seed);
  const isLost = (side) => dice.send(side, new Uint8Array(0), () => {}).lost;
  return ["client", "server"].map((side) => [...Array(MOST_PACKETS).keys()].filter(() => isLost(side)));
}

/** For each MTU and contender, the model's and the kernel's summary of each measure. */
async function playBoth(lab, settings, contenders, faults, count) {
  const scripts = [];
  for (const id of contenders) scripts.push(await lab.scriptFor(await lab.record(id, { runs: 0 })));
  const seeds = Array.from({ length: count }, (_, i) => FIRST_SEED + i);
  const rowsAt = async (link) => {
    const plays = seeds.flatMap((seed) => {
      const drops = dropsOf(lab, link, seed);
      return scripts.map((script) => ({ script, drops }));
    });
    const results = await playOnKernel(link, plays, settings);
    return scripts.map((script, i) => {
      const kernel = results.filter((_, n) => plays[n].script === script);
      const model = seeds.map((seed) => lab.race(script, { link, seed }));
      const summary = (runs, measure) => lab.summarize(runs.map((each) => each[measure]));
      const pairs = MEASURES.map((measure) => [summary(model, measure), summary(kernel, measure)]);
      return { labels: [link.mtu, contenders[i]], pairs };
    });
  };
  return (await Promise.all(MTUS.map((mtu) => rowsAt({ ...faults, mtu })))).flat();
}

async function lossless(lab, settings) {
  const rows = await playBoth(lab, settings, lab.CONTENDER_IDS, { latencyMs: 200 }, REPEATS);
  const medians = ({ pairs }) => pairs.map(([model, kernel]) => [model.median, kernel.median]);
  printTable(
    `200 ms each way, no loss: model / kernel in ms, median of ${REPEATS}`,
    ["MTU", "contender", "first reply", "server's handshake"],
    rows.map((row) => [...row.labels, ...medians(row).map((pair) => compared(...pair))]),
  );
  if (!rows.flatMap(medians).every((pair) => Math.abs(errorOf(...pair)) <= TOLERANCE)) {
    throw new ScriptError(`without loss, the model is off by more than ${100 * TOLERANCE}%.`);
  }
}

async function lossy(lab, settings) {
  const contenders = ["itls-full", "itls-ticket", "tls-p256", "tls-rsa"];
  const rows = await playBoth(lab, settings, contenders, { latencyMs: 100, loss: 0.1 }, SEEDS);
  printTable(
    `100 ms and 10% loss each way: model / kernel in ms, ${SEEDS} connections each`,
    ["MTU", "contender", "first reply, median", "p95", "server's handshake, median", "p95", "unfinished"],
    rows.map(({ labels, pairs }) => [
      ...labels,
      ...pairs.flatMap(([model, kernel]) => ["median", "p95"].map((at) => compared(model[at], kernel[at]))),
      pairs[0].map(({ unfinished }) => unfinished).join(" / "),
    ]),
  );
}

/** What might make the paper's latencies longer than its sizes alone do. */
const PAPER_VARIANTS = {
  kernel: { cpu: false },
  "kernel with CPU time": {},
  "and a write for each message": { writeEachMessage: true },
  "and Nagle": { writeEachMessage: true, nagle: true },
  "CPU time, threshold 16": { cachedThreshold: 16 },
  "CPU time, threshold 7": { cachedThreshold: 7 },
};

async function paper(lab, settings) {
  const published = lab.PAPER_VALUES.filter(({ figure }) => figure === 5);
  const scriptOf = (contender, { cpu = true, nagle, writeEachMessage }) => {
    // At MTU 1,500 every flight fits the first window, so all beyond one round trip is taken for CPU time.
    const { ms, x } = published.find((value) => value.contender === contender && value.mtu === 1500);
    const options = { writeEachMessage, cpuMs: cpu ? ms - 2 * x : 0 };
    return { ...paperScript(contender, lab.PAPER_SIZES[contender], options), nagle };
  };
  const rowsAt = async (mtu) => {
    const values = published.filter((value) => value.mtu === mtu);
    const link = { mtu, latencyMs: values[0].x };
    const columns = [];
    for (const variant of Object.values(PAPER_VARIANTS)) {
      const plays = values.map(({ contender }) => ({ script: scriptOf(contender, variant) }));
      // CUBIC was the default of the paper's kernel.
      const like = { ...settings, congestion: "cubic", cachedThreshold: variant.cachedThreshold };
      columns.push(await playOnKernel(link, plays, like));
    }
    return values.map(({ contender, ms }, i) => {
      const model = [false, true].map(
        (cpu) => lab.race(scriptOf(contender, { cpu }), { link }).serverHandshakeMs,
      );
      return [
        ...[mtu, contender, ms],
        ...model.map((modelMs) => `${Math.round(modelMs)} (${percent(errorOf(modelMs, ms))})`),
        ...columns.map((column) => Math.round(column[i].serverHandshakeMs)),
      ];
    });
  };
  printTable(
    "The paper's sizes at 256 ms each way: the server's handshake in ms, with CUBIC on the kernel",
    ["MTU", "contender", "paper", "model", "model with CPU time", ...Object.keys(PAPER_VARIANTS)],
    (await Promise.all(MTUS.map(rowsAt))).flat(),
  );
}

const CHECKS = { lossless, lossy, paper };

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { congestion: { type: "string", default: "reno" } },
    allowPositionals: true,
  });
  const unknown = positionals.find((name) => !Object.hasOwn(CHECKS, name));
  if (unknown) throw new ScriptError(`there is no check ${unknown}, only ${Object.keys(CHECKS).join(", ")}.`);
  if (process.platform !== "linux" || process.getuid() !== 0) {
    throw new ScriptError("making network namespaces needs Linux and root.");
  }
  const missing = ["unshare", "nsenter", "ip", "tc", "sysctl", "python3"].filter((name) => !which(name));
  if (missing.length > 0) throw new ScriptError(`cannot find ${missing.join(", ")}.`);
  if (!existsSync(LAB)) throw new ScriptError("run `npm run build` first.");

  const lab = await import(LAB);
  const settings = { congestion: values.congestion, netem: await hasNetem() };
  console.log(`Linux ${release()}, ${settings.congestion}, ${settings.netem ? "netem" : "a TUN forwarder"}`);
  console.log(`TCP_NODELAY, no offloads, no metrics cache, ${(await tcpSettings()).join(", ")}`);
  for (const name of positionals.length > 0 ? positionals : Object.keys(CHECKS)) {
    await step(`checking ${name}`, () => CHECKS[name](lab, settings));
  }
});
