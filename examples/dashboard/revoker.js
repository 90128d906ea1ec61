// The web server's connection to the gateway, over which it has logins revoked.
import { createClient } from "itls";

/** `authority` is the users'. `findGateway()` gives the gateway's `webSocket` URL, and its `peer`. */
export async function startRevoker(authority, findGateway) {
  const issue = () => authority.issue("web-server", { validFor: "1h" });
  const client = createClient(() => findGateway().webSocket, {
    credential: await issue(),
    refreshCredential: issue,
    peer: findGateway().peer,
    backoff: { maxMs: 1000 },
  });
  client.on("state", ({ state, error }) => {
    if (state === "failed") console.error(`Logins cannot be revoked: ${error.message}`);
  });
  return {
    /** Resolves when the gateway refuses that name. If the gateway is down, the client keeps the message until then. */
    async revoke(name) {
      await client.send(name);
      await client.flush();
    },
    close: () => client.close(),
  };
}
