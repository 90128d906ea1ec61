import { root } from "../lib/paths.mjs";
import { ScriptError } from "../lib/report.mjs";

/** Bundles all the entry points in one pass, so that what they share is one chunk. Resolves to the metafile. */
export async function bundle(options) {
  // Imported late, because in a fresh clone it is installed after this file loads.
  const esbuild = await import("esbuild");
  try {
    const { metafile } = await esbuild.build({
      absWorkingDir: root,
      chunkNames: "chunks/[name]-[hash]",
      bundle: true,
      splitting: true,
      format: "esm",
      target: "es2022",
      metafile: true,
      logLevel: "warning",
      ...options,
    });
    return metafile;
  } catch (error) {
    throw error.errors ? new ScriptError("esbuild failed") : error;
  }
}
