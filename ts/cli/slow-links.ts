// --handshake-timeout, for each command that makes or takes connections.
import { InvalidArgumentError, Option } from "commander";
import { duration } from "./arguments.js";

export interface TimeoutFlags {
  /** In milliseconds. */
  readonly handshakeTimeout?: number;
}

function milliseconds(text: string): number {
  const seconds = duration()(text);
  if (seconds > 3600) {
    throw new InvalidArgumentError("It must be at most 1h.");
  }
  return seconds * 1000;
}

export function handshakeTimeoutOption(): Option {
  return new Option(
    "--handshake-timeout <time>",
    "raise it where a round trip takes over 4 s (default: 15s)",
  ).argParser(milliseconds);
}
