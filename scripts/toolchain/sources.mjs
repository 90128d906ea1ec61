import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hashOf, hashOfFile } from "../lib/files.mjs";
import { createOnce } from "../lib/lock.mjs";
import { cacheDirectory, root } from "../lib/paths.mjs";
import { run, which } from "../lib/process.mjs";
import { step } from "../lib/report.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

/** Each crate's folder that holds the C library. */
const FOLDERS = { mcl_rust: "mcl", "aws-lc-sys": "aws-lc" };

async function fetchInto(folder) {
  const cargo = await obtain(TOOLS.cargo, {
    find: () => which("cargo"),
    fromConda: (prefix) => join(prefix, "bin", "cargo"),
  });
  await step("fetching mcl and AWS-LC with cargo", async () => {
    const metadata = await run(cargo, ["metadata", "--locked", "--format-version=1"], {
      cwd: join(root, "wasm", "deps"),
      // cargo asks the rustc beside it about the platform.
      env: { PATH: `${dirname(cargo)}:${process.env.PATH}` },
    });
    const { packages } = JSON.parse(metadata);
    for (const [crate, name] of Object.entries(FOLDERS)) {
      const manifest = packages.find((entry) => entry.name === crate).manifest_path;
      await cp(join(dirname(manifest), name), join(folder, name), { recursive: true });
    }
  });
}

/**
 * Resolves to a folder that holds mcl/ and aws-lc/. They are copied out of cargo's own cache, which cargo
 * prunes. The folder is named for the lock file, so a flag that names it pins the headers inside.
 */
export function librarySources() {
  const key = hashOf(hashOfFile(join(root, "wasm", "deps", "Cargo.lock")), FOLDERS);
  return createOnce(join(cacheDirectory(), "sources", key), fetchInto);
}
