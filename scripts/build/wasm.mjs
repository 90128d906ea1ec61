import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { readIfPresent, writeIfChanged } from "../lib/files.mjs";
import { cacheDirectory, root } from "../lib/paths.mjs";
import { ScriptError, say } from "../lib/report.mjs";
import { installPackages } from "../toolchain/packages.mjs";
import { build } from "./cmake.mjs";
import { WASM } from "./trees.mjs";

export const MODULES = [
  { name: "iTLS", target: "itls", output: "build/itls.wasm", embedded: "ts/engine/embedded.js" },
  {
    name: "certificate",
    target: "itls-certificates",
    output: "build/itls-certificates.wasm",
    embedded: "ts/engine/certificates-embedded.js",
  },
  {
    name: "ML-KEM",
    target: "itls-ml-kem",
    output: "build/itls-ml-kem.wasm",
    embedded: "ts/engine/ml-kem-embedded.js",
  },
];

/** The linker reports neither a stray import nor a path that would make the build differ by machine. */
function checkModule(name, bytes) {
  const foreign = WebAssembly.Module.imports(new WebAssembly.Module(bytes))
    .filter((entry) => entry.module !== "itls")
    .map((entry) => `${entry.module}.${entry.name}`);
  if (foreign.length > 0) {
    throw new ScriptError(
      `${name} needs what nothing defines: ${foreign.join(", ")}\n` +
        "AWS-LC's sources are listed in wasm/cmake/aws-lc.cmake, and system calls go in wasm/deps/standalone.c.",
    );
  }
  const leaked = [`${root}/wasm/`, `${cacheDirectory()}/`].find((path) => bytes.includes(path));
  if (leaked) throw new ScriptError(`${name} holds the path ${leaked} of this machine.`);
}

/** Every page downloads the core, which Zopfli makes 6% smaller than zlib does. That takes seconds, so it is kept. */
async function compress(module, bytes) {
  if (module.target !== "itls") return gzipSync(bytes, { level: 9 });
  const kept = /"(.+)";/.exec(readIfPresent(join(root, module.embedded)) ?? "")?.[1];
  if (kept && gunzipSync(Buffer.from(kept, "base64")).equals(bytes)) return Buffer.from(kept, "base64");
  await installPackages();
  const { gzipAsync } = await import("@gfx/zopfli");
  return Buffer.from(await gzipAsync(bytes, { numiterations: 3, blocksplittingmax: 30 }));
}

async function embed(module) {
  const bytes = readFileSync(join(root, module.output));
  checkModule(module.output, bytes);
  const gzipped = await compress(module, bytes);
  // The header's byte for the operating system: "unknown" makes the result the same everywhere.
  gzipped[9] = 255;
  const text = `export const gzippedModule = "${gzipped.toString("base64")}";\n`;
  await writeIfChanged(join(root, module.embedded), text);
  say(`${module.output} is ${bytes.length} bytes, ${gzipped.length} gzipped`);
}

export async function buildWasm() {
  await build(WASM, ...MODULES.map(({ target }) => target));
  for (const module of MODULES) await embed(module);
}
