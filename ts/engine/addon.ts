// The optional package itls-native, which runs agreement jobs, X25519 and AES-GCM in place of the module.
// wasm/ports/node is its source.
import { describe, ItlsError, invalidArgument } from "../errors.js";

export interface Addon {
  /** The version and sizes of the jobs that it understands. */
  readonly format: string;
  /** Of its binary, for a thread to load. */
  readonly path: string;
  /** Returns the name of the handshake's fault, if there is one. */
  run(job: Uint8Array, result: Uint8Array): string | undefined;
  forgetKeys(): void;
  /** Without a point, it takes the base point. False for a point of small order. */
  x25519(scalar: Uint8Array, out: Uint8Array, point?: Uint8Array): boolean;
  /** Whether `seal` and `open` use the processor's AES instructions. Without them, Node's own are faster. */
  readonly hasFastAes: boolean;
  /** These two are those of a HostAead. */
  seal(key: Uint8Array, nonce: Uint8Array, aad: Uint8Array, data: Uint8Array, tag: Uint8Array): void;
  open(key: Uint8Array, nonce: Uint8Array, aad: Uint8Array, data: Uint8Array, tag: Uint8Array): boolean;
}

/** The longest that an addon or a thread keeps what it has derived from a private key. */
export const FORGET_KEYS_MS = 1000;

interface NodeGlobals {
  process?: { versions?: { node?: string }; env: Record<string, string | undefined> };
}

/** ITLS_ENGINE chooses. Without it, the addon is used if it is installed and works. */
export async function loadAddon(format: string): Promise<Addon | undefined> {
  const { process } = globalThis as NodeGlobals;
  // Deno would ask its user for the right to read the variable.
  const choice = process?.versions?.node && !("Deno" in globalThis) ? process.env.ITLS_ENGINE : "wasm";
  if (choice === "wasm") {
    return undefined;
  }
  if (choice && choice !== "native") {
    throw invalidArgument(`ITLS_ENGINE must be wasm or native, not ${JSON.stringify(choice)}.`);
  }
  // In a variable, so that an application's bundler does not look for a package that may be absent.
  const name = "itls-native";
  let isInstalled = false;
  try {
    const addon: Addon = (await import(/* webpackIgnore: true */ /* @vite-ignore */ name)).default;
    isInstalled = true;
    if (addon.format !== format) {
      throw new Error("it was built for another version of itls");
    }
    return addon;
  } catch (cause) {
    const problem = `${name} cannot be used: ${describe(cause)}.`;
    if (choice) {
      throw new ItlsError("unsupported", `ITLS_ENGINE is native, but ${problem}`, { cause });
    }
    if (isInstalled || /^(ERR_DLOPEN|ITLS)_/.test((cause as { code?: string }).code ?? "")) {
      console.warn(`itls: ${problem} WebAssembly is used instead. Build it again, or set ITLS_ENGINE=wasm.`);
    }
    return undefined;
  }
}
