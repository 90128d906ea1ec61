// How many connections one identity, and all of them together, may hold.
import type { CarrierName, Platform } from "../connection/carrier.js";
import { type ItlsError, retryable } from "../errors.js";
import type { Peer } from "../keys/peer.js";
import { integerOption } from "../util/options.js";
import { holderOf } from "./quotas.js";

export interface ConnectionLimitOptions {
  /** The most open connections. Default: what the descriptor limit allows (docs/limits.md#descriptors). */
  maxConnections?: number | undefined;
  /** The most open connections of one peer. Default 128, or a quarter of all connections if that is less. */
  maxConnectionsPerIdentity?: number | undefined;
  /** The most unfinished handshakes. Past it, the oldest that has cost no work is dropped. Default 10,000. */
  maxPendingHandshakes?: number | undefined;
}

export const CONNECTION_LIMIT_OPTIONS = [
  "maxConnections",
  "maxConnectionsPerIdentity",
  "maxPendingHandshakes",
] as const;

// Of the descriptors that clients may use. A quarter is left for handshakes, so that a full gateway can still say so.
const CONNECTIONS_SHARE = 3 / 4;

/** All of a process's gateways draw on one descriptor limit. */
let connectionsWithDescriptors = 0;

/** One connection's place in the counts. */
export interface Slot {
  readonly holder: string;
  readonly hasDescriptor: boolean;
}

function overloaded(message: string): ItlsError {
  return retryable("overloaded", message);
}

export class ConnectionLimits {
  readonly maxPendingHandshakes: number;
  readonly #platform: Platform;
  readonly #maxConnections: number;
  readonly #maxWithDescriptors: number;
  readonly #maxPerIdentity: number | undefined;
  readonly #countOf = new Map<string, number>();
  #count = 0;

  constructor(platform: Platform, options: ConnectionLimitOptions) {
    const [total, perIdentity, pending] = CONNECTION_LIMIT_OPTIONS.map((name) =>
      integerOption(options[name], name, 1, 2 ** 31),
    );
    const descriptors = platform.descriptors?.().forClients ?? Infinity;
    this.#platform = platform;
    this.#maxConnections = total ?? Infinity;
    this.#maxWithDescriptors = Math.ceil(descriptors * CONNECTIONS_SHARE);
    this.#maxPerIdentity = perIdentity;
    this.maxPendingHandshakes = pending ?? 10_000;
  }

  /** Counts a connection until its slot is released. Throws `overloaded` past a limit. */
  take(peer: Peer, carrier: CarrierName): Slot {
    // The clients of a UDP or WebTransport port share its one socket.
    const slot = { holder: holderOf(peer), hasDescriptor: carrier !== "udp" && carrier !== "webtransport" };
    this.#checkShare(peer, slot);
    if (this.#count >= this.#maxConnections) {
      throw overloaded(`The gateway has ${this.#count} connections: see maxConnections.`);
    }
    const heldByHandlers = this.#platform.descriptors?.().heldByHandlers ?? 0;
    if (slot.hasDescriptor && connectionsWithDescriptors + heldByHandlers >= this.#maxWithDescriptors) {
      throw overloaded(
        `The process has ${connectionsWithDescriptors} connections, which is all that its descriptor limit ` +
          "allows. Raise ulimit -n.",
      );
    }
    this.#add(slot, 1);
    return slot;
  }

  release(slot: Slot): void {
    this.#add(slot, -1);
  }

  #checkShare({ kind }: Peer, { holder, hasDescriptor }: Slot): void {
    const held = this.#countOf.get(holder) ?? 0;
    const total = Math.min(this.#maxConnections, hasDescriptor ? this.#maxWithDescriptors : Infinity);
    const quarter = Math.ceil(total / 4);
    // Anonymous clients cannot be told apart. Together they get three quarters, which leaves room for the others.
    if (kind === "anonymous") {
      if (held >= 3 * quarter) {
        throw overloaded(`Anonymous clients have ${held} connections, which is their share.`);
      }
    } else if (held >= (this.#maxPerIdentity ?? Math.min(128, quarter))) {
      throw overloaded(`This identity has ${held} connections already: see maxConnectionsPerIdentity.`);
    }
  }

  #add({ holder, hasDescriptor }: Slot, change: 1 | -1): void {
    const held = (this.#countOf.get(holder) ?? 0) + change;
    if (held === 0) {
      this.#countOf.delete(holder);
    } else {
      this.#countOf.set(holder, held);
    }
    this.#count += change;
    connectionsWithDescriptors += hasDescriptor ? change : 0;
  }
}
