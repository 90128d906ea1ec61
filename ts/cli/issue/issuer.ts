// The costly work on one name, which any thread can do.
import { ROLES, type Role } from "../../engine/abi.js";
import { ItlsError } from "../../errors.js";
import { readInputFile } from "../../fleet/secret-file.js";
import type { Authority, IssuePlan } from "../../keys/authority.js";
import { ItlsCredential, keysOf } from "../../keys/credential.js";
import type { Holder } from "../../keys/name.js";

/** What every credential of a run is given. */
export interface Terms {
  readonly role: Role | "both";
  /** In seconds. */
  readonly validFor: number | undefined;
  readonly nowMs: number;
}

export interface Found extends Holder {
  readonly domain: string;
  /** Keys are deterministic, so a name's credentials are the same if their authorities, roles and epochs are. */
  readonly shape: string;
}

export interface Issuer {
  /** The text of the name's credential file. */
  issue(holder: Holder): Promise<string>;
  /** Undefined if the file is not a sound credential. */
  examine(path: string): Promise<Found | undefined>;
}

export function planOf(authority: Authority, { role, validFor, nowMs }: Terms): IssuePlan {
  return authority.plan({ role, validFor, now: () => nowMs });
}

export function shapeOf(authority: Authority, terms: Terms): string {
  const plan = planOf(authority, terms);
  return JSON.stringify(
    authority
      .masterKeys()
      .map((each) => [each.authority.params, ROLES.map((role) => (each.master ? plan(each, role) : []))]),
  );
}

export async function examine(path: string): Promise<Found | undefined> {
  let credential: ItlsCredential;
  try {
    credential = await ItlsCredential.import(await readInputFile(path, "file"));
  } catch (error) {
    if (error instanceof ItlsError && error.code === "invalid-credential") {
      return undefined;
    }
    throw error;
  }
  const keys = keysOf(credential);
  const shape = JSON.stringify(
    [keys, ...keys.predecessors].map(({ authority, epochs }) => [
      authority.params,
      ROLES.map((role) => epochs[role]),
    ]),
  );
  credential.destroy();
  return { name: credential.name, generation: credential.generation, domain: credential.domain, shape };
}

export function localIssuer(authority: Authority, terms: Terms): Issuer {
  const plan = planOf(authority, terms);
  return {
    examine,
    async issue(holder) {
      const credential = await authority.extract(holder, plan);
      const text = credential.export();
      credential.destroy();
      return text;
    },
  };
}
