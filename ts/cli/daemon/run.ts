import cluster from "node:cluster";
import { constants } from "node:os";
import { deferred, ignore } from "../../util/async.js";
import { Timer } from "../../util/timer.js";
import type { Terminal } from "../terminal.js";
import type { Journal } from "./journal.js";
import type { LifetimeFlags } from "./options.js";

// What is left to do after --shutdown-timeout, such as closing Redis, gets this long.
const LAST_STEPS_MS = 5000;
const LEFTOVERS_MS = 500;

export type Defer = (stop: () => unknown) => void;

export function announce(
  terminal: Terminal,
  flags: LifetimeFlags,
  what: string,
  facts: { urls: string[]; metrics?: string | undefined },
): void {
  const lines = [
    `${what} listens on ${facts.urls.join(" and ")}`,
    facts.metrics && `Metrics are at ${facts.metrics}`,
  ];
  terminal.stdout.write(`${flags.json ? JSON.stringify(facts) : lines.filter(Boolean).join("\n")}\n`);
}

/** Resolves at the first SIGINT or SIGTERM. From then on another signal, or the deadline, ends the process. */
function whenSignalled({ shutdownTimeout }: LifetimeFlags, journal: Journal, deadline: Timer): Promise<void> {
  const signalled = deferred();
  const onSignal = (signal: "SIGINT" | "SIGTERM"): void => {
    if (!deadline.isSet) {
      deadline.set(shutdownTimeout * 1000 + LAST_STEPS_MS, () => {
        journal.say("The shutdown did not finish in time. See --shutdown-timeout.");
        process.exit(1);
      });
      signalled.resolve();
    } else if (!cluster.isWorker) {
      // A worker hears Ctrl-C from both the terminal and its primary, and ends when its primary does.
      process.exit(128 + constants.signals[signal]);
    }
  };
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal).on("SIGHUP", ignore);
  return signalled.promise;
}

/**
 * Runs `start`, waits for SIGINT or SIGTERM, and then calls what `start` has deferred, the latest first. It does
 * the same if `start` fails.
 */
export async function runUntilStopped(
  flags: LifetimeFlags,
  journal: Journal,
  start: (defer: Defer) => Promise<void>,
): Promise<void> {
  const stops: (() => unknown)[] = [];
  const deadline = new Timer("background");
  const signalled = whenSignalled(flags, journal, deadline);
  try {
    await start((stop) => void stops.unshift(stop));
    await signalled;
  } finally {
    for (const stop of stops) {
      await stop();
    }
  }
  // A socket that its peer keeps open must not keep the process.
  deadline.set(LEFTOVERS_MS, () => process.exit());
}
