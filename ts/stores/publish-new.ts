// Gives a finished file a name, unless that name is taken, in one step that other processes cannot see half done.
import { link, mkdir, readdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { ignore } from "../util/async.js";
import { sleep } from "../util/timer.js";

/** What `link` fails with on FAT, exFAT, Android's storage and many shared folders. */
export const NO_HARD_LINKS = ["EPERM", "EACCES", "ENOTSUP", "ENOSYS", "EISDIR"];
const FOLDER_IS_THERE = ["ENOTEMPTY", "EEXIST", ...(process.platform === "win32" ? ["EPERM"] : [])];

const POLL_MS = 10;
const POLLS_BEFORE_EVICTION = 50;

/** "evicted" means that another process took this one for dead, and removed its draft. */
export type Publication = "published" | "taken" | "evicted";

/** Resolves to `fallback` if the action fails with one of these codes. */
export async function unless<T, F>(
  codes: readonly string[],
  fallback: F,
  action: Promise<T>,
): Promise<T | F> {
  try {
    return await action;
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) {
      return fallback;
    }
    throw error;
  }
}

async function release(lock: string, holder: string | undefined): Promise<void> {
  if (holder !== undefined) {
    await rm(join(lock, holder), { force: true });
  }
  await rmdir(lock).catch(ignore);
}

/** A rename onto a folder succeeds only while that is missing or empty. */
async function acquire(folder: string, lock: string): Promise<void> {
  let lastHolder: string | undefined;
  let polls = 0;
  while ((await unless(FOLDER_IS_THERE, false, rename(folder, lock))) === false) {
    const [holder] = await unless(["ENOENT"], [], readdir(lock));
    polls = holder === lastHolder ? polls + 1 : 0;
    lastHolder = holder;
    if (polls > 2 * POLLS_BEFORE_EVICTION) {
      throw new Error(`${lock} cannot be replaced`);
    }
    if (polls >= POLLS_BEFORE_EVICTION) {
      await release(lock, holder);
    }
    await sleep(POLL_MS);
  }
}

/**
 * The lock is a folder that holds its owner's draft. Breaking it deletes that draft, so an owner that was only slow
 * has nothing left to rename, and no timing can make two processes succeed.
 */
async function publishUnderLock(draft: string, path: string): Promise<Publication> {
  const [name, folder, lock] = [basename(draft), `${draft}-folder`, `${path}.lock`];
  try {
    await mkdir(folder, { mode: 0o700 });
    await rename(draft, join(folder, name));
    await acquire(folder, lock);
    if ((await unless(["ENOENT"], undefined, stat(path))) !== undefined) {
      return "taken";
    }
    return (await unless(["ENOENT"], false, rename(join(lock, name), path))) === false
      ? "evicted"
      : "published";
  } finally {
    await release(lock, name);
    await rm(folder, { recursive: true, force: true });
  }
}

/** `draft` has a name that no other process uses. */
export async function publishNew(draft: string, path: string): Promise<Publication> {
  const linked = unless(
    ["EEXIST"],
    "taken" as const,
    link(draft, path).then(() => "published" as const),
  );
  return (await unless(NO_HARD_LINKS, undefined, linked)) ?? publishUnderLock(draft, path);
}
