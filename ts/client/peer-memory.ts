import type { KeptEvent } from "../connection/policy.js";
import { RESUMPTIONS } from "../engine/abi.js";
import type { CoreOptions } from "../engine/connection.js";
import { asItlsError, describe } from "../errors.js";
import { wireName } from "../keys/name.js";
import { gatewayRevocations } from "../keys/revoked-gateway.js";
import type { ConnectionSettings } from "../options/connection.js";
import type { Settings } from "../options/settings.js";
import type { Store } from "../options/store.js";
import { concat, equalBytes, NO_BYTES, toBase64Url } from "../util/bytes.js";
import { within } from "../util/timer.js";
import { offloadKeys } from "./offload-keys.js";

// The core knows the ticket's true age. This only bounds one that is put back.
const RETURNED_TICKET_TTL_MS = 86_400_000;
// A store that hangs, as IndexedDB does behind a frozen tab, must cost a ticket and not the connection.
const STORE_PATIENCE_MS = 2000;

/**
 * What a client keeps about one gateway between connections: a ticket or resumption state, and how far its
 * epochs have moved.
 */
export class PeerMemory {
  #ticket: Uint8Array | undefined;
  #watermark: Uint8Array | undefined;
  readonly #loadOffloadKeys: (() => Promise<Uint8Array>) | undefined;
  readonly #store: Store;
  readonly #warn: ConnectionSettings["warn"];
  readonly #ticketKey: string;
  readonly #watermarkKey: string | undefined;
  readonly #wantsTicket: boolean;

  constructor(
    store: Store,
    { keys, peer, core, trust, early, now }: Settings,
    warn: ConnectionSettings["warn"],
    isDatagram: boolean,
  ) {
    const [authority, name] = keys === undefined ? [] : [keys[0].authority, wireName(keys[0])];
    const pair = [authority?.domain, name, (peer?.authority ?? authority)?.domain, peer?.name];
    const use = [
      core.numbers.scheme,
      toBase64Url(core.bytes.alpn ?? NO_BYTES),
      ...(isDatagram ? ["dtls"] : []),
      // A ticket from before a revocation may be from the revoked key, so it is no longer found.
      ...gatewayRevocations(keys ?? [], `${(peer?.authority ?? authority)?.domain}`, `${peer?.name}`),
    ];
    // With a clock and no successor there is nothing to go back to, and a device is spared the write.
    const canGoBack =
      core.numbers["clock-untrusted"] ||
      trust !== undefined ||
      keys?.some((each) => each.predecessors.length > 0);
    this.#store = store;
    this.#warn = warn;
    this.#ticketKey = `ticket/${JSON.stringify([...pair, ...use])}`;
    this.#watermarkKey = canGoBack ? `watermark/${JSON.stringify(pair)}` : undefined;
    const kinds = core.bytes.resumption ?? NO_BYTES;
    this.#wantsTicket = keys !== undefined && (early !== undefined || kinds.length > 0);
    if (kinds.includes(RESUMPTIONS.indexOf("client-offload"))) {
      this.#loadOffloadKeys = () => offloadKeys(store, `sealing/${JSON.stringify(pair.slice(0, 2))}`, now());
    }
  }

  get offloads(): boolean {
    return this.#loadOffloadKeys !== undefined;
  }

  /** Without its ticket a client loses a round trip. Without its watermark it could be rolled back. */
  async load(): Promise<CoreOptions["bytes"]> {
    try {
      this.#watermark =
        this.#watermarkKey === undefined
          ? undefined
          : await within(STORE_PATIENCE_MS, this.#store.peek(this.#watermarkKey));
    } catch (cause) {
      throw asItlsError(cause, "store-failed", "The newest epoch could not be read from the store");
    }
    if (this.#wantsTicket) {
      this.#ticket = await this.#try("read", () => this.#store.take(this.#ticketKey));
    }
    const sealingKeys = this.#loadOffloadKeys && (await this.#try("read", this.#loadOffloadKeys));
    return { ticket: this.#ticket, watermark: this.#watermark, "sealing-keys": sealingKeys };
  }

  /** For a ticket that never left this device. */
  async returnTicket(): Promise<void> {
    const ticket = this.#ticket;
    if (ticket !== undefined) {
      await this.#try("kept", () => this.#store.add(this.#ticketKey, ticket, RETURNED_TICKET_TTL_MS));
    }
  }

  async keep(event: KeptEvent): Promise<void> {
    await this.#try<unknown>("kept", () => {
      if (event.type === "watermark") {
        return this.#keepWatermark(event.state);
      }
      return event.lifetimeSeconds === 0
        ? this.#store.take(this.#ticketKey)
        : this.#store.put(this.#ticketKey, event.state, event.lifetimeSeconds * 1000);
    });
  }

  // If another connection has moved it meanwhile, both are kept, and the core takes the later.
  async #keepWatermark(state: Uint8Array): Promise<void> {
    const key = this.#watermarkKey;
    if (key !== undefined) {
      const stored = await this.#store.peek(key);
      const other = equalBytes(stored, this.#watermark) ? undefined : stored;
      await this.#store.put(key, concat([other ?? NO_BYTES, state]), Infinity);
    }
  }

  async #try<T>(verb: string, action: () => Promise<T>): Promise<T | undefined> {
    try {
      return await within(STORE_PATIENCE_MS, Promise.resolve(action()));
    } catch (cause) {
      this.#warn("store-failed", `A ticket or epoch could not be ${verb}: ${describe(cause)}`);
      return undefined;
    }
  }
}
