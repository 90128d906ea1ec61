// Version 0.1.0 as it was packed. It is not part of the repository, so its tests are skipped where it is absent.
import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../scripts/lib/paths.mjs";

const PACKAGE = join(root, "../shared/released/itls-0.1.0.tgz");

/** Unpacks it into `folder`/package. `skip` is the test's. */
export function unpackReleased(folder, skip) {
  skip(!existsSync(PACKAGE), "the package is not in ../shared/released");
  execFileSync("tar", ["xzf", PACKAGE], { cwd: folder });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  return join(folder, "package");
}
