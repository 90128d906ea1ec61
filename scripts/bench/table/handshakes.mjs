// Connect, echo 64 bytes, close.
import { once } from "node:events";
import { takeTurns } from "../report.mjs";
import {
  dialItls,
  dialWebSocket,
  echoItls,
  echoWebSocket,
  expect,
  newCredential,
  TLS_PEER,
} from "./clients.mjs";
import { report, startHelper, timeBothEnds } from "./part.mjs";

const DATA = new Uint8Array(64);
const PER_TURN = 8;
// V8 needs about a thousand connections to finish compiling, and these are cheap.
const RESUMED_PER_TURN = 40;

const server = startHelper("./server.mjs");
const urls = { itls: await server("itls"), tls: await server("tls") };

async function visit(options, mode) {
  const connection = await dialItls(urls.itls, options);
  if (options.earlyData) expect((await connection.receive()).bytes.length, DATA.length);
  else await echoItls(connection, DATA);
  await connection.close();
  expect(connection.handshake.mode, mode);
}

async function visitTls(memory, resumed) {
  const socket = await dialWebSocket(urls.tls, memory);
  await echoWebSocket(socket, DATA);
  socket.close();
  await once(socket, "close");
  expect(memory.resumed, resumed);
}

async function returning(extra, mode, count) {
  const options = { credential: await newCredential(), ...extra };
  await visit(options, "full");
  return () => timeBothEnds(server, count, () => visit(options, mode));
}

const session = {};
await visitTls(session, false);

const times = await takeTurns(
  {
    async full() {
      const credentials = await Promise.all(Array.from({ length: PER_TURN }, newCredential));
      return timeBothEnds(server, PER_TURN, (i) => visit({ credential: credentials[i] }, "full"));
    },
    tlsFull: () => timeBothEnds(server, PER_TURN, () => visitTls({}, false)),
    ticket: await returning({ earlyData: { data: DATA } }, "ticket", PER_TURN),
    resumed: await returning({ resumption: true }, "resumed", RESUMED_PER_TURN),
    tlsResumed: () => timeBothEnds(server, RESUMED_PER_TURN, () => visitTls(session, true)),
  },
  { warmUp: 20, rounds: 15 },
);

const ROWS = [
  ["full handshake, new name", times.full, times.tlsFull, TLS_PEER],
  ["ticket and early data", times.ticket, times.tlsFull, "the same, full"],
  ["resumed", times.resumed, times.tlsResumed, "the same, resumed"],
];

report(
  ["cpu", "elapsed"].flatMap((figure) =>
    ROWS.map(([name, ours, peer, against]) => ({
      measure: `${name}: ${figure === "cpu" ? "CPU" : "latency"}`,
      unit: "ms",
      ours: ours[figure],
      peer: peer[figure],
      against,
    })),
  ),
);
