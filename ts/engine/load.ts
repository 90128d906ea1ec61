import { ItlsError } from "../errors.js";
import { loadAddon } from "./addon.js";
import type { CertificateModule } from "./certificates.js";
import { gzippedModule } from "./embedded.js";
import { Engine, type MlKemHost } from "./engine.js";
import { loadModule } from "./precompiled.js";

let loading: Promise<Engine> | undefined;
let engine: Engine | undefined;
let certificates: CertificateModule | undefined;
let mlKem: MlKemHost | undefined;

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

/** Fetches the ML-KEM module's chunk, which nobody else downloads. */
export async function loadMlKem(): Promise<void> {
  mlKem ??= await (await import("./ml-kem.js")).loadMlKemModule();
}

function loaded<T>(module: T | undefined, when: string, option = ""): T {
  if (module === undefined) {
    throw new ItlsError("invalid-state", `${when}, first await gateway.ready or Endpoint.load(${option}).`);
  }
  return module;
}

export function loadedEngine(): Engine {
  return loaded(engine, "Without a credential");
}

/** Undefined without one, and until the module has loaded. */
export function loadedAddon(): Engine["addon"] {
  return engine?.addon;
}

export function loadedCertificates(): CertificateModule {
  return loaded(certificates, "With certificates or P-256", "{ certificates: true }");
}

export function loadedMlKem(): MlKemHost {
  return loaded(mlKem, "With postQuantum", "{ postQuantum: true }");
}

export function isLoaded(module: "certificates" | "ml-kem"): boolean {
  return (module === "certificates" ? certificates : mlKem) !== undefined;
}
