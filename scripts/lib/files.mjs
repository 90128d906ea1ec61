import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const digest = (bytes) => createHash("sha256").update(bytes).digest("hex").slice(0, 32);

export const hashOf = (...values) => digest(JSON.stringify(values));
export const hashOfFile = (path) => digest(readFileSync(path));
export const readIfPresent = (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

/** The files under `folder` whose names match, sorted, as paths relative to `base`. */
export function listFiles(base, folder, pattern) {
  if (!existsSync(join(base, folder))) return [];
  return readdirSync(join(base, folder), { withFileTypes: true })
    .flatMap((entry) => {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) return listFiles(base, path, pattern);
      return pattern.test(entry.name) ? [path] : [];
    })
    .sort();
}

/** Lends `work` an empty folder inside `parent`, from which a rename into `parent` is atomic. */
export async function withScratch(parent, work) {
  const scratch = join(parent, `.scratch-${randomUUID()}`);
  mkdirSync(scratch, { recursive: true });
  try {
    return await work(scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Has `make` write a file of the same name elsewhere, so that `path` is never seen half written. */
export function produce(path, make) {
  return withScratch(dirname(path), async (scratch) => {
    const draft = join(scratch, basename(path));
    await make(draft);
    renameSync(draft, path);
  });
}

export async function writeIfChanged(path, text) {
  if (readIfPresent(path) !== text) await produce(path, (draft) => writeFileSync(draft, text));
}
