// The plant's side of the demo: its authority, the gateway and some sensors. The web server is another process,
// which is told nothing secret.
import { fork } from "node:child_process";
import { once } from "node:events";
import { Authority } from "itls";
import { startGateway } from "./gateway.js";
import { startSensors } from "./sensors.js";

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

async function startWebServer(port) {
  const child = fork(new URL("web-server.js", import.meta.url), [String(port)], { execArgv: [] });
  const exited = once(child, "exit");
  const reply = async () => {
    const [message] = await Promise.race([once(child, "message"), exited.then(() => [])]);
    if (message === undefined) throw new Error("The web server has stopped.");
    if (message.error !== undefined) throw Object.assign(new Error(), message.error);
    return message;
  };
  return {
    ...(await reply()),
    tell(gateway) {
      child.send(gateway, () => {});
      return reply();
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

export async function startDashboard(port) {
  const [webServer, plant] = await Promise.all([
    startWebServer(port),
    Authority.create({ domain: "plant.example" }),
  ]);
  const { origins, users } = webServer;
  const credential = await plant.issue("gateway", { role: "server" });
  const gateway = await startWithWebTransport({ credential, users, origins });
  const sensors = await startSensors(plant, gateway.url);

  const announce = () =>
    webServer.tell({
      peer: { name: "gateway", authority: plant.params },
      webSocket: gateway.url,
      webTransport: gateway.urls.find((url) => url.startsWith("https:")),
    });
  await announce();
  // The WebTransport URL changes with its certificate, and the old one lasts some days more.
  const announcing = setInterval(announce, 3600_000);

  return {
    url: `${origins[0]}/`,
    playgroundUrl: `${origins[0]}/playground/`,
    async close() {
      clearInterval(announcing);
      await sensors.stop();
      await gateway.close({ timeoutMs: 2000 });
      await webServer.stop();
    },
  };
}
