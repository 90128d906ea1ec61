import { createServer } from "node:http";
import { Authority, connect } from "itls";
import { onTestFinished } from "vitest";
import { startGateway } from "../../examples/dashboard/gateway.js";
import { Logins } from "../../examples/dashboard/login.js";
import { startRevoker } from "../../examples/dashboard/revoker.js";
import { createSite } from "../../examples/dashboard/site.js";
import { serve } from "../support/fixtures.js";

export const readingOf = (fields) =>
  JSON.stringify({ label: "Boiler", value: 78, unit: "°C", takenAt: Date.now(), ...fields });

/** The demo's site and gateway in this process, with no sensors, under authorities that the test holds. */
export async function startBareDashboard() {
  const plant = await Authority.create({ domain: "plant.example" });
  const users = await Authority.create({ domain: "users.example", epochSeconds: 3600 });
  const credential = await plant.issue("gateway", { role: "server" });
  const httpServer = createServer();
  const origins = [`http://127.0.0.1:${await serve(httpServer)}`];
  const gateway = await startGateway({ credential, users: users.params, origins });
  onTestFinished(() => gateway.close({ timeoutMs: 200 }));
  const address = { peer: { name: "gateway", authority: plant.params }, webSocket: gateway.url };
  const findGateway = () => address;
  const revoker = await startRevoker(users, findGateway);
  onTestFinished(() => revoker.close());
  httpServer.on("request", createSite({ logins: new Logins(users, revoker.revoke), origins, findGateway }));

  async function connectAs(name, issuer = name.startsWith("sensor-") ? plant : users) {
    const peer = issuer === plant ? "gateway" : address.peer;
    return connect(gateway.url, {
      credential: await issuer.issue(name, { validFor: "1h" }),
      peer,
      onWarning() {},
    });
  }
  return { plant, users, gateway, address, url: origins[0], connectAs };
}
