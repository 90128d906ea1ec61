// The web server's process, which index.js starts. It holds the users' authority and no key of the plant, so
// whoever breaks in here can watch the readings, but cannot be a sensor or the gateway.
import { once } from "node:events";
import { createServer } from "node:http";
import { Authority } from "itls";
import { Logins } from "./login.js";
import { startRevoker } from "./revoker.js";
import { createSite } from "./site.js";

// Ctrl-C reaches this process too. It ends when its parent does.
process.on("SIGINT", () => {}).on("disconnect", () => process.exit());

async function serve(port) {
  const starting = (_request, response) => response.writeHead(503).end("The demo is starting.");
  const httpServer = createServer(starting);
  await once(httpServer.listen(port, "127.0.0.1"), "listening");
  const origins = ["127.0.0.1", "localhost"].map(
    (host) => new URL(`http://${host}:${httpServer.address().port}`).origin,
  );
  // A key lasts for whole epochs, so short-lived credentials need short epochs.
  const users = await Authority.create({ domain: "users.example", epochSeconds: 3600 });

  // The parent answers with the gateway's address, and tells of each change to it.
  process.send({ origins, users: users.params });
  let [gateway] = await once(process, "message");
  const findGateway = () => gateway;
  process.on("message", (message) => {
    gateway = message;
    process.send({});
  });
  const logins = new Logins(users, (await startRevoker(users, findGateway)).revoke);
  httpServer.off("request", starting).on("request", createSite({ logins, origins, findGateway }));
  process.send({});
}

serve(Number(process.argv[2])).catch(({ message, code, syscall }) =>
  process.send({ error: { message, code, syscall } }, () => process.exit(1)),
);
