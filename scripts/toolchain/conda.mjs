import { join } from "node:path";
import { hashOf } from "../lib/files.mjs";
import { createOnce, isCreated } from "../lib/lock.mjs";
import { cacheDirectory } from "../lib/paths.mjs";
import { isProgram, run, which } from "../lib/process.mjs";
import { step } from "../lib/report.mjs";

/** The shell hooks of these tools define a function, and leave the program's path in a variable. */
export function findConda() {
  const hooked = [process.env.MAMBA_EXE, process.env.CONDA_EXE].find((path) => path && isProgram(path));
  return which("micromamba", "mamba", "conda") ?? hooked;
}

function prefixOf(packages) {
  const name = packages[0].replace("=", "-");
  const key = hashOf(packages, process.platform, process.arch).slice(0, 8);
  return join(cacheDirectory(), "tools", `${name}-${key}`);
}

export const hasEnvironment = (packages) => isCreated(prefixOf(packages));

function create(packages) {
  return createOnce(prefixOf(packages), (prefix) =>
    step(`installing ${packages.join(" ")} from conda-forge into ${prefix}`, () => {
      const channel = ["--override-channels", "--channel", "conda-forge"];
      return run(findConda(), ["create", "--yes", "--prefix", prefix, ...channel, ...packages]);
    }),
  );
}

// conda's own cache of packages is not safe for two of them at once.
let latest = Promise.resolve();

/** Resolves to the prefix of an environment that holds `packages`, creating it on first use. */
export async function environment(packages) {
  if (hasEnvironment(packages)) return prefixOf(packages);
  latest = latest.catch(() => {}).then(() => create(packages));
  return latest;
}
