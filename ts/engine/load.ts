import { gzippedModule } from "./embedded.js";
import { Engine } from "./engine.js";
import { loadEmbedded } from "./inflate.js";

let loading: Promise<Engine> | undefined;

/** Loads the module on the first call. */
export function loadEngine(): Promise<Engine> {
  loading ??= loadEmbedded("iTLS", gzippedModule, Engine.instantiate).catch((error) => {
    loading = undefined;
    throw error;
  });
  return loading;
}
