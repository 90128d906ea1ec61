// One message at a time, there and back, on an open connection.
import { takeTurns } from "../report.mjs";
import { dialItls, dialWebSocket, echoItls, echoWebSocket, newCredential, TLS_PEER } from "./clients.mjs";
import { report, startHelper, timeBothEnds } from "./part.mjs";

const server = startHelper("./server.mjs");
const connection = await dialItls(await server("itls"), { credential: await newCredential() });
const socket = await dialWebSocket(await server("tls"));

const rows = [];
for (const [name, size, count] of [
  ["64 B", 64, 500],
  ["1 MiB", 2 ** 20, 5],
]) {
  const data = new Uint8Array(size).fill(1);
  const { ours, peer } = await takeTurns(
    {
      ours: () => timeBothEnds(server, count, () => echoItls(connection, data)),
      peer: () => timeBothEnds(server, count, () => echoWebSocket(socket, data)),
    },
    { warmUp: 10, rounds: 21 },
  );
  rows.push({
    measure: `echo of ${name}: CPU`,
    unit: "ms",
    ours: ours.cpu,
    peer: peer.cpu,
    against: TLS_PEER,
  });
}
report(rows);
