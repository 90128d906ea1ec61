import { createHash } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Role } from "../engine/abi.js";
import { describe, ItlsError, invalidArgument } from "../errors.js";
import type { Revocation } from "../keys/revocation.js";
import { type RevocationPage, type RevocationSource, revocationsOf } from "../keys/revocation-source.js";

/** What a name may be given. `validFor` is in seconds; without it, each role's default applies. */
export interface Grant {
  readonly domain: string;
  readonly name: string;
  readonly role: Role | "both";
  readonly validFor?: number | undefined;
}

export interface Issuance extends Grant {
  readonly event: "issue" | "enrol" | "renew";
  /** The authority's id, in hex. */
  readonly authority: string;
  readonly firstEpoch: number;
  readonly lastEpoch: number;
  readonly token?: string | undefined;
  readonly remoteAddress?: string | undefined;
}

export type LogEvent =
  | Issuance
  | (Grant & {
      readonly event: "token";
      readonly token: string;
      readonly authority: string;
      readonly expiresAt: string;
    })
  | { readonly event: "token-used"; readonly token: string; readonly cancelled?: true }
  | { readonly event: "revoke"; readonly revocation: Revocation; readonly reason?: string | undefined }
  | {
      readonly event: "rotate";
      readonly authority: string;
      readonly predecessor: string;
      readonly overlapEndsAt: string;
      readonly compromised?: boolean | undefined;
    };

export type LogEntry = LogEvent & { readonly time: string };

const FORMAT = "itls-log";
const VERSION = 1;
const START = `{"format":"${FORMAT}",`;
const CHUNK_SIZE = 256 * 1024;
const MAX_LINE_SIZE = 64 * 1024;
const NEWLINE = 0x0a;
const PRINT_SIZE = 1024;

/** Whether this is what writes leave that were each torn within START. */
function isTornStart(text: string): boolean {
  return text.split(/(?=\{)/).every((piece) => START.startsWith(piece));
}

/** Tells a log that has grown from one that was restored or replaced, in place or not. */
async function printBefore(file: FileHandle, offset: number): Promise<string> {
  const size = Math.min(offset, PRINT_SIZE);
  const { buffer } = await file.read(Buffer.alloc(size), { position: offset - size });
  return createHash("sha256").update(buffer).digest("base64url");
}

/**
 * The authority's record: a line of JSON for each event, only ever appended to. It holds no secret. Any number of
 * processes on one machine may write it.
 */
export class FleetLog implements RevocationSource {
  readonly path: string;

  constructor(path: string | URL) {
    if (path === "" || (typeof path !== "string" && !(path instanceof URL))) {
      throw invalidArgument("FleetLog takes the path of a file.");
    }
    this.path = resolve(typeof path === "string" ? path : fileURLToPath(path));
  }

  /** Resolves when they are on the disk. Makes the file if there is none. */
  async append(events: readonly LogEvent[], nowMs = Date.now()): Promise<void> {
    const time = new Date(nowMs).toISOString();
    const lines = events.map(
      (event) => `${JSON.stringify({ format: FORMAT, version: VERSION, time, ...event })}\n`,
    );
    const bytes = Buffer.from(lines.join(""));
    await this.#withFile("a", async (file) => {
      // One write, so that those of two processes cannot interleave.
      if ((await file.write(bytes)).bytesWritten < bytes.length) {
        throw new Error("the disk took only part of an entry");
      }
      await file.sync();
    });
  }

  /**
   * Gives `each` the entries after the cursor, and resolves to the next cursor. If the file has been replaced, it
   * starts again from the top. A missing or damaged log is an error, since it may hide a revocation.
   */
  read(cursor: string | undefined, each: (entry: LogEntry) => void): Promise<string> {
    return this.#withFile("r", async (file) => {
      const { size } = await file.stat();
      const [print, lastOffset, lastLine] = cursor?.split(" ") ?? [];
      const hasGrown = cursor !== undefined && print === (await printBefore(file, Number(lastOffset)));
      let [offset, line] = hasGrown ? [Number(lastOffset), Number(lastLine)] : [0, 0];
      while (offset < size) {
        const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(CHUNK_SIZE, size - offset)), {
          position: offset,
        });
        const whole = buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1;
        if (whole === 0) {
          this.#readUnfinished(buffer.toString("utf8", 0, bytesRead), line + 1, each);
          break;
        }
        for (const text of buffer.toString("utf8", 0, whole - 1).split("\n")) {
          this.#parse(text, ++line).forEach(each);
        }
        offset += whole;
      }
      return `${hasGrown && offset === Number(lastOffset) ? print : await printBefore(file, offset)} ${offset} ${line}`;
    });
  }

  addRevocations(revocations: readonly Revocation[]): Promise<void> {
    return this.append(
      revocations.flatMap(revocationsOf).map((revocation) => ({ event: "revoke", revocation })),
    );
  }

  async readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    const revocations: Revocation[] = [];
    const next = await this.read(
      cursor,
      (entry) => entry.event === "revoke" && revocations.push(entry.revocation),
    );
    return { revocations, cursor: next };
  }

  // It is being written, was torn by a crash, or has lost its newline to an editor. It is read again next time.
  #readUnfinished(text: string, line: number, each: (entry: LogEntry) => void): void {
    if (text.length > MAX_LINE_SIZE) {
      throw this.#damaged(line);
    }
    if (text.trimEnd().endsWith("}") || !(text.includes(START) || isTornStart(text.trim()))) {
      this.#parse(text, line, true).forEach(each);
    }
  }

  // A write that a crash has torn was never reported as done, and the next entry follows it on the same line.
  // Inside a JSON string the quotes of START would be escaped, so no name can hold it.
  #parse(text: string, line: number, mayBeTorn = false): LogEntry[] {
    const [before = "", ...pieces] = text.trim().split(START);
    if (!isTornStart(before.replaceAll("\0", "")) || (before !== "" && pieces.length === 0)) {
      throw this.#damaged(line);
    }
    return pieces.flatMap((piece, index) => {
      let entry: LogEntry & { version?: unknown };
      try {
        entry = JSON.parse(`{${piece}`);
      } catch {
        if (mayBeTorn || index < pieces.length - 1) {
          return [];
        }
        throw this.#damaged(line);
      }
      if (typeof entry.version !== "number") {
        throw this.#damaged(line);
      }
      if (entry.version !== VERSION) {
        const problem = `has version ${entry.version} at line ${line}. Upgrade itls to read it.`;
        throw new ItlsError("file-failed", `The log ${this.path} ${problem}`);
      }
      return entry;
    });
  }

  #damaged(line: number): ItlsError {
    return new ItlsError(
      "file-failed",
      `The log ${this.path} is damaged at line ${line}. Restore it from a backup.`,
    );
  }

  async #withFile<T>(flags: "r" | "a", action: (file: FileHandle) => Promise<T>): Promise<T> {
    try {
      const file = await open(this.path, flags, 0o600);
      return await action(file).finally(() => file.close());
    } catch (cause) {
      const message = `The log ${this.path} cannot be ${flags === "r" ? "read" : "written"}: ${describe(cause)}`;
      throw cause instanceof ItlsError ? cause : new ItlsError("file-failed", message, { cause });
    }
  }
}
