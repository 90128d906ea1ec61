// What the commands that keep running have in common.
import { stat } from "node:fs/promises";
import { createServer } from "node:http";
import { type Command, InvalidArgumentError } from "commander";
import type { Warning } from "../connection/link-options.js";
import { describe } from "../errors.js";
import type { GatewayMetrics } from "../fleet/metrics.js";
import type { ErrorInfo } from "../gateway/options.js";
import type { ListenOptions } from "../listen.js";
import { startListening, stopListening, urlOfServer } from "../transports/port.js";
import { Timer } from "../util/timer.js";
import { integerFrom } from "./arguments.js";
import { type Terminal, visible } from "./terminal.js";

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface DaemonFlags {
  readonly host: string;
  readonly port: number;
  readonly tcpPort?: number;
  readonly path?: string;
  readonly origin?: string[];
  readonly trustProxy?: string[];
  readonly metrics?: Address;
  readonly json?: boolean;
}

const WATCH_MS = 300;
const MAX_LINES_A_SECOND = 20;

export const portNumber = integerFrom(0, 65535);

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:(?:\[([^\]]+)\]|([^:/]+)):)?(\d+)$/.exec(text) ?? [];
  if (port === undefined) {
    throw new InvalidArgumentError("It must be HOST:PORT, or a port of 127.0.0.1.");
  }
  return { host: bracketed ?? plain ?? "127.0.0.1", port: portNumber(port) };
}

export function addDaemonOptions(command: Command, usualPort: number): Command {
  return command
    .option("--json", "print the addresses as a line of JSON")
    .optionsGroup("Ports:")
    .option("--host <address>", "0.0.0.0 or :: lets other machines in", "127.0.0.1")
    .option("--port <number>", "for WebSocket; 0 picks a free one", portNumber, usualPort)
    .option("--tcp-port <number>", "also serve plain TCP", portNumber)
    .option("--path <path>", "the only path to serve")
    .option("--origin <origin>", "the only pages that may connect; may be repeated", repeated)
    .option(
      "--trust-proxy <range>",
      "believe X-Forwarded-For from this address or range; may be repeated",
      repeated,
    )
    .option("--metrics <[host:]port>", "serve /metrics for Prometheus", address);
}

export function portOptions(
  flags: DaemonFlags,
): Pick<ListenOptions, "host" | "port" | "tcp" | "path" | "origins" | "trustProxy"> {
  const { host, port, tcpPort, path, origin: origins, trustProxy } = flags;
  return {
    host,
    port,
    path,
    origins,
    trustProxy,
    tcp: tcpPort === undefined ? undefined : { port: tcpPort },
  };
}

/** Lines on stderr. Strangers can cause some, so those are limited. */
export class Journal {
  readonly #terminal: Terminal;
  #second = 0;
  #count = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  say(text: string): void {
    this.#terminal.stderr.write(`${new Date().toISOString()} ${text.replace(/\p{Cc}/gu, " ")}\n`);
  }

  readonly onWarning = ({ message }: Warning): void => this.say(`warning: ${message}`);

  readonly onError = (error: unknown, { peer, remoteAddress }: Omit<ErrorInfo, "source">): void => {
    const second = Math.floor(performance.now() / 1000);
    this.#count = second === this.#second ? this.#count + 1 : 1;
    this.#second = second;
    if (this.#count <= MAX_LINES_A_SECOND) {
      const who = [peer?.name && visible(peer.name), remoteAddress].filter(Boolean).join(" at ");
      const more = this.#count === MAX_LINES_A_SECOND ? " (No more are shown this second.)" : "";
      this.say(`${who || "error"}: ${describe(error)}${more}`);
    }
  };
}

/** Calls `reload` when a file has changed, however it was replaced, and at SIGHUP. Returns a function that stops. */
export async function watchFiles(
  paths: readonly string[],
  journal: Journal | undefined,
  reload: () => Promise<void>,
): Promise<() => void> {
  const timer = new Timer("background");
  const stamp = (path: string): Promise<string> =>
    stat(path).then(
      ({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`,
      () => "",
    );
  const stamps = async (): Promise<string> => (await Promise.all(paths.map(stamp))).join();
  let seen = await stamps();
  let isStopped = false;
  const forget = (): void => {
    seen = "?";
  };
  const check = async (): Promise<void> => {
    const now = await stamps();
    if (now !== seen) {
      seen = now;
      await reload().then(
        () => journal?.say(`Reloaded ${paths.join(", ")}.`),
        (error) =>
          journal?.say(`warning: nothing was reloaded, and the old keys stay in use. ${describe(error)}`),
      );
    }
    if (!isStopped) {
      timer.set(WATCH_MS, check);
    }
  };
  process.on("SIGHUP", forget);
  timer.set(WATCH_MS, check);
  return () => {
    isStopped = true;
    timer.clear();
  };
}

export interface MetricsPort {
  readonly url: string;
  readonly observe: GatewayMetrics["observe"];
  close(): Promise<void>;
}

export async function serveMetrics({ host, port }: Address): Promise<MetricsPort> {
  const metrics = new (await import("../fleet/metrics.js")).GatewayMetrics();
  const server = createServer(async (request, response) => {
    const isFound = request.url?.split("?")[0] === "/metrics";
    response.writeHead(isFound ? 200 : 404, { "Content-Type": metrics.contentType });
    response.end(isFound ? await metrics.text() : "Only /metrics is served here.\n");
  });
  await startListening(server, host, port);
  return {
    url: urlOfServer("http", server, "/metrics") as string,
    observe: metrics.observe,
    close() {
      const stopped = stopListening(server);
      server.closeAllConnections();
      return stopped;
    },
  };
}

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
