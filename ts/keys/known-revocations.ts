import { invalidArgument } from "../errors.js";
import { pick } from "../util/options.js";
import { checkRevocation, REVOCATION_MEMBERS, type Revocation, RevocationSet } from "./revocation.js";

const MAX_PEERS = 6;

/** Reads a list from a file or from the service. Members that it does not know are ignored. */
export function parseRevocations(list: unknown): Revocation[] {
  if (!Array.isArray(list)) {
    throw invalidArgument("The revocations are not a list.");
  }
  return list.map((each) => checkRevocation(pick(Object(each), REVOCATION_MEMBERS) as Revocation));
}

/** What the holder of a credential has learnt from its authority's service. Each renewal hands it on. */
export class KnownRevocations extends RevocationSet {
  /** The service's cursor. It is set only once the service's whole list has been read, as a gateway does. */
  cursor: string | undefined;
  /** The gateways that the credential was last used with, which the next renewal asks about. */
  readonly peers = new Set<string>();
  readonly #listeners = new Set<() => void>();

  /** Differs whenever there is something new to save. */
  get revision(): string {
    return `${this.size} ${this.cursor}`;
  }

  notePeer(name: string): void {
    this.peers.delete(name);
    if (this.peers.add(name).size > MAX_PEERS) {
      this.peers.delete(this.peers.values().next().value as string);
    }
  }

  override addAll(revocations: readonly Revocation[]): Revocation[] {
    const added = super.addAll(revocations);
    for (const listener of added.length > 0 ? [...this.#listeners] : []) {
      listener();
    }
    return added;
  }

  /** Returns a function that removes the listener. */
  onAdded(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Undefined if nothing is known. */
  toJSON(): object | undefined {
    return this.size > 0 || this.cursor !== undefined ? { cursor: this.cursor, list: this.all() } : undefined;
  }

  /** Takes in what `toJSON` gave. */
  restore(json: unknown): void {
    const { cursor, list } = Object(json);
    this.addAll(parseRevocations(list));
    this.cursor ??= typeof cursor === "string" ? cursor : undefined;
  }
}
