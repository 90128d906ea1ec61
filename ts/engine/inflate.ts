import { describe, ItlsError } from "../errors.js";
import { type Bytes, concat, fromBase64 } from "../util/bytes.js";
import { nodeModule } from "../util/globals.js";

async function inflate(base64: string): Promise<Bytes> {
  // Node takes longer to load its web streams than to do all the rest.
  const zlib = nodeModule<{ gunzipSync(bytes: Uint8Array): Bytes }>("node:zlib");
  const buffer = nodeModule<{ Buffer: { from(text: string, encoding: "base64"): Bytes } }>("node:buffer");
  if (zlib !== undefined && buffer !== undefined) {
    return zlib.gunzipSync(buffer.Buffer.from(base64, "base64"));
  }
  const { readable, writable } = new DecompressionStream("gzip");
  const writer = writable.getWriter();
  // A failure also comes out of the reader.
  Promise.allSettled([writer.write(fromBase64(base64)), writer.close()]);
  const chunks: Uint8Array[] = [];
  const reader = readable.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    chunks.push(next.value);
  }
  return concat(chunks);
}

/** Inflates and compiles a module that the build has embedded, and hands it to `start`. */
export async function loadEmbedded<T>(
  name: string,
  gzippedModule: string,
  start: (module: WebAssembly.Module) => Promise<T>,
): Promise<T> {
  try {
    return await start(await WebAssembly.compile(await inflate(gzippedModule)));
  } catch (cause) {
    throw new ItlsError(
      "unsupported",
      `The ${name} WebAssembly module could not be loaded: ${describe(cause)}. It needs WebAssembly with SIMD and ` +
        "DecompressionStream, and under a Content-Security-Policy, 'wasm-unsafe-eval' in script-src.",
      { cause },
    );
  }
}
