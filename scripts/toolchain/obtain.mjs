import { basename } from "node:path";
import { which } from "../lib/process.mjs";
import { ScriptError, say } from "../lib/report.mjs";
import { aptInstall } from "./apt.mjs";
import { environment, findConda, hasEnvironment } from "./conda.mjs";
import { installLine, routesFor } from "./routes.mjs";

/**
 * Gets a tool by the first route that works. `find` looks for an installed copy, and `fromConda` makes the
 * same result from the prefixes of the tool's environments.
 */
export async function obtain(tool, { find, fromConda }) {
  const machine = {
    installed: Boolean(find()),
    conda: Boolean(findConda() ?? tool.conda?.every(hasEnvironment)),
    packageManager: basename(which("apt-get", "dnf", "pacman") ?? ""),
    platform: process.platform,
    isRoot: process.getuid?.() === 0,
    lifecycle: process.env.npm_lifecycle_event,
  };
  const routes = {
    installed: find,
    async conda() {
      const prefixes = [];
      for (const packages of tool.conda) prefixes.push(await environment(packages));
      return fromConda(...prefixes);
    },
    apt: () => aptInstall(tool.apt).then(find),
  };
  for (const route of machine.platform === "win32" ? [] : routesFor(tool, machine)) {
    try {
      const found = await routes[route]();
      if (found) return found;
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      say(error.message);
    }
  }
  const retry = machine.platform === "win32" ? "build inside WSL" : "try again";
  throw new ScriptError(
    `${tool.title} is missing. Run this, then ${retry}:\n\n  ${installLine(tool, machine)}\n`,
  );
}
