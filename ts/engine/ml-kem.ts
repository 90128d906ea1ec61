// The ML-KEM module. Reach this file only through import(), so that it stays a chunk of its own.
import type { Engine, MlKemHost } from "./engine.js";
import { gzippedModule } from "./ml-kem-embedded.js";
import { loadModule } from "./precompiled.js";

type Operation = Parameters<MlKemHost["run"]>[0];

type Exports = Record<Operation | "room", (...pointers: number[]) => number> & {
  readonly memory: { readonly buffer: ArrayBuffer };
  _initialize(): void;
};

const [SEED, MESSAGE, PUBLIC_KEY, PRIVATE_KEY, CIPHERTEXT, SECRET] = [64, 32, 1184, 2400, 1088, 32];

/** The sizes of each function's arguments in wasm/crypto/ml_kem.h, which has the outputs first. */
const ARGUMENTS: Record<Operation, { outputs: number[]; inputs: number[] }> = {
  generate: { outputs: [PUBLIC_KEY, PRIVATE_KEY], inputs: [SEED] },
  encapsulate: { outputs: [CIPHERTEXT, SECRET], inputs: [PUBLIC_KEY, MESSAGE] },
  decapsulate: { outputs: [SECRET], inputs: [CIPHERTEXT, PRIVATE_KEY] },
};

class MlKemModule implements MlKemHost {
  readonly #exports: Exports;

  constructor(exports: Exports) {
    this.#exports = exports;
    exports._initialize();
  }

  // Secrets go straight from one module's memory to the other's, and leave no copy for the garbage collector.
  run(operation: Operation, core: Pick<Engine, "view">, pointers: readonly number[]): boolean {
    const { outputs, inputs } = ARGUMENTS[operation];
    let next = this.#exports.room();
    const places = [...outputs, ...inputs].map((size, index) => {
      const own = new Uint8Array(this.#exports.memory.buffer, next, size);
      next += size;
      return { own, theirs: core.view(pointers[index] as number, size) };
    });
    try {
      for (const { own, theirs } of places.slice(outputs.length)) {
        own.set(theirs);
      }
      const isDone = this.#exports[operation](...places.map(({ own }) => own.byteOffset)) !== 0;
      for (const { own, theirs } of places.slice(0, outputs.length)) {
        theirs.set(own);
      }
      return isDone;
    } finally {
      for (const { own } of places) {
        own.fill(0);
      }
    }
  }
}

let loading: Promise<MlKemHost> | undefined;

/** Loads the module on the first call. */
export function loadMlKemModule(): Promise<MlKemHost> {
  loading ??= loadModule("ML-KEM", gzippedModule, (module) => WebAssembly.instantiate(module)).then(
    ({ exports }) => new MlKemModule(exports as unknown as Exports),
    (error) => {
      loading = undefined;
      throw error;
    },
  );
  return loading;
}
