// Where a gateway keeps its service's revocations across a restart.
import { type ItlsCredential, keysOf } from "../keys/credential.js";
import { KnownRevocations } from "../keys/known-revocations.js";
import type { Store } from "../options/store.js";
import { fromUtf8, toUtf8 } from "../util/bytes.js";

export interface RevocationKeeper {
  readonly known: KnownRevocations;
  /** Adds to `known` what an earlier run has saved. */
  load(): Promise<void>;
  save(): Promise<void>;
}

const FORMAT = "itls-revocations";
const VERSION = 1;

/** The list is a part of the credential, so it is loaded already, and is saved with it. */
export function keepInCredential(credential: ItlsCredential, save: () => Promise<void>): RevocationKeeper {
  return { known: keysOf(credential).revocations, load: async () => undefined, save };
}

function parse(bytes: Uint8Array): { authority?: unknown; revocations?: unknown } {
  const json = JSON.parse(fromUtf8(bytes) ?? "");
  if (json.format !== FORMAT || json.version !== VERSION) {
    throw new Error(
      json.version > VERSION ? `it has version ${json.version}. Upgrade itls` : "it is damaged",
    );
  }
  return json;
}

export function keepInStore(store: Store, present: () => ItlsCredential): RevocationKeeper {
  const known = new KnownRevocations();
  const key = `revocations/${JSON.stringify([present().domain, present().name])}`;
  return {
    known,
    async load() {
      const bytes = await store.peek(key);
      const { authority, revocations } = bytes === undefined ? {} : parse(bytes);
      // The list of another authority of the same domain says nothing about this one's names.
      if ([present().authority, ...present().predecessors].includes(authority as string)) {
        known.restore(revocations);
      }
    },
    save() {
      const json = { format: FORMAT, version: VERSION, authority: present().authority, revocations: known };
      return store.put(key, toUtf8(JSON.stringify(json), "A revocation"), Infinity);
    },
  };
}
