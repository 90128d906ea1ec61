// Usage: node scripts/build.mjs [TARGET...]. docs/building.md lists the targets.
import { installAndBuild } from "./build/targets.mjs";
import { main } from "./lib/report.mjs";

const targets = process.argv.slice(2);
await main(() => installAndBuild(targets.length > 0 ? targets : undefined));
