import { type Carrier, discard, type Platform } from "../connection/carrier.js";
import { ConnectionDriver } from "../connection/driver.js";
import { closeAtEpochEnd } from "../connection/epoch-end.js";
import { Endpoint } from "../endpoint/endpoint.js";
import { ItlsError, retryable } from "../errors.js";
import { expiryWarning } from "../keys/expiry.js";
import type { ConnectionSettings } from "../options/connection.js";
import { withDatagram } from "../options/datagram.js";
import { type Settings, withCore } from "../options/settings.js";
import type { Store } from "../options/store.js";
import { ignore, onAbort, unlessAborted } from "../util/async.js";
import { ClientPolicy, withDelivery } from "./client-policy.js";
import type { ClientSession } from "./client-session.js";
import { PeerMemory } from "./peer-memory.js";
import { abortWhenRevoked } from "./revocation-watch.js";

export interface AttemptOptions {
  readonly platform: Platform;
  readonly settings: ConnectionSettings;
  readonly store: Store;
  readonly signal: AbortSignal;
  /** For a client that reconnects. */
  readonly resumable: ClientSession | undefined;
  readonly canRedial: boolean;
  readonly mayUseDatagrams: boolean;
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

/** The settings of a new connection, if one could succeed where this endpoint has failed. Each reason comes once. */
function secondTry(
  protocol: Settings,
  { redial, sentEarlyData }: Endpoint,
  error: unknown,
): Settings | undefined {
  const { early, plainTls } = protocol;
  const next = early && sentEarlyData ? { ...protocol, early: { ...early, wasDeclined: true } } : protocol;
  if (redial !== undefined) {
    return withCore(next, { bytes: { redial } });
  }
  return plainTls && next !== protocol && looksLikeRefusalOfEarlyData(error) ? next : undefined;
}

function explainSilence(error: ItlsError, { endpoint, carrierName }: ConnectionDriver): ItlsError {
  if (error.code !== "timeout") {
    return error;
  }
  const aboutUdp = `${error.message} UDP may be blocked, or the path may need a smaller mtu.`;
  return (
    endpoint.datagram?.unverifiedError ?? (carrierName === "udp" ? retryable("timeout", aboutUdp) : error)
  );
}

/** One `connect`, from the store to an open driver. */
export class Attempt {
  readonly #options: AttemptOptions;

  constructor(options: AttemptOptions) {
    this.#options = options;
  }

  async open(protocol: Settings): Promise<ConnectionDriver> {
    const { platform, resumable, settings, store, signal, canRedial, mayUseDatagrams, dial } = this.#options;
    // The ticket and the hello depend on the kind of carrier. If that is known, a bad option opens none.
    const carrier = mayUseDatagrams ? await dial() : undefined;
    const path = carrier?.path;
    const memory = new PeerMemory(store, protocol, settings.warn, path !== undefined);
    let endpoint: Endpoint | undefined;
    let driver: ConnectionDriver | undefined;
    try {
      const own = withCore(protocol, { bytes: await unlessAborted(memory.load(), signal) });
      endpoint = new Endpoint(withDelivery(withDatagram(own, path?.options), resumable));
      this.#warnOfExpiry(protocol);
      const policy = new ClientPolicy(memory, platform.nextTurn, protocol.early, resumable);
      driver = new ConnectionDriver(endpoint, carrier ?? (await dial()), settings, policy);
      abortWhenRevoked(driver, protocol);
      const unlisten = onAbort(signal, (error) => driver?.abort(explainSilence(error, driver)));
      await driver.opened.promise.finally(unlisten);
      closeAtEpochEnd(driver, protocol);
      return driver;
    } catch (error) {
      endpoint?.destroy();
      if (carrier !== undefined && driver === undefined) {
        discard(carrier);
      }
      if (!driver?.hasWritten) {
        await unlessAborted(memory.returnTicket(), signal).catch(ignore);
      } else if (canRedial && endpoint !== undefined) {
        const next = secondTry(protocol, endpoint, error);
        if (next !== undefined) {
          return this.open(next);
        }
      }
      throw error;
    }
  }

  #warnOfExpiry({ keys, core, now }: Settings): void {
    if (keys !== undefined && !core.numbers["clock-untrusted"]) {
      this.#options.settings.warn("credential-expiring", expiryWarning(keys, "client", now()));
    }
  }
}
