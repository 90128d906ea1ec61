// Plays scripts over the kernel's TCP. The two network namespaces have no name and no way out. Each lasts only as
// long as its process, which ends with this one however that ends.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { run } from "../lib/process.mjs";
import { ScriptError } from "../lib/report.mjs";

const ADDRESSES = ["192.0.2.1", "192.0.2.2"];
const FIRST_PORT = 10_000;
const GAP_MS = 25;
const LIMIT_MS = 60_000;

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

function start(program, args) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  // A child that has ended is reported by `ask`.
  child.stdin.on("error", () => {});
  return {
    pid: child.pid,
    end: () => child.stdin.end(),
    async ask(command) {
      if (command) child.stdin.write(`${JSON.stringify(command)}\n`);
      const { value, done } = await lines.next();
      if (done) throw new ScriptError(`${args.at(-1)} ended early.`);
      return JSON.parse(value);
    },
  };
}

const inside = ({ pid }, command) => run("nsenter", ["--target", `${pid}`, "--net", ...command.split(" ")]);

export function hasNetem() {
  return run("unshare", "--net tc qdisc add dev lo root netem delay 1ms".split(" ")).then(
    () => true,
    () => false,
  );
}

/** The TCP settings that a new namespace starts with. */
export async function tcpSettings() {
  const names = ["sack", "timestamps", "recovery", "early_retrans", "frto", "slow_start_after_idle"];
  const keys = [...names, "syn_linear_timeouts"].map((name) => `net.ipv4.tcp_${name}`);
  const lines = await run("unshare", ["--net", "sysctl", "--ignore", ...keys]);
  return lines.trim().replaceAll("net.ipv4.", "").replaceAll(" ", "").split("\n");
}

async function configure(host, side, { mtu, latencyMs, loss = 0 }, { congestion, netem, cachedThreshold }) {
  const metrics = cachedThreshold ? "tcp_no_ssthresh_metrics_save=0" : "tcp_no_metrics_save=1";
  await inside(host, `sysctl net.ipv4.${metrics}`);
  // A TUN device has no offloads; one segment to a buffer turns off the kernel's own.
  await inside(host, `ip link set wire mtu ${mtu} gso_max_segs 1 txqueuelen 10000 up`);
  await inside(host, `ip address add ${ADDRESSES[side]}/32 dev wire`);
  const clamp = cachedThreshold ? ` ssthresh lock ${cachedThreshold}` : "";
  await inside(host, `ip route add ${ADDRESSES[1 - side]} dev wire congctl ${congestion}${clamp}`);
  if (netem) {
    await inside(
      host,
      `tc qdisc add dev wire root netem limit 100000 delay ${latencyMs}ms loss ${100 * loss}%`,
    );
  }
}

/**
 * Each play is `{ script, drops }`, and gives `{ firstReplyMs, serverHandshakeMs }` as `race` does. `drops`
 * lists the packets to lose from the client and from the server; netem throws its own dice instead.
 */
export async function playOnKernel(link, plays, settings) {
  const hosts = ADDRESSES.map(() => start("unshare", ["--net", process.execPath, here("host.mjs")]));
  const wire = start("python3", [here("wire.py")]);
  try {
    await Promise.all(hosts.map((host) => host.ask()));
    const distinct = [...new Set(plays.map(({ script }) => script))];
    const scripts = distinct.map(({ steps, nagle }) => ({
      nagle,
      steps: steps.map((step) => ({ ...step, output: Buffer.from(step.output).toString("base64") })),
    }));
    const connections = plays.map(({ script }, i) => ({
      port: FIRST_PORT + i,
      script: distinct.indexOf(script),
    }));
    const drops = Object.fromEntries(plays.map(({ drops = [[], []] }, i) => [FIRST_PORT + i, drops]));
    const faults = settings.netem ? { delayMs: 0, drops: {} } : { delayMs: link.latencyMs, drops };
    await wire.ask({ pids: hosts.map(({ pid }) => pid), ...faults });
    await Promise.all(hosts.map((host, side) => configure(host, side, link, settings)));

    const [client, server] = hosts;
    const plan = { address: { host: ADDRESSES[1], port: 4433 }, scripts, connections };
    await server.ask({ name: "serve", ...plan });
    if (settings.cachedThreshold) {
      await client.ask({ name: "visit", address: plan.address, pauseMs: 2 * link.latencyMs });
    }
    await client.ask({ name: "dial", ...plan, gapMs: GAP_MS, limitMs: LIMIT_MS });
    const atServer = await server.ask({ name: "report", limitMs: LIMIT_MS / 4 });
    const atClient = await client.ask({ name: "report", limitMs: 0 });
    const between = (times, from, to) => (times?.[to] === undefined ? Infinity : times[to] - times[from]);
    return connections.map(({ port }) => ({
      firstReplyMs: between(atClient[port], "syn", "reply"),
      serverHandshakeMs: between(atServer[port], "hello", "server-done"),
    }));
  } finally {
    for (const child of [wire, ...hosts]) child.end();
  }
}
