import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listFiles } from "../lib/files.mjs";
import { run } from "../lib/process.mjs";
import { packageProgram } from "../toolchain/packages.mjs";

/** Typed arrays became generic in TypeScript 5.7. These spellings mean the same there, and 5.4 reads them too. */
function forOlderTypeScript(text) {
  return text
    .replace(/\b(\w+Array|Buffer)<ArrayBufferLike>/g, "$1")
    .replace(/\b(\w+Array|Buffer)<ArrayBuffer>/g, "ReturnType<typeof $1.of>");
}

export async function addDeclarations(dist) {
  await run(packageProgram("tsc"), ["--project", "tsconfig.build.json", "--outDir", join(dist, "types")]);
  for (const file of listFiles(dist, "types", /\.d\.ts$/).map((path) => join(dist, path))) {
    writeFileSync(file, forOlderTypeScript(readFileSync(file, "utf8")));
  }
}
