import { ItlsError } from "../errors.js";
import { loadAddon } from "./addon.js";
import type { CertificateModule } from "./certificates.js";
import { gzippedModule } from "./embedded.js";
import { Engine } from "./engine.js";
import { loadModule } from "./precompiled.js";

let loading: Promise<Engine> | undefined;
let engine: Engine | undefined;
let certificates: CertificateModule | undefined;

async function newEngine(): Promise<Engine> {
  const made = await loadModule("iTLS", gzippedModule, Engine.instantiate);
  return made.start(await loadAddon(made.jobFormat));
}

/** Loads the module on the first call. */
export async function loadEngine(): Promise<Engine> {
  loading ??= newEngine().catch((error) => {
    loading = undefined;
    throw error;
  });
  engine = await loading;
  return engine;
}

/** Fetches the certificate module's chunk, which nobody else downloads. */
export async function loadCertificates(): Promise<void> {
  certificates ??= await (await import("./certificates.js")).loadCertificateModule();
}

function loaded<T>(module: T | undefined): T {
  if (module === undefined) {
    throw new ItlsError(
      "invalid-state",
      "With certificates, or without a credential, first await gateway.ready or Endpoint.load().",
    );
  }
  return module;
}

export function loadedEngine(): Engine {
  return loaded(engine);
}

export function loadedCertificates(): CertificateModule {
  return loaded(certificates);
}
