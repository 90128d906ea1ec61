import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { writeIfChanged } from "../lib/files.mjs";
import { cacheDirectory, root } from "../lib/paths.mjs";
import { ScriptError, say } from "../lib/report.mjs";
import { emscripten } from "../toolchain/compilers.mjs";
import { librarySources } from "../toolchain/sources.mjs";
import { link } from "./compile.mjs";
import { compileWithLibraries } from "./libraries.mjs";
import { KERNEL, MODULES, ownUnits, PROBE } from "./modules.mjs";

const MIB = 1024 * 1024;

const VECTORISED = /^wasm\/crypto\/(field\/(limbs|fp12)|multiply|pairing)\.c$/;

export function wasmFlagsFor(file) {
  return [
    KERNEL.test(file) ? "-O2" : "-Oz",
    "-fvisibility=hidden",
    ...(VECTORISED.test(file) ? ["-msimd128"] : []),
  ];
}

export const WASM_LINK_FLAGS = [
  // Memory starts with the stack, so an overflow runs off the bottom and traps instead of reaching data.
  "-Wl,--stack-first",
  `-sTOTAL_STACK=${MIB}`,
  "-sALLOW_MEMORY_GROWTH=1",
  "-sABORTING_MALLOC=0",
  // Otherwise the first link spends minutes building libc++, OpenGL and more, all unused.
  "-sDEFAULT_TO_CXX=0",
  "-sAUTO_NATIVE_LIBRARIES=0",
];

// Emscripten exports each function marked `used`. --export-dynamic would add the whole of AWS-LC.
const REACTOR_FLAGS = [
  "-Os",
  "--no-entry",
  "-sSTANDALONE_WASM=1",
  // Emscripten 3.1.6 takes the host's functions for undefined symbols. checkModule reports the real ones.
  "-sERROR_ON_UNDEFINED_SYMBOLS=0",
];

/** The linker reports neither a stray import nor a path that would make the build differ by machine. */
function checkModule(name, bytes) {
  const foreign = WebAssembly.Module.imports(new WebAssembly.Module(bytes))
    .filter((entry) => entry.module !== "itls")
    .map((entry) => `${entry.module}.${entry.name}`);
  if (foreign.length > 0) {
    throw new ScriptError(
      `${name} needs what nothing defines: ${foreign.join(", ")}\n` +
        "AWS-LC's sources are listed in scripts/build/libraries.mjs, and system calls go in wasm/deps/standalone.c.",
    );
  }
  const leaked = [`${root}/wasm/`, `${cacheDirectory()}/`].find((path) => bytes.includes(path));
  if (leaked) throw new ScriptError(`${name} holds the path ${leaked} of this machine.`);
}

async function embed(module) {
  const bytes = readFileSync(join(root, module.output));
  checkModule(module.output, bytes);
  const gzipped = gzipSync(bytes, { level: 9 });
  // The header's byte for the operating system: "unknown" makes the result the same everywhere.
  gzipped[9] = 255;
  const text = `export const gzippedModule = "${gzipped.toString("base64")}";\n`;
  await writeIfChanged(join(root, module.embedded), text);
  say(`${module.output} is ${bytes.length} bytes, ${gzipped.length} gzipped`);
}

/** `flags` are added to the link's. */
async function buildModule(module, flags = []) {
  const compiler = await emscripten();
  const sources = await librarySources();
  const units = ownUnits([...module.sources(), "wasm/deps/standalone.c"], sources, wasmFlagsFor);
  const inputs = await compileWithLibraries(compiler, sources, module.libraries, units);
  const wraps = module.replaced.map((name) => `-Wl,--wrap=${name}`);
  const output = join(root, module.output);
  const memory = `-sINITIAL_MEMORY=${module.initialMiB * MIB}`;
  await link(compiler, output, inputs, [...WASM_LINK_FLAGS, ...REACTOR_FLAGS, memory, ...wraps, ...flags]);
}

export async function buildWasm() {
  for (const module of MODULES) {
    await buildModule(module);
    await embed(module);
  }
}

/** The core again, with its functions' names for a profiler, and with exports for scripts/bench. */
export function buildProbe() {
  return buildModule(PROBE, ["--profiling-funcs"]);
}
