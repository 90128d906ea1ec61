// The .wasm files of dist/.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { root } from "../lib/paths.mjs";
import { MODULES } from "./wasm.mjs";

/** ts/engine/precompiled.ts reads it. */
function buildSection(module) {
  const [, stamp] = /(.{16})";/.exec(readFileSync(join(root, module.embedded), "utf8").slice(-64));
  const body = Buffer.from(`\x0aitls-build${module.name} ${stamp}`);
  return Buffer.concat([Uint8Array.of(0, body.length), body]);
}

export function addWasmFiles(dist) {
  for (const module of MODULES) {
    const bytes = Buffer.concat([readFileSync(join(root, module.output)), buildSection(module)]);
    writeFileSync(join(dist, basename(module.output)), bytes);
  }
}
