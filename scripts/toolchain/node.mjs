// A Node that rwebtransport runs on.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { which } from "../lib/process.mjs";
import { environment, findConda, hasEnvironment } from "./conda.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

const SUITABLE = /^v(24|26)\./;
const [PACKAGES] = TOOLS.newerNode.conda;

const inPrefix = (prefix) => join(prefix, "bin/node");

function findInstalled() {
  if (SUITABLE.test(process.version)) return process.execPath;
  const path = which("node");
  return path && SUITABLE.test(spawnSync(path, ["--version"]).stdout) ? path : undefined;
}

export const newerNode = () => obtain(TOOLS.newerNode, { find: findInstalled, fromConda: inPrefix });

/** Undefined if there is none. It changes nothing outside the cache, and that only with `mayDownload`. */
export async function newerNodeIfAny({ mayDownload }) {
  const canUseConda = hasEnvironment(PACKAGES) || (mayDownload && findConda() !== undefined);
  return findInstalled() ?? (canUseConda ? environment(PACKAGES).then(inPrefix, () => undefined) : undefined);
}
