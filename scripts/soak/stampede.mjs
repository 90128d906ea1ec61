// A gateway is killed under its clients, and a new one takes its port with no memory of them. All is on defaults.
import { fork } from "node:child_process";
import { once } from "node:events";
import { check, counts, eventually, itls, newFleet, seconds, Tally } from "./part.mjs";

async function spawnGateway() {
  const child = fork(new URL("gateway.mjs", import.meta.url), [JSON.stringify(counts)]);
  const reply = async () => (await once(child, "message"))[0];
  await reply();
  return { child, ask: (question) => child.send(question) && reply() };
}

const { authority, gatewayKey } = await newFleet();
const key = gatewayKey.export();
const [first, second] = await Promise.all([spawnGateway(), spawnGateway()]);
// Only gathers the crowd.
const url = await first.ask({ key, port: 0, puzzles: false });

async function isEchoed(client, text) {
  await client.send(text);
  // Or the next gateway would get it again, and echo it too.
  await client.flush();
  return (await client.receive()).data === text;
}

const clients = [];
let named = 0;
async function gather() {
  while (named < counts.clients) {
    const credential = await authority.issue(`device-${named++}`);
    const client = itls.createClient(url, { credential, peer: "gateway" });
    clients.push(client);
    await isEchoed(client, "before");
  }
}
await Promise.all(Array.from({ length: 8 }, gather));
console.log(`${clients.length} clients are connected (${seconds()})`);

const setbacks = new Tally();
const admitted = new Set();
for (const client of clients) {
  client.on("state", ({ state, error, connection }) => {
    admitted.delete(client);
    if (error !== undefined) setbacks.add(error.code);
    if (state === "connected") {
      connection.confirmed.then(
        () => admitted.add(client),
        () => {},
      );
    }
  });
}
const killedAt = performance.now();
first.child.kill("SIGKILL");
await once(first.child, "exit");
await second.ask({ key, port: Number(new URL(url).port) });

const progress = setInterval(
  () => console.log(`${admitted.size} are in (${seconds(killedAt)}): ${setbacks}`),
  15_000,
);
const hasFailed = () => clients.some(({ state }) => state === "failed");
await eventually(() => admitted.size === clients.length || hasFailed(), Infinity);
clearInterval(progress);
check(
  admitted.size === clients.length,
  `${admitted.size} of ${clients.length} got in (${seconds(killedAt)})`,
);
const echoes = await Promise.all([...admitted].map((client) => isEchoed(client, "after")));
const { open, seen } = await second.ask({});
console.log(`the clients saw: ${setbacks}\nthe gateway saw: ${seen}`);
const echoed = echoes.filter(Boolean).length;
check(
  echoed === clients.length && open === clients.length,
  `${echoed} were answered, on ${open} connections`,
);
process.exit();
