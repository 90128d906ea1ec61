// `itls issue` on a list of devices, as a process: its rate on every core beside one core, and its memory.
// ITLS_BENCH_COUNT sets the number of credentials.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { ScriptError } from "../lib/report.mjs";
import { printTable } from "./report.mjs";

const COUNT = Number(process.env.ITLS_BENCH_COUNT ?? 10_000);
const ONE_CORE_COUNT = Math.min(COUNT, 1000);
const SAMPLE_MS = 250;
const PARTS = 5;
const CLI = join(root, "dist/cli.js");
const env = { ...process.env, ITLS_PASSPHRASE: "benchmark" };

// Loaded into the command before it starts. Its threads inherit the flag, and have no channel.
const SAMPLER = `data:text/javascript,${encodeURIComponent(
  `const sample = () => process.send({ rss: process.memoryUsage.rss(), ...process.cpuUsage() });
  if (process.send) setInterval(sample, ${SAMPLE_MS}).unref();`,
)}`;

async function issue(cwd, out, count, threads) {
  const rows = Array.from({ length: count }, (_, i) => `sensor-${i},hall ${i % 7}\n`);
  writeFileSync(join(cwd, "devices.csv"), `name,place\n${rows.join("")}`);
  const args = [
    "issue",
    "--authority",
    "a.json",
    "--from",
    "devices.csv",
    "--out",
    out,
    "--threads",
    threads,
  ];
  const start = performance.now();
  const child = spawn(process.execPath, ["--import", SAMPLER, CLI, ...args], {
    cwd,
    env,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  const samples = [];
  let lastWords = "";
  child.on("message", (sample) => samples.push(sample));
  child.stderr.on("data", (text) => {
    lastWords = text;
  });
  const [status] = await once(child, "close");
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0 || readdirSync(join(cwd, out)).length !== count) {
    throw new ScriptError(`itls issue failed: ${lastWords}`);
  }
  return { count, threads, seconds, samples };
}

function cpuMsEach({ samples, count }) {
  const { user, system } = samples.at(-1) ?? {};
  return ((user + system) / 1000 / count).toFixed(1);
}

function peakMiB(samples) {
  return samples.length === 0 ? "-" : Math.round(Math.max(...samples.map(({ rss }) => rss)) / 2 ** 20);
}

export async function run() {
  if (!(Number.isInteger(COUNT) && COUNT > 0)) {
    throw new ScriptError("ITLS_BENCH_COUNT must be a whole number above 0.");
  }
  await withScratch(join(root, "build"), async (cwd) => {
    spawnSync(
      process.execPath,
      [CLI, "authority", "create", "--domain", "plant.example", "--out", "a.json"],
      {
        cwd,
        env,
      },
    );
    const one = await issue(cwd, "one", ONE_CORE_COUNT, 1);
    const all = await issue(cwd, "all", COUNT, availableParallelism());
    const again = await issue(cwd, "all", COUNT, availableParallelism());
    const rateOf = ({ count, seconds }) => count / seconds;
    printTable(
      Object.entries({ "one core": one, "every core": all, "again, checking the files": again }).map(
        ([name, run]) => ({
          run: name,
          threads: run.threads,
          credentials: run.count,
          seconds: run.seconds.toFixed(1),
          "a second": rateOf(run).toFixed(1),
          "CPU ms each": cpuMsEach(run),
          "times one core": (rateOf(run) / rateOf(one)).toFixed(2),
        }),
      ),
    );
    console.log("\nPeak resident memory in each part of the run on every core. The first includes scrypt.\n");
    const edge = (part) => Math.round((part * all.samples.length) / PARTS);
    printTable(
      Array.from({ length: PARTS }, (_, part) => ({
        "up to": `${(100 * (part + 1)) / PARTS}%`,
        MiB: peakMiB(all.samples.slice(edge(part), edge(part + 1))),
      })),
    );
  });
}
