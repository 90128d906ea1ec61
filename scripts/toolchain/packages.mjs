import { join } from "node:path";
import { readIfPresent } from "../lib/files.mjs";
import { withLock } from "../lib/lock.mjs";
import { root } from "../lib/paths.mjs";
import { run, VISIBLE } from "../lib/process.mjs";
import { step } from "../lib/report.mjs";

const packagesIn = (lockFile) => JSON.parse(readIfPresent(join(root, lockFile)) ?? "{}").packages ?? {};

/** npm writes its record in node_modules last, so an interrupted install does not pass. */
function areInstalled() {
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, wanted]) => path === "" || wanted.optional || installed[path]?.version === wanted.version,
  );
}

/** Makes node_modules match the lock file. */
export async function installPackages() {
  if (areInstalled()) return;
  await withLock(join(root, "build", "packages"), async () => {
    if (areInstalled()) return;
    // Scripts would run `prepare`, and so this again. The last two undo what an outer npm may have exported.
    const options = [
      "--ignore-scripts",
      "--include=dev",
      "--no-audit",
      "--no-fund",
      "--no-global",
      "--no-dry-run",
    ];
    await step("installing npm packages", () => run("npm", ["ci", ...options], { stdio: VISIBLE }));
  });
}

export const packageProgram = (name) => join(root, "node_modules", ".bin", name);

export const NODE_API_HEADERS = join(root, "node_modules", "node-api-headers", "include");
