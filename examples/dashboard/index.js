// Puts the demo together: an authority, a site and a gateway on one port, and some sensors.
import { once } from "node:events";
import { createServer } from "node:http";
import { Authority } from "itls";
import { startGateway } from "./gateway.js";
import { startSensors } from "./sensors.js";
import { createSite } from "./site.js";

export async function startDashboard(port) {
  // A key lasts for whole epochs, so short-lived credentials need short epochs.
  const authority = await Authority.create({ domain: "plant.example", epochSeconds: 3600 });
  const credential = await authority.issue("gateway", { role: "server", validFor: "1d" });

  const httpServer = createServer();
  await once(httpServer.listen(port, "127.0.0.1"), "listening");
  const origins = ["127.0.0.1", "localhost"].map(
    (host) => new URL(`http://${host}:${httpServer.address().port}`).origin,
  );
  httpServer.on("request", createSite(authority, origins));

  const gateway = await startGateway({ credential, httpServer, origins });
  const sensors = await startSensors(authority, gateway.url);

  return {
    url: `${origins[0]}/`,
    playgroundUrl: `${origins[0]}/playground/`,
    async close() {
      await sensors.stop();
      await gateway.close({ timeoutMs: 2000 });
      httpServer.close();
      httpServer.closeAllConnections();
    },
  };
}
