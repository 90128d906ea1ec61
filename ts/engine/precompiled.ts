import { describe, ItlsError, invalidArgument } from "../errors.js";
import { fromUtf8 } from "../util/bytes.js";
import { loadEmbedded } from "./inflate.js";

// The build gives each .wasm file this custom section: the module's name, a space, and the end of its embedded text,
// which is gzip's checksum and length. A module of another release would be called with the wrong numbers.
const SECTION = "itls-build";
const STAMP_SIZE = 16;

const given = /* @__PURE__ */ new Map<string, { module: WebAssembly.Module; stamp: string | undefined }>();

/**
 * Uses a `WebAssembly.Module` compiled from one of the package's .wasm files in place of the embedded
 * one. Call it before anything else: a module that has been loaded stays.
 */
export function useModule(module: object): void {
  const [section] =
    module instanceof WebAssembly.Module ? WebAssembly.Module.customSections(module, SECTION) : [];
  const [name, stamp] = (section && fromUtf8(new Uint8Array(section))?.split(" ")) ?? [];
  if (name === undefined) {
    throw invalidArgument(
      "useModule takes a WebAssembly.Module, compiled from a .wasm file of this package.",
    );
  }
  given.set(name, { module, stamp });
}

/** @internal */
export async function loadModule<T>(
  name: "iTLS" | "certificate" | "ML-KEM",
  gzippedModule: string,
  start: (module: WebAssembly.Module) => Promise<T>,
): Promise<T> {
  const precompiled = given.get(name);
  if (precompiled === undefined) {
    return loadEmbedded(name, gzippedModule, start);
  }
  if (precompiled.stamp !== gzippedModule.slice(-STAMP_SIZE)) {
    throw invalidArgument(
      "The module given to useModule is of another build of itls. Copy the .wasm file again.",
    );
  }
  return start(precompiled.module).catch((cause) => {
    const hint = "Under a Content-Security-Policy it needs 'wasm-unsafe-eval' in script-src.";
    throw new ItlsError(
      "unsupported",
      `The ${name} module could not be started: ${describe(cause)}. ${hint}`,
      { cause },
    );
  });
}
