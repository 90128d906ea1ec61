import { createServer } from "node:http";
import { Authority, connect } from "itls";
import { onTestFinished } from "vitest";
import { startGateway } from "../../examples/dashboard/gateway.js";
import { createSite } from "../../examples/dashboard/site.js";
import { serve } from "../support/fixtures.js";

/** The demo's site and gateway with no sensors, under an authority that the test holds. */
export async function startBareDashboard() {
  const authority = await Authority.create({ domain: "plant.example", epochSeconds: 3600 });
  const credential = await authority.issue("gateway", { role: "server" });
  const httpServer = createServer();
  const origins = [`http://127.0.0.1:${await serve(httpServer)}`];
  httpServer.on("request", createSite(authority, origins));
  const gateway = await startGateway({ credential, httpServer, origins });
  onTestFinished(() => gateway.close({ timeoutMs: 200 }));

  const connectAs = async (name) =>
    connect(gateway.url, { credential: await authority.issue(name, { validFor: "1h" }), peer: "gateway" });
  return { authority, url: origins[0], gatewayUrl: gateway.url, connectAs };
}
