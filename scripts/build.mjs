// Usage: node scripts/build.mjs [wasm] [dist] [playground] [c-tests] [c-tests-native] [c-tests-wasm]
import { installAndBuild } from "./build/targets.mjs";
import { main } from "./lib/report.mjs";

const targets = process.argv.slice(2);
await main(() => installAndBuild(targets.length > 0 ? targets : undefined));
