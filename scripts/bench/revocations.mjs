// How the service, Redis and gateways grow with the number of revocations. Each is a process, on loopback.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";
import { FleetLog } from "../../dist/fleet.js";
import { connect, ItlsCredential } from "../../dist/node.js";
import { root } from "../lib/paths.mjs";
import { redis } from "../toolchain/servers.mjs";
import { percentile, printTable } from "./report.mjs";

const COUNTS = [0, 15_000, 150_000];
const STOLEN = Array.from({ length: 20 }, (_, i) => `stolen-${i}`);
const CLI = join(root, "dist/cli.js");
const PATIENCE_MS = 300_000;

const named = (name) => ({ domain: "plant.example", name });
const secondsSince = (start) => ((performance.now() - start) / 1000).toFixed(1);
const megabytesOf = ({ pid }) => Math.round(execFileSync("ps", ["-o", "rss=", "-p", `${pid}`]) / 1024);

/** A folder with an authority, whose log has this many revocations, and the processes that run in it. */
async function openPlant(count) {
  const cwd = mkdtempSync(join(tmpdir(), "itls-bench-"));
  const children = [];
  const itls = (line) => execFileSync(process.execPath, [CLI, ...line.split(" ")], { cwd, stdio: "pipe" });
  itls("authority create --domain plant.example --unencrypted --out authority.json");
  itls("issue --authority authority.json --out . gateway --role both");
  itls(`issue --authority authority.json --out . good ${STOLEN.join(" ")}`);
  const log = new FleetLog(join(cwd, "authority.json.log"));
  await log.addRevocations(Array.from({ length: count }, (_, i) => named(`meter-${i}`)));
  const start = async (program, args, ready) => {
    const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "ignore"] });
    children.push(child);
    const printed = new Promise((resolve, reject) => {
      child.stdout.on("data", (text) => ready.test(text) && resolve(`${text}`));
      child.on("exit", () => reject(new Error(`${args.join(" ")} has ended.`)));
    });
    return Object.assign(child, { url: /ws:\/\/[\d.:]+/.exec(await printed)?.[0] });
  };
  return {
    log,
    start,
    daemon: (line) => start(process.execPath, [CLI, ...line.split(" "), "--port", "0"], /ws:/),
    async connect({ url }, name) {
      const credential = await ItlsCredential.import(readFileSync(join(cwd, `${name}.json`)));
      const connection = await connect(url, { credential, peer: "gateway" });
      await connection.confirmed;
      return connection;
    },
    async close() {
      await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
      rmSync(cwd, { recursive: true });
    },
  };
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function until(test) {
  for (const start = performance.now(); !(await test()); await sleep(50)) {
    if (performance.now() - start > PATIENCE_MS) throw new Error("A process did not get there in time.");
  }
}

/** From the start of a gateway to its first client, and from each revocation in the log to the end of a connection. */
async function measureGateway(plant, flags, stolen) {
  const start = performance.now();
  const gateway = await plant.daemon(`serve --credential gateway.json ${flags}`);
  await until(() =>
    plant.connect(gateway, "good").then(
      (each) => each.close().then(() => true),
      () => false,
    ),
  );
  const [seconds, megabytes] = [secondsSince(start), megabytesOf(gateway)];
  const delays = [];
  for (const name of stolen) {
    const connection = await plant.connect(gateway, name);
    await sleep(Math.random() * 500);
    const revokedAt = performance.now();
    await plant.log.addRevocations([named(name)]);
    const { error } = await connection.closed;
    if (error.code !== "revoked") throw error;
    delays.push(performance.now() - revokedAt);
  }
  gateway.kill();
  return `${seconds} s, ${megabytes} MB, ${Math.round(percentile(delays, 100))} ms`;
}

async function measure(count) {
  const plant = await openPlant(count);
  try {
    const port = await freePort();
    const settings = ["--port", `${port}`, "--bind", "127.0.0.1", "--save", ""];
    const server = await plant.start(await redis(), settings, /Ready to accept/);
    const store = `--store redis://127.0.0.1:${port}`;
    const client = await createClient({ url: `redis://127.0.0.1:${port}` }).connect();
    const start = performance.now();
    const service = await plant.daemon(`service --authority authority.json ${store}`);
    await until(async () => (await client.zCard("itls:1:revocations")) === count).finally(() =>
      client.destroy(),
    );
    return {
      revocations: count,
      service: `${secondsSince(start)} s, ${megabytesOf(service)} MB`,
      Redis: `${megabytesOf(server)} MB`,
      "gateway with --renew": await measureGateway(plant, `--renew ${service.url}`, STOLEN.slice(0, 10)),
      "gateway with --store": await measureGateway(plant, store, STOLEN.slice(10)),
    };
  } finally {
    await plant.close();
  }
}

export async function run() {
  const rows = [];
  for (const count of COUNTS) rows.push(await measure(count));
  printTable(rows);
}
