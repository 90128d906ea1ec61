import type { CoreOptions } from "../engine/connection.js";
import { loadCertificates, loadMlKem } from "../engine/load.js";
import { describe } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { serverGroups } from "../options/groups.js";

type Numbers = CoreOptions["numbers"];

/**
 * The groups that a gateway serves unasked: X25519MLKEM768, and P-256 beside external PSKs. A platform that
 * compiles nothing at run time may not have been given their modules, and the gateway then goes on without them.
 */
export class OptionalGroups {
  /** Undefined once the modules are there, or known to be missing. Until then, hellos wait for it. */
  loading: Promise<void> | undefined;
  readonly #demanded: Numbers;
  readonly #missing = new Set<"certificates" | "ml-kem">();

  constructor(demanded: Numbers, warn: ConnectionSettings["warn"]) {
    this.#demanded = demanded;
    const doWithout = (module: "certificates" | "ml-kem", what: string) => (cause: unknown) => {
      this.#missing.add(module);
      warn("module-missing", `The gateway serves without ${what}. ${describe(cause)}`);
    };
    this.loading = Promise.all([
      demanded["post-quantum"] || loadMlKem().catch(doWithout("ml-kem", "post-quantum secrecy")),
      demanded["find-psk"] && loadCertificates().catch(doWithout("certificates", "P-256")),
    ]).then(() => {
      this.loading = undefined;
    });
  }

  get numbers(): Numbers {
    return serverGroups(this.#demanded, (module) => !this.#missing.has(module));
  }
}
