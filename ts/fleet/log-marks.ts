// A log cannot show that it has lost its end. A high-water mark, in another file, records how far it has reached.
import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { damaged, type FileKind, readKeyFile, writeKeyFile } from "../keys/key-file.js";
import { ignore } from "../util/async.js";
import type { Position } from "./log-file.js";
import { codeOf, fileFailure, writeWholeFile } from "./secret-file.js";

export interface Mark extends Position {
  /** New at each recovery, which tells running processes that what they remember no longer binds the log. */
  readonly series?: string | undefined;
  /** The file that it was read from. */
  readonly path?: string | undefined;
}

const NOT_WRITABLE = ["EACCES", "EPERM", "EROFS"];

/** The file is hidden, so that rotating, moving or restoring `authority.json*` leaves it where it is. */
export function markBeside(path: string): string {
  return join(dirname(path), `.${basename(path)}.mark`);
}

/** For a process that may not write to the log's folder. systemd sets the first variable. */
function markInStateFolder(logPath: string): string | undefined {
  const { STATE_DIRECTORY, XDG_STATE_HOME } = process.env;
  try {
    const folder =
      STATE_DIRECTORY?.split(":")[0] || join(XDG_STATE_HOME || join(homedir(), ".local/state"), "itls");
    return join(folder, `${createHash("sha256").update(logPath).digest("hex").slice(0, 32)}.mark`);
  } catch {
    // A container's user may have no home.
    return undefined;
  }
}

function kindAt(path: string): FileKind {
  const remedy = 'Run "itls log recover", or on a gateway with a copy of the log, delete that file.';
  return { format: "itls-log-mark", noun: `log's mark ${path}`, code: "file-failed", remedy };
}

async function readMark(path: string, absent: readonly string[]): Promise<Mark[]> {
  const bytes = await readFile(path).catch((error) =>
    absent.includes(codeOf(error)) ? undefined : fileFailure(`read the log's mark ${path}`)(error),
  );
  if (bytes === undefined) {
    return [];
  }
  const { offset, fingerprint, series } = readKeyFile(kindAt(path), bytes);
  if (!Number.isSafeInteger(offset) || typeof fingerprint !== "string") {
    throw damaged(kindAt(path), "is damaged");
  }
  return [{ offset, fingerprint, series, path } as Mark];
}

// A mark holds no secret, and the log's readers may run as other users than its writers.
function writeMark(path: string, { offset, fingerprint, series }: Mark): Promise<void> {
  const text = writeKeyFile(kindAt(path), { offset, fingerprint, series });
  return writeWholeFile(path, text, { overwrite: true, mode: 0o644 });
}

function causeCodeOf(error: unknown): string {
  return codeOf((error as Error).cause ?? error);
}

/** The marks of one log: those on the disk, and the last that this process has seen. */
export class LogMarks {
  readonly #beside: string;
  readonly #fallback: string | undefined;
  readonly #extra: string | undefined;
  #remembered: Mark | undefined;

  constructor(logPath: string, extra: string | undefined) {
    this.#beside = markBeside(logPath);
    this.#fallback = markInStateFolder(logPath);
    this.#extra = extra;
  }

  /** Every mark that the log must contain. The remembered one comes last, and has no path. */
  async load(): Promise<Mark[]> {
    const stored = await this.#readAll().catch((error) =>
      this.#remembered !== undefined && ["EMFILE", "ENFILE"].includes(causeCodeOf(error))
        ? []
        : Promise.reject(error),
    );
    const remembered = this.#remembered;
    const isSuperseded = stored[0]?.series !== undefined && stored[0].series !== remembered?.series;
    return remembered === undefined || isSuperseded ? stored : [...stored, remembered];
  }

  /** Moves the marks, as `load` gave them, up to a position in a log that contains them all. */
  async advance(
    marks: readonly Mark[],
    position: Position,
    beforeWriting: () => Promise<void>,
  ): Promise<void> {
    const mark = { ...position, series: marks[0]?.series };
    const isBehind = (...paths: (string | undefined)[]): boolean =>
      !marks.some(({ path, offset }) => path !== undefined && paths.includes(path) && offset >= mark.offset);
    this.#remembered = mark;
    if (isBehind(this.#beside, this.#fallback) || (this.#extra !== undefined && isBehind(this.#extra))) {
      await beforeWriting();
      await this.save(mark);
    }
  }

  /** Starts a new series at this position, whatever the marks were. */
  async reset(position: Position): Promise<void> {
    this.#remembered = { ...position, series: randomUUID() };
    await this.save(this.#remembered);
    if (this.#fallback !== undefined && (await readFile(this.#fallback).catch(ignore))) {
      await writeMark(this.#fallback, this.#remembered);
    }
  }

  async save(mark: Mark): Promise<void> {
    await writeMark(this.#beside, mark).catch(async (error) => {
      if (this.#fallback === undefined || !NOT_WRITABLE.includes(causeCodeOf(error))) {
        throw error;
      }
      await mkdir(dirname(this.#fallback), { recursive: true, mode: 0o700 }).catch(ignore);
      await writeMark(this.#fallback, mark).catch(() => Promise.reject(error));
    });
    if (this.#extra !== undefined) {
      // An authority file is often on a read-only mount.
      await writeMark(this.#extra, mark).catch((error) =>
        NOT_WRITABLE.includes(causeCodeOf(error)) ? undefined : Promise.reject(error),
      );
    }
  }

  async #readAll(): Promise<Mark[]> {
    const absent = ["ENOENT", "ENOTDIR"];
    return [
      ...(await readMark(this.#beside, absent)),
      ...(this.#fallback === undefined ? [] : await readMark(this.#fallback, [...absent, "EACCES"])),
      ...(this.#extra === undefined ? [] : await readMark(this.#extra, absent)),
    ];
  }
}
