import type { Carrier, Platform } from "../connection/carrier.js";
import { Endpoint } from "../connection/endpoint.js";
import { closeAtEpochEnd } from "../connection/epoch-end.js";
import { Link, type Policy } from "../connection/link.js";
import type { LinkSettings } from "../connection/link-options.js";
import { type Settings, withCore } from "../connection/settings.js";
import type { Store } from "../connection/store.js";
import { ItlsError } from "../errors.js";
import { expiryWarning } from "../keys/expiry.js";
import { ignore, onAbort, unlessAborted } from "../util/async.js";
import { PeerMemory } from "./peer-memory.js";

export interface Means {
  readonly platform: Platform;
  readonly settings: LinkSettings;
  readonly store: Store;
  readonly signal: AbortSignal;
  readonly canRedial: boolean;
  dial(): Promise<Carrier>;
}

// Go's server aborts on early_data that it did not invite, where others skip it (protocol section 7).
function looksLikeRefusalOfEarlyData(error: unknown): boolean {
  const codes = [
    "protocol-error",
    "negotiation-failed",
    "not-itls",
    "connection-lost",
    "authentication-failed",
  ];
  return error instanceof ItlsError && codes.includes(error.code);
}

/** One `connect`, from the store to an open link. */
export class Attempt {
  readonly #means: Means;

  constructor(means: Means) {
    this.#means = means;
  }

  async open(protocol: Settings): Promise<Link> {
    const { settings, store, signal, canRedial, dial } = this.#means;
    const memory = new PeerMemory(store, protocol, settings.warn);
    const bytes = await unlessAborted(memory.load(), signal);
    let endpoint: Endpoint | undefined;
    let link: Link | undefined;
    try {
      endpoint = new Endpoint(withCore(protocol, { bytes }));
      this.#warnOfExpiry(protocol);
      link = new Link(endpoint, await dial(), settings, this.#policy(memory));
      const unlisten = onAbort(signal, (error) => link?.abort(error));
      await link.opened.promise.finally(unlisten);
      closeAtEpochEnd(link, protocol);
      return link;
    } catch (error) {
      endpoint?.destroy();
      const { early, plainTls } = protocol;
      if (!link?.hasWritten) {
        await unlessAborted(memory.returnTicket(), signal).catch(ignore);
      } else if (
        early &&
        plainTls &&
        canRedial &&
        endpoint?.sentEarlyData &&
        looksLikeRefusalOfEarlyData(error)
      ) {
        return this.open({ ...protocol, early: { ...early, wasDeclined: true } });
      }
      throw error;
    }
  }

  #warnOfExpiry({ keys, core, now }: Settings): void {
    if (keys !== undefined && !core.numbers["clock-untrusted"]) {
      this.#means.settings.warn("credential-expiring", expiryWarning(keys, "client", now()));
    }
  }

  #policy(memory: PeerMemory): Policy {
    const { nextTurn } = this.#means.platform;
    return {
      keep: (event) => memory.keep(event),
      // A client's only pause is a puzzle, which it works on between turns of the event loop.
      answer: (_pause, endpoint) => nextTurn().then(() => endpoint.proceed()),
    };
  }
}
