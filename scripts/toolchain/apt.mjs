import { join } from "node:path";
import { withLock } from "../lib/lock.mjs";
import { cacheDirectory } from "../lib/paths.mjs";
import { run } from "../lib/process.mjs";
import { step } from "../lib/report.mjs";

/** Each of `packages` is a name, or alternatives such as "a | b". */
export function aptInstall(packages) {
  const env = { DEBIAN_FRONTEND: "noninteractive" };
  const apt = (...args) => run("apt-get", ["-o", "DPkg::Lock::Timeout=600", ...args], { env });
  // `apt-get update` fails at once, rather than wait, when another is running.
  return withLock(join(cacheDirectory(), "apt"), () =>
    step(`installing ${packages.join(", ")} with apt`, async () => {
      await apt("update");
      await apt("satisfy", "--yes", "--no-install-recommends", ...packages);
    }),
  );
}
