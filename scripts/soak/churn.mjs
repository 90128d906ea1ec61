// Many short connections, a third of them failing. Both ends are in this process, so a leak in either shows.
import { randomInt } from "node:crypto";
import { FAILURES, MAX_MESSAGE_SIZE } from "./failures.mjs";
import { check, counts, eventually, itls, MIB, measure, mib, newFleet, seconds, Tally } from "./part.mjs";

const DEVICES = Math.min(16, Math.ceil(counts.connections / 40));
// The first round fills the caches, and is what the others are held against.
const ROUNDS = Math.max(2, Math.min(5, Math.floor(counts.connections / 1000)));
const HEAP_ALLOWANCE = 2 * MIB;
// The module's memory is a high-water mark, and grows by a fifth at a time.
const WASM_ALLOWANCE = MIB;

const timeouts = { handshakeTimeoutMs: counts["timeout-ms"], closeTimeoutMs: counts["timeout-ms"] };
const [modes, carriers, failures, surprises] = [new Tally(), new Tally(), new Tally(), new Tally()];
let uncollected = 0;
const registry = new FinalizationRegistry(() => uncollected--);

function track(connection) {
  uncollected++;
  registry.register(connection);
  return connection;
}

const { authority, gatewayKey } = await newFleet();
const gateway = await itls.listen(
  {
    credential: gatewayKey,
    port: 0,
    tcp: { port: 0 },
    udp: { port: 0 },
    ...timeouts,
    alpn: "barred",
    authorize: (_peer, { alpn }) => alpn === undefined,
    maxMessageSize: MAX_MESSAGE_SIZE,
    // So that the store is as full after the first round as it will ever be.
    maxTicketsPerIdentity: 16,
    puzzles: { difficulty: 4, maxDifficulty: 6 },
    onError() {},
  },
  async (connection) => {
    for await (const { data } of track(connection)) {
      if (data === "throw") throw new Error("as asked");
      await connection.send(data);
    }
  },
);
const urls = Object.fromEntries(gateway.urls.map((url) => [url.split(":")[0], url]));
const pick = (items) => items[randomInt(items.length)];

async function newDevice(index) {
  const credential = await authority.issue(`device-${index}`);
  const hello = itls.Endpoint.client({ credential, peer: "gateway" });
  const device = { credential, store: new itls.MemoryStore(), hello: hello.takeOutput() };
  hello.destroy();
  return device;
}

function dialAs({ credential, store }, target, options) {
  return itls.connect(target, { credential, peer: "gateway", store, ...timeouts, ...options }).then(track);
}

// Tickets and resumption state take the same place in a store, so each device keeps to one.
function optionsOf(index, text) {
  const earlyData = { data: text, idempotent: true };
  return index % 8 === 0 ? { earlyData } : { earlyData, resumption: true };
}

async function exchange(device, index, number, url) {
  const text = `reading ${number}`;
  const connection = await dialAs(device, url, optionsOf(index, text));
  const { data } = await connection.receive({ signal: AbortSignal.timeout(counts["timeout-ms"]) });
  await connection.close();
  if (data !== text) throw new Error("the echo differs");
  modes.add(connection.handshake.mode);
  carriers.add(connection.carrier);
}

async function fail(device, index, number, url) {
  const [name, act] = Object.entries(FAILURES).at(Math.floor(number / 3) % Object.keys(FAILURES).length);
  const hasFailed = await act({
    urls,
    url,
    streamUrl: pick([urls.ws, urls.tcp]),
    hello: device.hello,
    dial: (target, options) => dialAs(device, target, { resumption: index % 8 !== 0, ...options }),
  });
  if (!hasFailed) throw new Error(`${name} did not fail`);
  failures.add(name);
}

const devices = await Promise.all(Array.from({ length: DEVICES }, (_, index) => newDevice(index)));
let begun = 0;

async function runUpTo(last) {
  await Promise.all(
    devices.map(async (device, index) => {
      while (begun < last) {
        const [number, url] = [begun++, pick(gateway.urls)];
        await (number % 3 === 2 ? fail : exchange)(device, index, number, url).catch((error) =>
          surprises.add(`${url}: ${error.message}`),
        );
      }
    }),
  );
}

// Ended connections linger for a timeout, and so do handshakes whose client left a UDP port without a word.
async function settle() {
  const quietFrom = performance.now() + counts["timeout-ms"];
  const isOver = () =>
    performance.now() >= quietFrom && measure().handles <= idleHandles && uncollected === 0;
  await eventually(isOver, 4 * counts["timeout-ms"]);
  return { ...measure(), uncollected };
}

// Printed first, since stdout may be a handle too.
console.log(`${DEVICES} devices make ${counts.connections} connections`);
const idleHandles = measure().handles;
const samples = [];
for (let round = 1; round <= ROUNDS; round++) {
  await runUpTo(Math.round((counts.connections * round) / ROUNDS));
  const { wasm, blocks, heap, handles } = samples[samples.push(await settle()) - 1];
  console.log(
    `after ${begun}: WASM ${mib(wasm)} in ${blocks} blocks, heap ${mib(heap)}, ${handles} handles (${seconds()})`,
  );
}
await gateway.close();

const growth = (name) => Math.max(...samples.map((sample) => sample[name])) - samples[0][name];
console.log(`handshakes: ${modes}\ncarriers: ${carriers}\nfailures: ${failures}`);
check(
  surprises.size === 0,
  `${modes.total} echoed and ${failures.total} failed as planned. Others: ${surprises}`,
);
check(growth("wasm") <= WASM_ALLOWANCE, `WASM memory grew by ${mib(growth("wasm"))}`);
check(growth("blocks") === 0, `${growth("blocks")} more WASM blocks are in use`);
check(growth("heap") <= HEAP_ALLOWANCE, `the heap grew by ${mib(growth("heap"))}`);
check(
  samples.every((sample) => sample.handles <= idleHandles && sample.uncollected === 0),
  "no socket, timer or connection is left after any round",
);
process.exit();
