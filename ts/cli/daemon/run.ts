import type { Terminal } from "../terminal.js";
import type { DaemonFlags } from "./options.js";

export function announce(
  terminal: Terminal,
  flags: DaemonFlags,
  what: string,
  facts: { urls: string[]; metrics: string | undefined },
): void {
  const lines = [
    `${what} listens on ${facts.urls.join(" and ")}`,
    facts.metrics && `Metrics are at ${facts.metrics}`,
  ];
  terminal.stdout.write(`${flags.json ? JSON.stringify(facts) : lines.filter(Boolean).join("\n")}\n`);
}

/**
 * Runs `start`, waits for SIGINT or SIGTERM, and then calls what `start` has deferred, the latest first. It does
 * the same if `start` fails.
 */
export async function runUntilStopped(
  start: (defer: (stop: () => unknown) => void) => Promise<void>,
): Promise<void> {
  const stops: (() => unknown)[] = [];
  const stopped = new Promise((resolve) => {
    process.on("SIGINT", resolve);
    process.on("SIGTERM", resolve);
  });
  try {
    await start((stop) => void stops.unshift(stop));
    await stopped;
  } finally {
    for (const stop of stops) {
      await stop();
    }
  }
}
