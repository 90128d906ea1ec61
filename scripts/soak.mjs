// Usage: node scripts/soak.mjs [--no-build] [--OPTION N...] [PART...]. docs/building.md has the method.
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { installAndBuild } from "./build/targets.mjs";
import { run } from "./lib/process.mjs";
import { main, ScriptError } from "./lib/report.mjs";

const PARTS = ["churn", "transfer", "stampede"];
const DEFAULTS = {
  connections: 100_000,
  megabytes: 10_000,
  clients: 5000,
  minutes: 60,
  "timeout-ms": 10_000,
};

function readArguments() {
  const options = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: "string" }]));
  try {
    return parseArgs({ allowPositionals: true, options: { ...options, "no-build": { type: "boolean" } } });
  } catch (error) {
    throw new ScriptError(error.message);
  }
}

function countOf(name, text) {
  if (text !== undefined && !/^[1-9]\d{0,8}$/.test(text)) {
    throw new ScriptError(`--${name} takes a whole number from 1, not "${text}".`);
  }
  return Number(text ?? DEFAULTS[name]);
}

await main(async () => {
  const { values, positionals } = readArguments();
  const counts = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, countOf(name, values[name])]));
  const unknown = positionals.find((name) => !PARTS.includes(name));
  if (unknown !== undefined) {
    throw new ScriptError(`there is no part "${unknown}". Choose from: ${PARTS.join(", ")}.`);
  }
  if (!values["no-build"]) await installAndBuild(["dist"]);
  console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
  const failed = [];
  for (const name of positionals.length > 0 ? positionals : PARTS) {
    console.log(`\n## ${name}\n`);
    const program = fileURLToPath(new URL(`soak/${name}.mjs`, import.meta.url));
    await run(process.execPath, ["--expose-gc", program, JSON.stringify(counts)], { stdio: "inherit" }).catch(
      () => failed.push(name),
    );
  }
  if (failed.length > 0) throw new ScriptError(`the soak failed: ${failed.join(", ")}.`);
});
