// The options of the commands that keep running.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ConnectionLimitOptions } from "../../gateway/connection-limits.js";
import type { StreamPortOptions } from "../../listen.js";
import { type Address, address, duration, integerFrom, portNumber, repeated } from "../arguments.js";
import { handshakeTimeoutOption, type TimeoutFlags } from "../slow-links.js";

export interface LifetimeFlags {
  /** In seconds. */
  readonly shutdownTimeout: number;
  readonly json?: boolean;
}

export interface DaemonFlags extends LifetimeFlags, TimeoutFlags {
  readonly host: string;
  readonly port: number;
  readonly tcpPort?: number;
  readonly path?: string;
  readonly origin?: string[];
  readonly trustProxy?: string[];
  readonly maxConnections?: number;
  readonly maxConnectionsPerIdentity?: number;
  readonly metrics?: Address;
}

function shutdownSeconds(text: string): number {
  const seconds = duration({ orNone: true })(text);
  if (seconds > 86_400) {
    throw new InvalidArgumentError("It must be at most 1d.");
  }
  return seconds;
}

export function addLifetimeOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--shutdown-timeout <time>", "how long connections may go on after SIGTERM")
        .argParser(shutdownSeconds)
        .default(10, "10s"),
    )
    .option("--json", "print the addresses as a line of JSON");
}

export function addDaemonOptions(command: Command, usualPort: number): Command {
  return addLifetimeOptions(command)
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
    .option("--max-connections <count>", "for each process; default: by ulimit -n", integerFrom(1, 2 ** 31))
    .option(
      "--max-connections-per-identity <count>",
      "for each process; default 128",
      integerFrom(1, 2 ** 31),
    )
    .addOption(handshakeTimeoutOption())
    .option("--metrics <[host:]port>", "serve /metrics for Prometheus", address);
}

export function portOptions(flags: DaemonFlags): StreamPortOptions & ConnectionLimitOptions {
  const { host, port, tcpPort, path, origin: origins, trustProxy } = flags;
  return {
    host,
    port,
    path,
    origins,
    trustProxy,
    maxConnections: flags.maxConnections,
    maxConnectionsPerIdentity: flags.maxConnectionsPerIdentity,
    tcp: tcpPort === undefined ? undefined : { port: tcpPort },
  };
}
