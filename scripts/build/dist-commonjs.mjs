// dist/cjs/, for loaders that cannot require an ES module, such as Jest. Node and bundlers are sent to the ES
// modules even by require(), through the conditions `module-sync` and `module`, so they hold one copy of the engine.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "./bundle.mjs";

/** `files` are the ES modules to translate, as paths in `dist`. Each keeps its place, so the chunks stay shared. */
export async function addCommonJs(dist, files) {
  const folder = join(dist, "cjs");
  await bundle({
    entryPoints: files.map((file) => join(dist, file)),
    outbase: dist,
    outdir: folder,
    bundle: false,
    splitting: false,
    format: "cjs",
    supported: { "dynamic-import": false },
  });
  // TypeScript takes the module format of a declaration from its folder.
  cpSync(join(dist, "types"), join(folder, "types"), { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ type: "commonjs" })}\n`);
}
