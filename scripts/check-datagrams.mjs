// Runs iDTLS handshakes over the emulator's lossy link with each retransmission strategy, and prints a table. It
// needs a built dist/, and takes a few minutes.
// Usage: node scripts/check-datagrams.mjs [seeds]
import { existsSync } from "node:fs";
import { main, ScriptError } from "./lib/report.mjs";

const LAB = new URL("../dist/lab.js", import.meta.url);
const STRATEGIES = ["adaptive", "aggressive", "doubling"];
const LINKS = [
  ["10%", { loss: 0.1 }],
  ["20%", { loss: 0.2 }],
  ["30%", { loss: 0.3 }],
  ["30%, 20% reordered, 10% doubled", { loss: 0.3, reorder: 0.2, duplicate: 0.1 }],
];

function summary(runs) {
  const times = runs.map(({ timeMs }) => Math.round(timeMs)).sort((a, b) => a - b);
  const mean = (name) => runs.reduce((sum, run) => sum + run[name], 0) / runs.length;
  const confirmed = runs.filter((run) => run.confirmed).length;
  return [
    confirmed,
    times[times.length >> 1],
    times.at(-1),
    Math.round(mean("bytes")),
    mean("needless").toFixed(1),
  ];
}

await main(async () => {
  const seeds = Number(process.argv[2] ?? 1000);
  if (!Number.isInteger(seeds) || seeds < 1) throw new ScriptError("seeds must be a whole number above 0.");
  if (!existsSync(LAB)) throw new ScriptError("run `npm run build` first.");
  const { castFor, runDatagramHandshake } = await import(LAB);
  const cast = await castFor("itls-full", {});
  const print = (cells) => console.log(`| ${cells.join(" | ")} |`);
  const header = ["loss", "strategy", "confirmed", "median ms", "longest ms", "mean bytes", "mean needless"];
  print(header);
  print(header.map(() => "---"));
  for (const [title, link] of LINKS) {
    for (const retransmission of STRATEGIES) {
      const run = (_, at) => runDatagramHandshake(cast, { ...link, retransmission, seed: at + 1 });
      print([title, retransmission, ...summary(Array.from({ length: seeds }, run))]);
    }
  }
});
