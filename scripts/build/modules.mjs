// What the WebAssembly modules are made of, and how our own C is compiled.
import { listFiles } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { AWS_LC, AWS_LC_X509, libraryHeaderFlags, MCL } from "./libraries.mjs";

/** The C files under `folder`, relative to the checkout, leaving out the folders in `except`. */
export function cSources(folder, except = []) {
  return listFiles(root, folder, /\.c$/).filter(
    (path) => !except.some((skip) => path.startsWith(`${skip}/`)),
  );
}

/** The files of our own that are worth optimising for speed. */
export const KERNEL = /^wasm\/crypto\/(field\/.*|multiply|scalar)\.c$/;

export const CORE = {
  output: "build/itls.wasm",
  embedded: "ts/engine/embedded.js",
  sources: () => cSources("wasm", ["wasm/deps", "wasm/certificates"]),
  libraries: [MCL, ...AWS_LC],
  initialMiB: 2.25,
  replaced: [],
};

export const CERTIFICATES = {
  output: "build/itls-certificates.wasm",
  embedded: "ts/engine/certificates-embedded.js",
  sources: () => [...cSources("wasm/certificates", ["wasm/certificates/test"]), "wasm/common/memory.c"],
  libraries: [AWS_LC_X509],
  initialMiB: 1.5,
  // The link sends calls of each NAME to __wrap_NAME, which wasm/certificates defines.
  replaced: ["RAND_bytes", "RAND_bytes_with_user_prediction_resistance", "time", "abort"],
};

export const MODULES = [CORE, CERTIFICATES];

export const PROBE = {
  ...CORE,
  output: "build/itls-probe.wasm",
  sources: () => [...CORE.sources(), "scripts/bench/probe.c"],
};

const WARNINGS = [
  "-Wall",
  "-Wextra",
  "-Werror",
  "-Wshadow",
  "-Wvla",
  "-Wstrict-prototypes",
  "-Wmissing-prototypes",
  "-Wimplicit-fallthrough",
  "-Wpointer-arith",
];

export function ownFlags(sources) {
  return ["-std=c11", ...WARNINGS, "-Iwasm", "-Iwasm/include", ...libraryHeaderFlags(sources)];
}

/** `flagsFor` gives what else a file is compiled with. */
export function ownUnits(files, sources, flagsFor) {
  return files.map((source) => ({ cwd: root, source, flags: [...ownFlags(sources), ...flagsFor(source)] }));
}
