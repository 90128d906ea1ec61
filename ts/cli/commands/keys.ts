import type { Command } from "commander";
import type { Terminal } from "../terminal.js";

export const KEY_COMMANDS: ((program: Command, terminal: Terminal) => void)[] = [];
