// Files that hold keys: whole or absent after a crash, for their owner only, and replaced only on request.
import { randomUUID } from "node:crypto";
import { constants, createReadStream } from "node:fs";
import { access, chown, link, lstat, open, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, ItlsError, invalidArgument } from "../errors.js";
import { NO_HARD_LINKS } from "../stores/publish-new.js";
import { syncFolderOf } from "../stores/sync-folder.js";
import { ignore } from "../util/async.js";
import { equalBytes } from "../util/bytes.js";
import { checkOptions, flagOption } from "../util/options.js";

export interface SecretFileOptions {
  /** Default false: a file that exists fails with `file-exists`. */
  overwrite?: boolean;
}

const MAX_INPUT_SIZE = 64 * 2 ** 20;
const REASONS: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  ENOTDIR: "a part of the path is not a folder",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  EROFS: "the file system is read-only",
  ENOSPC: "the disk is full",
  ENAMETOOLONG: "the path is too long",
};

/** @internal */
export function codeOf(error: unknown): string {
  return String((error as NodeJS.ErrnoException).code);
}

/** @internal For `.catch()`. `action` goes on from "Cannot". */
export function fileFailure(action: string): (cause: unknown) => never {
  return (cause) => {
    const reason = REASONS[codeOf(cause)] ?? describe(cause);
    throw cause instanceof ItlsError
      ? cause
      : new ItlsError("file-failed", `Cannot ${action}: ${reason}.`, { cause });
  };
}

function alreadyExists(path: string): ItlsError {
  return new ItlsError("file-exists", `${path} already exists. Choose another path, or move it away first.`);
}

function checkPath(path: unknown): void {
  if (typeof path !== "string" || path === "") {
    throw invalidArgument("A file's path must be a string that is not empty.");
  }
}

/** @internal Reads a file or a pipe, up to a limit. `what` is a noun, such as "device list". */
export async function readInputFile(path: string, what: string): Promise<Buffer> {
  checkPath(path);
  const read = async (): Promise<Buffer> => {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of createReadStream(path)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_INPUT_SIZE) {
        throw new Error(`it is larger than ${MAX_INPUT_SIZE / 2 ** 20} MiB`);
      }
    }
    return Buffer.concat(chunks);
  };
  return read().catch(fileFailure(`read the ${what} ${path}`));
}

/** @internal Fails as `writeSecretFile` would, before work that cannot be undone. */
export async function checkCanCreate(path: string): Promise<void> {
  checkPath(path);
  if (await lstat(path).catch(ignore)) {
    throw alreadyExists(path);
  }
  await checkCanWriteIn(path);
}

/** @internal Fails if the folder of this file cannot be written to. */
export async function checkCanWriteIn(path: string): Promise<void> {
  await access(`${dirname(path)}/`, constants.W_OK).catch(fileFailure(`write ${path}`));
}

async function createSynced(path: string, data: string | Uint8Array, mode?: number): Promise<void> {
  const file = await open(path, "wx", 0o600);
  try {
    if (mode !== undefined) {
      // FAT has no modes.
      await file.chmod(mode).catch(ignore);
    }
    await file.writeFile(data);
    await file.sync();
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

async function publishNew(draft: string, path: string): Promise<void> {
  try {
    await link(draft, path);
  } catch (error) {
    if (!NO_HARD_LINKS.includes(codeOf(error))) {
      throw error;
    }
    // FAT, as on a memory card: an empty file claims the name.
    await (await open(path, "wx", 0o600)).close();
    await rename(draft, path);
  }
}

// If root replaces a service's file, the service must still be able to read it.
async function publishOver(draft: string, path: string): Promise<void> {
  await stat(path)
    .then(({ uid, gid }) => chown(draft, uid, gid))
    .catch(ignore);
  await rename(draft, path);
}

/** @internal Whether a process that was killed in `writeSecretFile` left this. Ask before writing there. */
export function isAbandonedDraft(fileName: string): boolean {
  const pid = Number(/^\.itls-(\d+)-[0-9a-f-]{36}\.tmp$/.exec(fileName)?.[1]);
  try {
    // In a container, each run has the same id. Signal 0 only asks whether a process exists.
    return pid > 0 && (pid === process.pid || !process.kill(pid, 0));
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Writes with mode 0600. A reader, or a restart after a crash, finds the whole file or none of it. */
export async function writeSecretFile(
  path: string,
  data: string | Uint8Array,
  options: SecretFileOptions = {},
): Promise<void> {
  checkPath(path);
  checkOptions(options, ["overwrite"], "writeSecretFile");
  await writeWholeFile(path, data, { overwrite: flagOption(options.overwrite, "overwrite") });
}

/** @internal As `writeSecretFile`, but `mode` can let others read the file. */
export async function writeWholeFile(
  path: string,
  data: string | Uint8Array,
  { overwrite, mode }: { overwrite: boolean | undefined; mode?: number },
): Promise<void> {
  const target = overwrite ? await realpath(path).catch(() => path) : path;
  const draft = join(dirname(target), `.itls-${process.pid}-${randomUUID()}.tmp`);
  try {
    await createSynced(draft, data, mode);
    await (overwrite ? publishOver : publishNew)(draft, target);
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? alreadyExists(path) : fileFailure(`write ${path}`)(error);
  } finally {
    await rm(draft, { force: true }).catch(ignore);
  }
  await syncFolderOf(target);
}

/**
 * @internal Replaces a file only if it still holds `expected`, so that of two changes at once one fails and
 * none is lost. The draft's fixed name is the lock. `beforeChange` runs when nothing else can come between.
 */
export async function replaceSecretFile(
  path: string,
  expected: Uint8Array,
  data: string,
  beforeChange?: () => Promise<unknown>,
): Promise<void> {
  const failed = fileFailure(`replace ${path}`);
  const target = await realpath(path).catch(failed);
  const draft = `${target}.next`;
  await createSynced(draft, data).catch((error) => {
    const message =
      `Another command is changing ${path}, or was interrupted before it changed anything. ` +
      `If none is running, delete ${draft}, which nothing has used, and try again.`;
    throw codeOf(error) === "EEXIST" ? new ItlsError("file-exists", message) : failed(error);
  });
  try {
    if (!equalBytes(await readInputFile(target, "file"), expected)) {
      throw new ItlsError("file-failed", `Another command changed ${path} meanwhile. This one did nothing.`);
    }
    await beforeChange?.();
    await publishOver(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    failed(error);
  }
  await syncFolderOf(target);
}
