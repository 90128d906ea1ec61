import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { folderOf } from "../build/cmake.mjs";
import { ADDON } from "../build/trees.mjs";
import { root } from "../lib/paths.mjs";
import { startProbe } from "./probe.mjs";

function startNativeProbe() {
  const probe = createRequire(import.meta.url)(join(folderOf(ADDON), "itls-probe.node"));
  const set = (input) => {
    probe.write(input);
    probe.probe_set();
  };
  set(randomBytes(64));
  probe.probe_set_points();
  return { ...probe, set };
}

/** The probe of probe.mjs, on each engine. */
export async function startProbes() {
  return {
    wasm: await startProbe(readFileSync(join(root, "build/itls-probe.wasm"))),
    native: startNativeProbe(),
  };
}
