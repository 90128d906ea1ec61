// A program: a gateway that loses one client without a word, and has another that is only silent.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { Authority, connect, listen } from "../../dist/node.js";

const authority = await Authority.create({ domain: "plant.example" });
const credential = await authority.issue("gateway", { role: "server" });
const options = { credential: await authority.issue("sensor-17"), peer: "gateway", liveness: false };

const served = [];
const gateway = await listen(
  { credential, webTransport: { port: 0 }, liveness: false },
  async (connection) => {
    served.push(connection);
    for await (const message of connection) await connection.send(message.data);
  },
);
const silent = await connect(gateway.url, options);
await silent.confirmed;

const [url, path] = [new URL(gateway.url), createSocket("udp4")];
const gatewayPort = Number(url.port);
let clientPort;
path.on("message", (datagram, { port }) => {
  clientPort ??= port;
  path.send(datagram, port === gatewayPort ? clientPort : gatewayPort, "127.0.0.1");
});
await once(path.bind(0, "127.0.0.1"), "listening");
url.port = path.address().port;
await (await connect(url, options)).confirmed;
path.close();
await served[1].send("Are you there?");

console.log((await served[1].closed).error.code);
await silent.send("The silent one is still served.");
console.log((await silent.receive()).data);
Promise.reject(new Error("The application's own."));
