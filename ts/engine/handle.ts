import { ItlsError } from "../errors.js";
import type { Exports } from "./abi.js";
import type { Engine } from "./engine.js";

type Release = (exports: Exports, pointer: number) => unknown;

const forgotten = /* @__PURE__ */ new FinalizationRegistry<() => void>((release) => release());

// Apart from the constructor, so that the closure cannot hold the handle.
function releaser(engine: Engine, pointer: number, release: Release): () => void {
  return () => void engine.call((exports) => release(exports, pointer));
}

/** Owns one object in the module. If it is never released, garbage collection releases it. */
export class Handle {
  readonly engine: Engine;
  readonly #pointer: number;
  #release: (() => void) | undefined;

  constructor(engine: Engine, pointer: number, release: Release) {
    this.engine = engine;
    this.#pointer = pointer;
    this.#release = releaser(engine, pointer, release);
    forgotten.register(this, this.#release, this);
  }

  get released(): boolean {
    return this.#release === undefined;
  }

  /** For the engine's own files. */
  get pointer(): number {
    if (this.released) {
      throw new ItlsError("destroyed", "This object has been destroyed, and its keys erased.");
    }
    return this.#pointer;
  }

  release(): void {
    this.#release?.();
    this.#release = undefined;
    forgotten.unregister(this);
  }
}
