// The file of the authority's log. FleetLog decides whether it can be trusted.
import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, fsync, openSync, read } from "node:fs";
import { open, stat } from "node:fs/promises";
import { promisify } from "node:util";
import { ItlsError } from "../errors.js";
import { syncFolderOf } from "../stores/sync-folder.js";
import { ignore } from "../util/async.js";
import { BadLine, type LogEntry, parseLine, parseUnfinishedLine } from "./log-entry.js";
import { codeOf } from "./secret-file.js";

/** A place in one log. Its fingerprint tells a log that has grown since from one that was replaced. */
export interface Position {
  readonly offset: number;
  readonly fingerprint: string;
}

export interface Cursor extends Position {
  /** How many lines come before it. */
  readonly line: number;
}

export interface FileState {
  readonly size: number;
  /** Changes whenever the file does. */
  readonly stamp: string;
}

const CHUNK_SIZE = 256 * 1024;
const MAX_LINE_SIZE = 64 * 1024;
const FINGERPRINT_SIZE = 1024;
const NEWLINE = 0x0a;

const readAt = promisify(read);
const forgotten = new FinalizationRegistry<number>((descriptor) => closeSync(descriptor));

/**
 * It keeps its descriptor, so that a gateway whose clients hold all the others still reads that one of them is
 * revoked. Its caller uses one method at a time, and `refresh` first.
 */
export class LogFile {
  readonly path: string;
  #descriptor: number | undefined;

  constructor(path: string) {
    this.path = path;
  }

  /** Moves to the file that has the path now. Resolves to undefined if there is none. */
  async refresh(): Promise<FileState | undefined> {
    const named = await stat(this.path, { bigint: true }).catch((error) =>
      codeOf(error) === "ENOENT" ? undefined : Promise.reject(error),
    );
    if (named === undefined) {
      return undefined;
    }
    if (!named.isFile()) {
      throw new Error("it is not a file");
    }
    const held = this.#descriptor === undefined ? undefined : fstatSync(this.#descriptor, { bigint: true });
    if (held?.ino !== named.ino || held.dev !== named.dev) {
      // Both calls block, so that no new connection can take the descriptor in between.
      this.close();
      this.#descriptor = openSync(this.path, "r");
      forgotten.register(this, this.#descriptor, this);
    }
    const { dev, ino, size, ctimeNs } = fstatSync(this.#descriptor as number, { bigint: true });
    return { size: Number(size), stamp: `${dev} ${ino} ${size} ${ctimeNs}` };
  }

  async positionAt(offset: number): Promise<Position> {
    const start = Math.max(0, offset - FINGERPRINT_SIZE);
    const bytes = await this.#read(start, offset - start);
    return { offset, fingerprint: createHash("sha256").update(bytes).digest("base64url") };
  }

  async contains({ offset, fingerprint }: Position): Promise<boolean> {
    return (
      Number.isSafeInteger(offset) &&
      offset >= 0 &&
      (await this.positionAt(offset)).fingerprint === fingerprint
    );
  }

  /**
   * Gives `each` the entries from the cursor, or from the top, up to `size`. It stops early, after a chunk, once
   * `isFull`. An unfinished last line is given now, if it is whole, and again next time.
   */
  async scan(
    from: Cursor | undefined,
    size: number,
    each: (entry: LogEntry) => void,
    isFull = (): boolean => false,
  ): Promise<Cursor & { more: boolean }> {
    let { offset = 0, line = 0 } = from ?? {};
    let more = offset < size;
    try {
      while (more && !isFull()) {
        const chunk = await this.#readChunk(offset, size);
        const whole = chunk.lastIndexOf(NEWLINE) + 1;
        if (whole === 0 && chunk.length > MAX_LINE_SIZE) {
          throw new BadLine();
        }
        if (whole === 0) {
          parseUnfinishedLine(chunk.toString()).forEach(each);
        } else {
          for (const text of chunk.toString("utf8", 0, whole - 1).split("\n")) {
            parseLine(text).forEach(each);
            line++;
          }
        }
        offset += whole;
        more = whole > 0 && offset < size;
      }
    } catch (error) {
      throw error instanceof BadLine ? this.#unreadable(line + 1, error) : error;
    }
    return { ...(offset === from?.offset ? from : await this.positionAt(offset)), line, more };
  }

  /** Resolves when the bytes are on the disk. */
  async append(bytes: Buffer, { create }: { create: boolean }): Promise<void> {
    const flags = constants.O_WRONLY | constants.O_APPEND | (create ? constants.O_CREAT : 0);
    const file = await open(this.path, flags, 0o600);
    try {
      // One write, so that those of two processes cannot interleave.
      if ((await file.write(bytes)).bytesWritten < bytes.length) {
        throw new Error("the disk took only part of an entry");
      }
      await file.sync();
    } finally {
      await file.close();
    }
    if (create) {
      await syncFolderOf(this.path);
    }
  }

  /** Flushes what other processes have written. Windows cannot do so through a reader's descriptor. */
  sync(): Promise<void> {
    return promisify(fsync)(this.#descriptor as number).catch(ignore);
  }

  close(): void {
    if (this.#descriptor !== undefined) {
      forgotten.unregister(this);
      closeSync(this.#descriptor);
      this.#descriptor = undefined;
    }
  }

  // A copy that is written over the log empties it first. What has been read by then must not pass for all of it.
  async #readChunk(offset: number, end: number): Promise<Buffer> {
    const size = Math.min(CHUNK_SIZE, end - offset);
    const chunk = await this.#read(offset, size);
    if (chunk.length < size) {
      throw new ItlsError("file-failed", `The log ${this.path} was cut short while it was being read.`);
    }
    return chunk;
  }

  async #read(position: number, size: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(size);
    const { bytesRead } = await readAt(this.#descriptor as number, buffer, 0, size, position);
    return buffer.subarray(0, bytesRead);
  }

  #unreadable(line: number, { version }: BadLine): ItlsError {
    const problem =
      version === undefined
        ? `is damaged at line ${line}. Restore it from a backup.`
        : `has version ${version} at line ${line}. Upgrade itls to read it.`;
    return new ItlsError("file-failed", `The log ${this.path} ${problem}`);
  }
}
