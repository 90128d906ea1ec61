// Honest clients and established connections under a flood of valid hellos, with and without puzzles. The gateway,
// the flood, the honest clients and the established ones are four processes, all on 127.0.0.1.
import { fork } from "node:child_process";
import { once } from "node:events";
import { Authority } from "../../dist/node.js";
import { percentile, printTable } from "./report.mjs";

const SECONDS = 15;
const HONEST_PER_SECOND = 4;
const FLOOD_FACTOR = 5;

/** Starts a role of flood-roles.mjs. `next` gives its next message, and fails if it exits first. */
function start(role, settings) {
  const child = fork(new URL("./flood-roles.mjs", import.meta.url), [role]);
  const exited = once(child, "exit");
  child.send(settings);
  return {
    next: () =>
      Promise.race([
        once(child, "message").then(([message]) => message),
        exited.then(() => Promise.reject(new Error(`the ${role} process ended early`))),
      ]),
    go: () => child.send("go"),
    stop: () => child.kill() && exited,
  };
}

async function withGateway(keys, options, use) {
  const started = [];
  const launch = (role, settings) => started[started.push(start(role, { ...keys, ...settings })) - 1];
  try {
    const port = await launch("gateway", options).next();
    return await use((role, settings) => launch(role, { port, ...settings }));
  } finally {
    await Promise.all(started.map((each) => each.stop()));
  }
}

async function scenario(launch, { perSecond = 0, holdMs, solves }) {
  const roles = [
    launch("honest", { seconds: SECONDS, perSecond: HONEST_PER_SECOND }),
    launch("established", { seconds: SECONDS }),
    launch(solves ? "solver" : "flood", { seconds: SECONDS, perSecond, holdMs }),
  ];
  await Promise.all(roles.map((role) => role.next()));
  for (const role of roles) role.go();
  const [{ times, attempts }, echoes, sent] = await Promise.all(roles.map((role) => role.next()));
  const ms = (value) => (Number.isNaN(value) ? "none" : value.toFixed(0));
  return {
    "flood, hellos a second": Math.round(sent / SECONDS),
    "honest clients in": `${times.length} of ${attempts}`,
    "within 2 s": times.filter((time) => time <= 2000).length,
    "median, ms": ms(percentile(times, 50)),
    "slowest, ms": ms(percentile(times, 100)),
    "echo p99, ms": ms(percentile(echoes, 99)),
  };
}

export async function run() {
  const authority = await Authority.create({ domain: "plant.example" });
  const keys = {
    gateway: (await authority.issue("gateway", { role: "server" })).export(),
    sensor: (await authority.issue("sensor-000000", { validFor: "60d" })).export(),
  };
  const capacity = await withGateway(keys, { puzzles: false, threads: 0 }, (launch) =>
    launch("capacity", { seconds: 5 }).next(),
  );
  console.log(`Capacity: ${capacity.toFixed(0)} hellos answered a second on one thread.\n`);
  const rows = [];
  const perSecond = FLOOD_FACTOR * capacity;
  for (const [run, { puzzles = true, ...flood }] of Object.entries({
    "no flood": {},
    "flood, `puzzles: false`": { perSecond, puzzles: false },
    flood: { perSecond },
    "flood that stays silent": { perSecond, holdMs: 1500 },
    "flood that solves its puzzles": { solves: true },
  })) {
    rows.push({ run, ...(await withGateway(keys, { puzzles }, (launch) => scenario(launch, flood))) });
  }
  printTable(rows);
}
