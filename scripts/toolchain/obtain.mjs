import { basename } from "node:path";
import { which } from "../lib/process.mjs";
import { ScriptError, say } from "../lib/report.mjs";
import { aptInstall } from "./apt.mjs";
import { environment, findConda, hasEnvironment } from "./conda.mjs";
import { MissingToolsError } from "./missing.mjs";
import { routesFor } from "./routes.mjs";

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
    conda: async () => fromConda(...(await Promise.all(tool.conda.map(environment)))),
    apt: () => aptInstall(tool.apt).then(find),
  };
  // scripts/test.mjs lists the tools that it has failed to install.
  const isHopeless =
    machine.platform === "win32" || process.env.ITLS_MISSING_TOOLS?.split("\n").includes(tool.title);
  for (const route of isHopeless ? [] : routesFor(tool, machine)) {
    try {
      const found = await routes[route]();
      if (found) return found;
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      say(error.message);
    }
  }
  throw new MissingToolsError([tool], machine);
}
