import { describe, ItlsError } from "../errors.js";
import { fromBase64 } from "../util/bytes.js";
import { gzippedModule } from "./embedded.js";
import { Engine } from "./engine.js";

let loading: Promise<Engine> | undefined;

async function load(): Promise<Engine> {
  try {
    const inflated = new Blob([fromBase64(gzippedModule)])
      .stream()
      .pipeThrough(new DecompressionStream("gzip"));
    return await Engine.instantiate(await WebAssembly.compile(await new Response(inflated).arrayBuffer()));
  } catch (cause) {
    loading = undefined;
    throw new ItlsError(
      "unsupported",
      `The iTLS WebAssembly module could not be loaded: ${describe(cause)}. It needs WebAssembly and ` +
        "DecompressionStream, and under a Content-Security-Policy, 'wasm-unsafe-eval' in script-src.",
      { cause },
    );
  }
}

/** Loads the module on the first call. */
export function loadEngine(): Promise<Engine> {
  loading ??= load();
  return loading;
}
