// Usage: node scripts/demo.mjs [--port N] [--no-build]
import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { installAndBuild } from "./build/targets.mjs";
import { main, ScriptError, say } from "./lib/report.mjs";
import { newerNodeIfAny } from "./toolchain/node.mjs";

const DEFAULT_PORT = 8446;
const STOP_SIGNALS = ["SIGINT", "SIGTERM"];
const USAGE = "Usage: npm run demo -- [--port N] [--no-build]";

function readArguments() {
  let values;
  try {
    ({ values } = parseArgs({ options: { port: { type: "string" }, "no-build": { type: "boolean" } } }));
  } catch (error) {
    throw new ScriptError(`${error.message}\n${USAGE}`);
  }
  const { port } = values;
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) <= 65535)) {
    throw new ScriptError(`--port takes a number from 0 to 65535, not "${port}".`);
  }
  return { port: port === undefined ? undefined : Number(port), build: !values["no-build"] };
}

async function start(port) {
  // Imported late, because it needs dist/.
  const { startDashboard } = await import("../examples/dashboard/index.js");
  try {
    return await startDashboard(port ?? DEFAULT_PORT);
  } catch (error) {
    if (error.syscall !== "listen") throw error;
    if (port !== undefined) {
      throw new ScriptError(`cannot listen on port ${port} (${error.code}). Choose another with --port.`);
    }
    say(`port ${DEFAULT_PORT} is taken, so the demo uses a free one`);
    return startDashboard(0);
  }
}

/** Runs this script again, on a Node that has WebTransport. */
async function handOver(execPath) {
  const child = fork(fileURLToPath(import.meta.url), [...process.argv.slice(2), "--no-build"], { execPath });
  for (const signal of STOP_SIGNALS) process.on(signal, () => child.kill(signal));
  const [status] = await once(child, "exit");
  process.exitCode = status ?? 1;
}

await main(async () => {
  const { port, build } = readArguments();
  if (build) await installAndBuild();
  const node = await newerNodeIfAny({ mayDownload: build });
  if (node !== undefined && node !== process.execPath && !process.connected) return handOver(node);
  const demo = await start(port);
  await new Promise((resolve) => {
    // Not `once`: under npm, one Ctrl-C arrives twice.
    for (const signal of STOP_SIGNALS) process.on(signal, resolve);
    // The script that handed over to this one was killed.
    process.on("disconnect", resolve).channel?.unref();
    if (process.connected === false) resolve();
    console.log(`\nThe playground is at ${demo.playgroundUrl}`);
    console.log(`The dashboard is at  ${demo.url}\nPress Ctrl-C to stop.\n`);
  });
  await demo.close();
});
