import type { Command } from "commander";
import type { Terminal } from "../terminal.js";

export const NETWORK_COMMANDS: ((program: Command, terminal: Terminal) => void)[] = [];
