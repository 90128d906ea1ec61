import { cpSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { ScriptError, step } from "../lib/report.mjs";
import { installPackages } from "../toolchain/packages.mjs";
import { thirdPartyNotices } from "./notices.mjs";

const ENTRIES = {
  main: "playground/main.ts",
  worker: "playground/worker/main.ts",
  style: "playground/styles/index.css",
};

/** The page and its worker share chunks, so the WebAssembly module is downloaded once. */
async function bundle(outdir) {
  // Imported late, because in a fresh clone it is installed after this file loads.
  const esbuild = await import("esbuild");
  try {
    const { metafile } = await esbuild.build({
      absWorkingDir: root,
      entryPoints: ENTRIES,
      outdir,
      chunkNames: "chunks/[name]-[hash]",
      bundle: true,
      splitting: true,
      minify: true,
      format: "esm",
      target: "es2022",
      metafile: true,
      logLevel: "warning",
    });
    return metafile;
  } catch (error) {
    throw error.errors ? new ScriptError("esbuild failed") : error;
  }
}

export async function buildPlayground() {
  await installPackages();
  await step("building the playground", () =>
    withScratch(join(root, "build"), async (scratch) => {
      const draft = join(scratch, "playground");
      const { inputs } = await bundle(draft);
      cpSync(join(root, "playground/public"), draft, { recursive: true });
      cpSync(join(root, "LICENSE"), join(draft, "LICENSE.txt"));
      writeFileSync(join(draft, "THIRD-PARTY-NOTICES.txt"), await thirdPartyNotices(Object.keys(inputs)));
      rmSync(join(root, "playground/dist"), { recursive: true, force: true });
      renameSync(draft, join(root, "playground/dist"));
    }),
  );
}
