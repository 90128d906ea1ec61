import { readFileSync } from "node:fs";
import { comparePairings } from "./pairings.mjs";
import { report } from "./part.mjs";

report([await comparePairings(readFileSync(new URL("../../../build/itls-probe.wasm", import.meta.url)))]);
