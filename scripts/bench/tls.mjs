// A gateway beside `ws` over node:tls with client certificates, on the newest Node and on both engines. Everything is
// on 127.0.0.1. ITLS_BENCH picks parts by name, such as ITLS_BENCH=handshakes,echo.
import { execFileSync } from "node:child_process";
import { say } from "../lib/report.mjs";
import { newerNode } from "../toolchain/node.mjs";
import { withKeys } from "./keys.mjs";
import { chosenParts } from "./parts.mjs";
import { printTable, rounded, takeTurns } from "./report.mjs";
import { size } from "./table/size.mjs";
import { withProcesses } from "./tls/processes.mjs";

const ENGINES = ["wasm", "native"];
const CONTENDERS = ["tls", ...ENGINES];
const FLEET = Number(process.env.ITLS_BENCH_COUNT ?? 1000);
const [FEW, MANY] = [FLEET, 10 * FLEET];

// A median of turns would leave out the garbage collections that fall in only some of them.
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

const forEach = async (names, make) =>
  Object.fromEntries(await Promise.all(names.map(async (name) => [name, await make(name)])));

/** A server and its client, in a process each, so that they share no cache. */
async function startPair(start, contender) {
  const [server, client] = [start("server", contender), start("client", contender)];
  const url = await server("listen");
  await client("aim", url);
  /** CPU time for each of `count` actions: of both processes with all their threads, and of the server's main one. */
  async function time(action, count, ...args) {
    const before = await server("cpu");
    const clientMs = await client("time", action, count, ...args);
    const after = await server("cpu");
    return { cpu: (clientMs + after.all - before.all) / count, main: (after.main - before.main) / count };
  }
  return { server, client, url, time };
}

/** `ours` gives an engine's figure. */
function row(measure, unit, peer, ours) {
  const cell = (engine) => `${(ours(engine) / peer).toFixed(2)} (${rounded(ours(engine))} ${unit})`;
  return {
    measure,
    "mutual TLS": `${rounded(peer)} ${unit}`,
    WebAssembly: cell("wasm"),
    "with the addon": cell("native"),
  };
}

async function handshakes(start) {
  const pairs = await forEach(CONTENDERS, (contender) => startPair(start, contender));
  // V8 needs about a thousand connections to finish compiling, and resumed ones are cheap.
  const kinds = { full: 12, ticket: 12, resumed: 40 };
  const turns = Object.entries(kinds).flatMap(([kind, count]) =>
    (kind === "ticket" ? ENGINES : CONTENDERS).map((name) => [
      `${name} ${kind}`,
      () => pairs[name].time(kind, count),
    ]),
  );
  // A gateway under load has its threads.
  await forEach(CONTENDERS, (name) => pairs[name].time("ticket", 150));
  const times = await takeTurns(Object.fromEntries(turns), { warmUp: 15, rounds: 15, summary: mean });
  const compare = (measure, kind, peerKind, figure = "cpu") =>
    row(measure, "ms", times[`tls ${peerKind}`][figure], (engine) => times[`${engine} ${kind}`][figure]);
  return [
    compare("connect, echo, close: full", "full", "full"),
    compare("the same with a ticket, beside TLS's full", "ticket", "full"),
    compare("the same, resumed, beside TLS's resumed", "resumed", "resumed"),
    compare("the gateway's main thread, for each full one", "full", "full", "main"),
  ];
}

async function echo(start) {
  const pairs = await forEach(CONTENDERS, (contender) => startPair(start, contender));
  const rows = [];
  for (const [name, bytes, count] of [
    ["64 B", 64, 600],
    ["1 MiB", 2 ** 20, 8],
  ]) {
    const turns = await forEach(CONTENDERS, (each) => () => pairs[each].time("echo", count, bytes));
    const times = await takeTurns(turns, { warmUp: 8, rounds: 15, summary: mean });
    rows.push(row(`echo of ${name}`, "ms", times.tls.cpu, (engine) => times[engine].cpu));
  }
  return rows;
}

// The new server has been imported, and has done nothing else.
async function restart(start) {
  const fleets = await forEach(CONTENDERS, async (contender) => {
    const [pair, next] = [await startPair(start, contender), start("server", contender)];
    await pair.client("gather", FLEET);
    return { ...pair, next };
  });
  const results = {};
  for (const [contender, { server, client, url, next }] of Object.entries(fleets)) {
    const before = await next("cpu");
    await client("expectRestart");
    await server.kill();
    await next("listen", Number(new URL(url).port));
    const { ms, cpuMs, timeouts } = await client("back");
    results[contender] = {
      seconds: ms / 1000,
      cpu: (cpuMs + (await next("cpu")).all - before.all) / 1000,
      timeouts,
      puzzles: await next("puzzles"),
    };
    await client.kill();
    await next.kill();
  }
  const compare = (measure, figure) =>
    row(measure, "s", results.tls[figure], (engine) => results[engine][figure]);
  const time = compare(
    `time until ${FLEET.toLocaleString("en")} clients are back after a restart`,
    "seconds",
  );
  const [, ...columns] = Object.keys(time);
  const count = (measure, figure) => ({
    measure,
    ...Object.fromEntries(columns.map((column, index) => [column, results[CONTENDERS[index]][figure]])),
  });
  return [
    time,
    compare("CPU for that", "cpu"),
    count("attempts that timed out", "timeouts"),
    count("puzzles", "puzzles"),
  ];
}

// The engine of the clients makes no difference to the gateway, so they take the faster.
async function idle(start) {
  const { plain, wasm } = await forEach(["plain", "wasm"], async (contender) => {
    const server = start("server", contender);
    const client = start("client", contender === "wasm" ? "native" : contender);
    await client("aim", await server("listen"));
    await client("hold", FEW);
    const before = await server("memory");
    await client("hold", MANY - FEW);
    return ((await server("memory")) - before) / (MANY - FEW) / 1000;
  });
  const figures = `${wasm.toFixed(1)} kB, which is ${(wasm - plain).toFixed(1)} kB more than under plain \`ws\``;
  return [`An idle connection costs the gateway ${figures}.`];
}

async function download() {
  return [`A page downloads ${(await size()).ours.toFixed(0)} kB, gzipped.`];
}

const PARTS = { handshakes, echo, restart, idle, download };

export async function run() {
  const node = await newerNode();
  const results = await withKeys(async (keysFile) => {
    const all = [];
    for (const part of chosenParts(Object.keys(PARTS))) {
      say(`measuring ${part}`);
      all.push(...(await withProcesses(node, keysFile, PARTS[part])));
    }
    return all;
  });
  const rows = results.filter((result) => typeof result === "object");
  console.log(`On Node ${execFileSync(node, ["--version"])}`);
  if (rows.length > 0) printTable(rows);
  console.log(["", ...results.filter((result) => typeof result === "string")].join("\n"));
}
