// What dist/ has beside its ES modules: the .wasm files, and entries for require().
import { cpSync, readFileSync, writeFileSync } from "node:fs";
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

/**
 * Each requires the ES module, so that a process never has two copies of the engine. The declarations are repeated,
 * because TypeScript takes their module format from their folder.
 */
export function addCommonJs(dist, exports) {
  const folder = join(dist, "cjs");
  cpSync(join(dist, "types"), join(folder, "types"), { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ type: "commonjs" })}\n`);
  for (const [, file] of JSON.stringify(exports).matchAll(/dist\/cjs\/([\w-]+\.js)/g)) {
    writeFileSync(join(folder, file), `"use strict";\nmodule.exports = require("../${file}");\n`);
  }
}
