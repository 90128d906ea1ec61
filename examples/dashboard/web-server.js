// The web server's process, which index.js starts. It holds the users' authority and no key of the plant, so
// whoever breaks in here can watch the readings, but cannot be a sensor or the gateway.
import { once } from "node:events";
import { createServer } from "node:http";
import { Authority } from "itls";
import { createSite } from "./site.js";

// Ctrl-C reaches this process too. It ends when its parent does.
process.on("SIGINT", () => {}).on("disconnect", () => process.exit());

async function serve(port) {
  const httpServer = createServer();
  await once(httpServer.listen(port, "127.0.0.1"), "listening");
  const origins = ["127.0.0.1", "localhost"].map(
    (host) => new URL(`http://${host}:${httpServer.address().port}`).origin,
  );
  // A key lasts for whole epochs, so short-lived credentials need short epochs.
  const users = await Authority.create({ domain: "users.example", epochSeconds: 3600 });

  let gateway;
  httpServer.on("request", createSite({ users, origins, findGateway: () => gateway }));
  process.on("message", (message) => {
    gateway = message;
    process.send({});
  });
  process.send({ origins, users: users.params });
}

serve(Number(process.argv[2])).catch(({ message, code, syscall }) =>
  process.send({ error: { message, code, syscall } }, () => process.exit(1)),
);
