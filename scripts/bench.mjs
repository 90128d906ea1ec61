// Usage: node scripts/bench.mjs [--no-build] [NAME...]. docs/performance.md has the results and the method.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { installAndBuild } from "./build/targets.mjs";
import { main, ScriptError } from "./lib/report.mjs";

const BENCHMARKS = [
  "tls",
  "table",
  "curve",
  "timing",
  "resumption",
  "flood",
  "delivery",
  "onepass",
  "log",
  "revocations",
  "device",
];
// It takes many minutes of every core.
const ONLY_BY_NAME = ["issue"];

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { "no-build": { type: "boolean" } },
  });
  const names = [...BENCHMARKS, ...ONLY_BY_NAME];
  const unknown = positionals.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new ScriptError(`there is no benchmark "${unknown}". Choose from: ${names.join(", ")}.`);
  }
  const chosen = positionals.length > 0 ? positionals : BENCHMARKS;
  const targets = chosen.flatMap((name) =>
    name === "device" ? "firmware" : ["probe", "native", "native-probe"],
  );
  if (!values["no-build"]) await installAndBuild(["dist", ...targets]);
  // A benchmark that is not about both engines measures WebAssembly, unless it is told otherwise.
  process.env.ITLS_ENGINE ??= "wasm";
  console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
  for (const name of chosen) {
    console.log(`\n## ${name}\n`);
    await (await import(`./bench/${name}.mjs`)).run();
  }
});
