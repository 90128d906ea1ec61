import { describe, ItlsError } from "../errors.js";
import { fromBase64 } from "../util/bytes.js";

/** Inflates and compiles a module that the build has embedded, and hands it to `start`. */
export async function loadEmbedded<T>(
  name: string,
  gzippedModule: string,
  start: (module: WebAssembly.Module) => Promise<T>,
): Promise<T> {
  try {
    const inflated = new Blob([fromBase64(gzippedModule)])
      .stream()
      .pipeThrough(new DecompressionStream("gzip"));
    return await start(await WebAssembly.compile(await new Response(inflated).arrayBuffer()));
  } catch (cause) {
    throw new ItlsError(
      "unsupported",
      `The ${name} WebAssembly module could not be loaded: ${describe(cause)}. It needs WebAssembly and ` +
        "DecompressionStream, and under a Content-Security-Policy, 'wasm-unsafe-eval' in script-src.",
      { cause },
    );
  }
}
