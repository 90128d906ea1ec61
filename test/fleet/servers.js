// Real Redis and nginx on loopback, for the length of one test.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "redis";
import { onTestFinished } from "vitest";
import { nginx, redis, valkey } from "../../scripts/toolchain/servers.mjs";
import { RedisStore } from "../../ts/stores/redis.js";
import { scratchFolder } from "../scripts/scratch.js";
import { startServer } from "../support/server.js";

export const startRedis = async (...settings) => startStoreServer(await redis(), settings);
export const startValkey = async (...settings) => startStoreServer(await valkey(), settings);

/** It saves only when told to, and starts again from that snapshot. */
async function startStoreServer(program, settings) {
  const folder = scratchFolder();
  const argsFor = (port) => [
    "--port",
    `${port}`,
    "--bind",
    "127.0.0.1",
    "--dir",
    folder,
    "--save",
    "",
    "--repl-diskless-sync-delay",
    "0",
    ...settings,
  ];
  const server = await startServer(program, argsFor, /Ready to accept connections/, "stdout");
  const url = `redis://127.0.0.1:${server.port}`;
  return Object.assign(server, {
    url,
    store(options, at = url) {
      const store = new RedisStore(at, options);
      onTestFinished(() => store.close());
      return store;
    },
    async command(...args) {
      const client = await createClient({ url }).connect();
      return client.sendCommand(args).finally(() => client.destroy());
    },
  });
}

/** Follows a source's pages to the end. */
export async function readAll(source, cursor) {
  const revocations = [];
  for (let pages = 1; ; pages++) {
    const page = await source.readRevocations(cursor);
    revocations.push(...page.revocations);
    cursor = page.cursor;
    if (!page.more) return { revocations, cursor, pages };
  }
}

/** `http` is the inside of an http block, for a port. */
export async function startNginx(http) {
  const folder = scratchFolder();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${use};`,
  );
  // Started by root, it would look for a user to become.
  const user = process.getuid() === 0 ? "user root root;" : "";
  const argsFor = (port) => {
    const config = `${user} daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
      http { access_log off; ${temporary.join(" ")} ${http(port)} }`;
    writeFileSync(join(folder, "nginx.conf"), config);
    return ["-p", folder, "-e", "stderr", "-c", "nginx.conf"];
  };
  return startServer(await nginx(), argsFor, /getrlimit/, "stderr");
}
