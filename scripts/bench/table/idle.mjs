// A gateway that holds 10,000 connections, each from a name of its own, beside one that holds 1,000 and a plain
// WebSocket server. Memory is the growth from 1,000 to 10,000, and includes each peer's stored ticket.
import { takeTurns } from "../report.mjs";
import { dialItls, newCredential } from "./clients.mjs";
import { report, startHelper } from "./part.mjs";

const [FEW, MANY] = [1000, 10_000];
const PER_TURN = 10;

async function start(kind) {
  const [server, ...crowds] = ["./server.mjs", "./crowd.mjs", "./crowd.mjs"].map(startHelper);
  const url = await server(kind);
  const add = (count) => Promise.all(crowds.map((crowd) => crowd(kind, url, count / crowds.length)));
  await add(FEW);
  return { server, url, add };
}

async function kilobytesEach({ server, add }) {
  const before = await server("memory");
  await add(MANY - FEW);
  return ((await server("memory")) - before) / (MANY - FEW) / 1000;
}

function handshakesWith({ server, url }) {
  return async () => {
    const credentials = await Promise.all(Array.from({ length: PER_TURN }, newCredential));
    const before = await server("cpu");
    for (const credential of credentials) await (await dialItls(url, { credential })).close();
    return { ms: ((await server("cpu")) - before) / PER_TURN };
  };
}

const crowded = await start("itls");
const ours = await kilobytesEach(crowded);
const quiet = await start("itls");
const { many, few } = await takeTurns(
  { many: handshakesWith(crowded), few: handshakesWith(quiet) },
  { warmUp: 3, rounds: 15 },
);
const peer = await kilobytesEach(await start("plain"));

report([
  {
    measure: "gateway's memory for each of 10,000 idle connections",
    unit: "kB",
    ours,
    peer,
    against: "plain `ws`",
    ratio: `${(ours - peer).toFixed(1)} kB more`,
  },
  {
    measure: "gateway's CPU for a handshake, with 10,000 peers",
    unit: "ms",
    ours: many.ms,
    peer: few.ms,
    against: "itself with 1,000",
  },
]);
