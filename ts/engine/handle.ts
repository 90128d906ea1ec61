import { ItlsError } from "../errors.js";
import type { Exports } from "./abi.js";
import type { Engine } from "./engine.js";

type Release = (exports: Exports, pointer: number) => unknown;

interface Owned {
  readonly engine: Engine;
  readonly pointer: number;
  readonly release: Release;
}

function giveBack({ engine, pointer, release }: Owned): void {
  engine.call((exports) => release(exports, pointer));
}

const forgotten = /* @__PURE__ */ new FinalizationRegistry(giveBack);

/** Owns one object in the module. If it is never released, garbage collection releases it. */
export class Handle {
  readonly engine: Engine;
  #owned: Owned | undefined;

  constructor(engine: Engine, pointer: number, release: Release) {
    this.engine = engine;
    this.#owned = { engine, pointer, release };
    forgotten.register(this, this.#owned, this);
  }

  get released(): boolean {
    return this.#owned === undefined;
  }

  /** For the engine's own files. */
  get pointer(): number {
    if (this.#owned === undefined) {
      throw new ItlsError("destroyed", "This object has been destroyed, and its keys erased.");
    }
    return this.#owned.pointer;
  }

  release(): void {
    if (this.#owned !== undefined) {
      giveBack(this.#owned);
    }
    this.#owned = undefined;
    forgotten.unregister(this);
  }
}
