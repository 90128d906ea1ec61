import type { KeyIdentity } from "../keys/revocation.js";
import { descriptors } from "../transports/descriptors.js";
import type { Ledger } from "./ledger.js";

const MAX_OF_GATEWAYS = 4096;
const MAX_OF_OTHERS = 128;

/**
 * How many connections a name may have to the service. The gateways of a cluster share a name, and each stays
 * connected, so theirs may be many. Revoked keys of that name count apart, or their thief could crowd the cluster out.
 */
export class ServiceQuota {
  /** For the service's gateway. As there, it is at most a quarter of all connections. */
  readonly maxPerName = Math.min(MAX_OF_GATEWAYS, Math.ceil((descriptors().forClients * 3) / 16));
  readonly #maxOfOthers = Math.min(MAX_OF_OTHERS, Math.ceil(this.maxPerName / 4));
  readonly #ledger: Pick<Ledger, "serverNames" | "revocations">;
  /** For each name, the connections that are not a gateway's in good standing. */
  readonly #others = new Map<string, Set<object>>();

  constructor(ledger: Pick<Ledger, "serverNames" | "revocations">) {
    this.#ledger = ledger;
  }

  /** Counts the connection, and says whether it may go on. Ask again later, since its key may be revoked by then. */
  allows(key: KeyIdentity, connection: object): boolean {
    if (this.#ledger.serverNames.has(key.name) && !this.#ledger.revocations.covers(key)) {
      return true;
    }
    const counted = this.#others.get(key.name) ?? new Set();
    if (counted.size < this.#maxOfOthers) {
      this.#others.set(key.name, counted.add(connection));
    }
    return counted.has(connection);
  }

  release({ name }: KeyIdentity, connection: object): void {
    const counted = this.#others.get(name);
    if (counted?.delete(connection) && counted.size === 0) {
      this.#others.delete(name);
    }
  }
}
