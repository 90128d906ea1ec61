// Puts the demo together: an authority, a site and a gateway on one port, and some sensors.
import { once } from "node:events";
import { createServer } from "node:http";
import { Authority } from "itls";
import { startGateway } from "./gateway.js";
import { startSensors } from "./sensors.js";
import { createSite } from "./site.js";

/** With no certificate given, the gateway makes and renews its own, and puts the hash in its URL. */
async function startWithWebTransport(options) {
  try {
    return await startGateway({ ...options, webTransport: { port: 0 } });
  } catch (error) {
    if (error.code !== "unsupported") throw error;
    console.log(`The demo uses WebSocket only. ${error.message}`);
    return startGateway(options);
  }
}

export async function startDashboard(port) {
  // A key lasts for whole epochs, so short-lived credentials need short epochs.
  const authority = await Authority.create({ domain: "plant.example", epochSeconds: 3600 });
  const credential = await authority.issue("gateway", { role: "server", validFor: "1d" });

  const httpServer = createServer();
  await once(httpServer.listen(port, "127.0.0.1"), "listening");
  const origins = ["127.0.0.1", "localhost"].map(
    (host) => new URL(`http://${host}:${httpServer.address().port}`).origin,
  );

  const gateway = await startWithWebTransport({ credential, httpServer, origins });
  const webTransportUrl = () => gateway.urls.find((url) => url.startsWith("https:"));
  httpServer.on("request", createSite(authority, origins, webTransportUrl));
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
