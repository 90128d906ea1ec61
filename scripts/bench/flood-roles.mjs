// The processes of flood.mjs. Each is told only a port, and reaches nothing but 127.0.0.1.
import { once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { connect, Endpoint, ItlsCredential, listen } from "../../dist/node.js";

const MAX_FLOOD_PER_SECOND = 5000;
const MAX_FLOOD_SOCKETS = 4000;
const HANDSHAKE_RECORD = 22;
const SOLVER_SOCKETS = 32;
const LIFETIME_MS = 120_000;

const [settings] = await once(process, "message");
const { seconds, perSecond, puzzles, threads, holdMs } = settings;
const url = `ws://127.0.0.1:${Number(settings.port)}`;
const credential = await ItlsCredential.import(
  process.argv[2] === "gateway" ? settings.gateway : settings.sensor,
);
const client = { credential, peer: "gateway" };

process.on("disconnect", () => process.exit());
setTimeout(() => process.exit(1), LIFETIME_MS);

async function ready() {
  process.send("ready");
  await once(process, "message");
}

/** Calls `action` at a steady rate, catching up after any delay. Resolves to the results. */
async function atRate(rate, action) {
  const results = [];
  for (const start = performance.now(); performance.now() - start < seconds * 1000; await sleep(2)) {
    while (results.length < ((performance.now() - start) * rate) / 1000) results.push(action());
  }
  return results;
}

function open() {
  const socket = new WebSocket(url, "itls.v1", { perMessageDeflate: false }).on("error", () => {});
  return [socket, new Promise((resolve) => socket.on("close", resolve))];
}

/**
 * Sends one real hello again and again. Its name is hidden, so the gateway can save no work on it. Each call resolves
 * when its socket has closed, which is `holdMs` after the answer.
 */
function helloSender(holdMs = 0) {
  const hello = Endpoint.client(client).takeOutput();
  return () => {
    const [socket, closed] = open();
    socket.on("open", () => socket.send(hello));
    socket.once("message", () =>
      holdMs > 0 ? setTimeout(() => socket.terminate(), holdMs) : socket.terminate(),
    );
    return closed;
  };
}

/** Solves any puzzle, and leaves when the gateway has done its costly work. Resolves to whether it has. */
async function solveAndLeave() {
  const endpoint = Endpoint.client({ ...client, maxPuzzleDifficulty: 30 });
  const [socket, closed] = open();
  let hasCostWork = false;
  socket.on("open", () => socket.send(endpoint.takeOutput()));
  socket.on("message", async (bytes) => {
    const isRetry = bytes.includes("itls1 puzzle");
    hasCostWork = !isRetry && bytes[0] === HANDSHAKE_RECORD;
    if (isRetry) endpoint.receive(bytes);
    for (; endpoint.paused; await nextTurn()) endpoint.proceed();
    const second = isRetry && endpoint.takeOutput();
    second ? socket.send(second) : socket.terminate();
  });
  await closed;
  endpoint.destroy();
  return hasCostWork;
}

const ROLES = {
  async gateway() {
    // All of the honest clients share one credential.
    const gateway = await listen(
      { credential, port: 0, puzzles, threads, maxConnectionsPerIdentity: 2 ** 20 },
      async (connection) => {
        for await (const { data } of connection) await connection.send(data);
      },
    );
    return Number(new URL(gateway.url).port);
  },

  // Eight at a time keep the gateway busy without a long queue. The first second is warm-up.
  async capacity() {
    const sendHello = helloSender();
    const start = performance.now() + 1000;
    let answered = 0;
    const worker = async () => {
      while (performance.now() < start + seconds * 1000) {
        await sendHello();
        answered += performance.now() > start ? 1 : 0;
      }
    };
    await Promise.all(Array.from({ length: 8 }, worker));
    return answered / ((performance.now() - start) / 1000);
  },

  async flood() {
    const sendHello = helloSender(holdMs);
    let sockets = 0;
    await ready();
    const sent = await atRate(Math.min(perSecond, MAX_FLOOD_PER_SECOND), () => {
      if (sockets >= MAX_FLOOD_SOCKETS) return false;
      sockets++;
      sendHello().then(() => sockets--);
      return true;
    });
    return sent.filter(Boolean).length;
  },

  // It uses all that it can get of one core.
  async solver() {
    await ready();
    const end = performance.now() + seconds * 1000;
    let served = 0;
    const worker = async () => {
      while (performance.now() < end) {
        const hasCostWork = await solveAndLeave();
        served += Number(hasCostWork);
      }
    };
    await Promise.race([Promise.all(Array.from({ length: SOLVER_SOCKETS }, worker)), sleep(seconds * 1000)]);
    return served;
  },

  // Each is a full handshake with one attempt, timed until the gateway has accepted it.
  async honest() {
    async function visit() {
      const start = performance.now();
      const connection = await connect(url, client);
      await connection.confirmed;
      connection.close();
      return performance.now() - start;
    }
    await visit();
    await ready();
    const results = await Promise.all(await atRate(perSecond, () => visit().catch(() => undefined)));
    return { attempts: results.length, times: results.filter((time) => time !== undefined) };
  },

  // Echoes are sent on a schedule, and not after each answer, so that a stall counts for all that it delays.
  async established() {
    const connections = await Promise.all(Array.from({ length: 10 }, () => connect(url, client)));
    await Promise.all(connections.map(({ confirmed }) => confirmed));
    await ready();
    let turn = 0;
    const echoes = await atRate(100, async () => {
      const connection = connections[turn++ % connections.length];
      const start = performance.now();
      connection.send(new Uint8Array(64));
      await connection.receive();
      return performance.now() - start;
    });
    return Promise.all(echoes);
  },
};

process.send(await ROLES[process.argv[2]]());
