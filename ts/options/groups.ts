// The key exchanges that need a module beside the core: X25519MLKEM768, and P-256 for external PSKs.
import { POST_QUANTUM, type Role } from "../engine/abi.js";
import type { CoreOptions } from "../engine/connection.js";
import type { Host } from "../engine/engine.js";
import { loadCertificates, loadedCertificates, loadedMlKem, loadMlKem } from "../engine/load.js";
import { invalidArgument } from "../errors.js";
import { choiceOption, listOf } from "../util/options.js";
import type { ClientEndpointOptions } from "./protocol.js";

type Numbers = CoreOptions["numbers"];
type Options = Pick<ClientEndpointOptions, "postQuantum"> & { firstContact?: unknown; psk?: unknown };

export function postQuantumOption(role: Role, { postQuantum, firstContact, psk }: Options): number {
  const choices = role === "client" ? POST_QUANTUM.slice(1) : POST_QUANTUM.slice(2);
  const choice = choiceOption(postQuantum, "postQuantum", choices) ?? "off";
  if (choice === "require" && firstContact) {
    throw invalidArgument(
      'postQuantum: "require" cannot be used with firstContact, whose data rests on the curve alone. Leave one out.',
    );
  }
  const modes = (psk as ClientEndpointOptions["psk"])?.modes;
  if (choice === "require" && modes !== undefined && !listOf(modes).includes("psk_dhe_ke")) {
    throw invalidArgument('postQuantum: "require" needs "psk_dhe_ke" among the PSK\'s modes.');
  }
  return POST_QUANTUM.indexOf(choice);
}

/** A server's groups: those that its options demand, and those that it adds unasked if it can have their modules. */
export function serverGroups(
  numbers: Numbers,
  isAvailable: (module: "certificates" | "ml-kem") => boolean,
): Numbers {
  const preferred = POST_QUANTUM.indexOf(isAvailable("ml-kem") ? "prefer" : "off");
  return {
    "post-quantum": numbers["post-quantum"] || preferred,
    p256: Boolean(numbers["find-psk"]) && isAvailable("certificates"),
  };
}

export async function loadGroups(numbers: Numbers): Promise<void> {
  await Promise.all([numbers["post-quantum"] && loadMlKem(), numbers.p256 && loadCertificates()]);
}

/** Throws unless `loadGroups` has finished. */
export function checkGroupsLoaded(numbers: Numbers): void {
  if (numbers["post-quantum"]) {
    loadedMlKem();
  }
  if (numbers.p256) {
    loadedCertificates();
  }
}

/** The core's way to those modules, which may still be loading when its connection is made. */
export class GroupHost implements Host {
  get mlKem(): Host["mlKem"] {
    return loadedMlKem();
  }

  get p256(): Host["p256"] {
    return loadedCertificates();
  }
}
