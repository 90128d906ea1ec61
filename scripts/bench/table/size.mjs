import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { root } from "../../lib/paths.mjs";

/** What a page loads at once: chunks behind `import()` are left out. */
export async function bundled(source) {
  const { outputFiles } = await build({
    stdin: { contents: source, resolveDir: root },
    absWorkingDir: root,
    outdir: "bundle",
    bundle: true,
    minify: true,
    format: "esm",
    // mcl-wasm names these, and uses them only in Node.
    external: ["crypto", "fs", "path", "perf_hooks", "node:*"],
    plugins: [
      {
        name: "lazy chunks",
        setup: (plugin) =>
          plugin.onResolve({ filter: /./ }, ({ kind }) =>
            kind === "dynamic-import" ? { external: true } : undefined,
          ),
      },
    ],
    logLevel: "error",
    write: false,
  });
  return outputFiles[0].contents;
}

export const MCL_ENTRY = 'export * as default from "mcl-wasm";';

export async function size() {
  const kilobytes = async (source) => gzipSync(await bundled(source), { level: 9 }).length / 1000;
  return {
    measure: "client with its module, minified and gzipped",
    where: "a browser",
    unit: "kB",
    ours: await kilobytes('export { connect, createClient, ItlsCredential } from "./dist/index.js";'),
    peer: await kilobytes(MCL_ENTRY),
    against: "`mcl-wasm` alone",
  };
}
