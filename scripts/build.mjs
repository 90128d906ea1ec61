// Usage: node scripts/build.mjs [wasm] [dist] [c-tests] [c-tests-native] [c-tests-wasm]
import { build } from "./build/targets.mjs";
import { main } from "./lib/report.mjs";

const targets = process.argv.slice(2);
await main(() => build(targets.length > 0 ? targets : ["wasm", "dist"]));
