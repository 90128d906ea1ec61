import type { ConnectionDriver } from "../connection/driver.js";
import { revokedGatewayError } from "../keys/revoked-gateway.js";
import type { Settings } from "../options/settings.js";

/** Aborts the connection as soon as the credential learns that the gateway's key is revoked. */
export function abortWhenRevoked(driver: ConnectionDriver, { keys, peer }: Settings): void {
  const check = (): void => {
    const key = driver.endpoint.keys?.peer;
    const error = keys && peer && key && revokedGatewayError(keys, peer.name, key);
    if (error !== undefined) {
      driver.abort(error);
    }
  };
  for (const { revocations } of keys ?? []) {
    driver.closed.promise.then(revocations.onAdded(check));
  }
}
