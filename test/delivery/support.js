import { onTestFinished } from "vitest";
import { createClient, MemoryStore } from "../../ts/node.js";
import { sensorKey, startProxy } from "../support/fixtures.js";

export const MIB = 2 ** 20;

/** A client that retries quickly, and keeps its warnings. It is stopped when its test ends. */
export function startClient(target, options = {}) {
  const warnings = [];
  const client = createClient(target, {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    backoff: { minMs: 5, maxMs: 50 },
    onWarning: ({ code }) => warnings.push(code),
    ...options,
  });
  onTestFinished(() => void client.close().catch(() => {}));
  const reaches = (wanted) =>
    new Promise((resolve) => client.on("state", (change) => change.state === wanted && resolve(change)));
  return Object.assign(client, { warnings, reaches });
}

/** A handler that notes each message in `seen`, and answers requests. */
export function recorder() {
  const seen = [];
  async function handler(connection) {
    for await (const message of connection) {
      seen.push(message);
      if (message.isRequest) await message.reply(`re: ${message.text()}`);
    }
  }
  return Object.assign(handler, { seen, texts: () => seen.map((message) => message.text()) });
}

/** A proxy that loses everything in the directions that `lost` holds. `cut` ends its connections, and mends it. */
export async function startPath(url) {
  const lost = new Set();
  const proxy = await startProxy(url, (chunk, direction, forward) => lost.has(direction) || forward(chunk));
  function cut() {
    for (const session of proxy.sessions) session.cut();
    lost.clear();
  }
  return { ...proxy, lost, cut };
}

export const undeliveredOf = ({ undelivered }) => undelivered.map(({ data }) => data);
