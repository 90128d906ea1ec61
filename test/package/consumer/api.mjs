// The API as a new user first meets it. Prints what it saw.
import { Authority, connect, ItlsCredential } from "itls";
import { listen } from "itls/node";

const authority = await Authority.create({ domain: "plant.example" });
const gatewayKey = await authority.issue("gateway", { role: "server" });
const sensorKey = await authority.issue("sensor-17");
const again = await ItlsCredential.import(sensorKey.export());

const gateway = await listen({ credential: gatewayKey, port: 0 }, async (connection) => {
  for await (const message of connection) await connection.send(message.data);
});

const visits = [];
for (const credential of [sensorKey, again]) {
  const connection = await connect(gateway.url, {
    credential,
    peer: "gateway",
    earlyData: { data: "21.5 C", idempotent: true },
  });
  const message = await connection.receive();
  visits.push({ data: message.data, peer: connection.peer, handshake: connection.handshake });
  await connection.close();
}
await gateway.close();

console.log(JSON.stringify(visits));
