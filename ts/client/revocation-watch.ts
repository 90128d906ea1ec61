import type { Link } from "../connection/link.js";
import { revokedGatewayError } from "../keys/revoked-gateway.js";
import type { Settings } from "../options/settings.js";

/** Aborts the link as soon as the credential learns that the gateway's key is revoked. */
export function abortWhenRevoked(link: Link, { keys, peer }: Settings): void {
  const check = (): void => {
    const key = link.endpoint.keys?.peer;
    const error = keys && peer && key && revokedGatewayError(keys, peer.name, key);
    if (error !== undefined) {
      link.abort(error);
    }
  };
  for (const { revocations } of keys ?? []) {
    link.closed.promise.then(revocations.onAdded(check));
  }
}
