// Rewrites the C so that a check which is about to refuse first asks the host whether it is waived.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listFiles } from "../lib/files.mjs";
import { ScriptError } from "../lib/report.mjs";
import { GUARDS } from "./guards.mjs";

export const FOLDERS = ["connection", "handshake", "identity", "record"];
const IMPORT = '__attribute__((import_module("itls"), import_name("waives"))) int waives(int check);\n';
const REQUIRE = /(?<=\bREQUIRE\()[^;]+?(?=,\s*([A-Z_0-9]+)\);)/g;

function sitesOf(file, source) {
  const required = [...source.matchAll(REQUIRE)].map(({ 0: text, 1: effect, index }) => ({
    index,
    text,
    effect,
    refusesIf: false,
  }));
  const guards = (GUARDS[file] ?? []).map((guard) => {
    const index = source.indexOf(guard.text);
    if (index < 0 || index !== source.lastIndexOf(guard.text)) {
      throw new ScriptError(
        `${file} must hold "${guard.text}" once. Update scripts/check-mutants/guards.mjs.`,
      );
    }
    return { ...guard, index };
  });
  return [...required, ...guards].sort((a, b) => a.index - b.index);
}

/** Returns the checks, each with its `id` and a `label` that says where and what it is. */
export function instrument(copy) {
  const checks = [];
  for (const file of FOLDERS.flatMap((folder) => listFiles(copy, `wasm/${folder}`, /\.c$/))) {
    const source = readFileSync(join(copy, file), "utf8");
    let [rewritten, done] = [IMPORT, 0];
    for (const { index, text, effect, refusesIf } of sitesOf(file, source)) {
      const id = checks.length;
      const line = source.slice(0, index).split("\n").length;
      checks.push({ id, label: `${file}:${line} ${effect}: ${text.replace(/\s+/g, " ")}` });
      rewritten += `${source.slice(done, index)}((${text}) ${refusesIf ? "&& !" : "|| "}waives(${id}))`;
      done = index + text.length;
    }
    writeFileSync(join(copy, file), rewritten + source.slice(done));
  }
  return checks;
}
