import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, ItlsError, invalidArgument } from "../errors.js";
import type { Revocation } from "../keys/revocation.js";
import {
  type RevocationPage,
  type RevocationReader,
  type RevocationSource,
  revocationsOf,
} from "../keys/revocation-source.js";
import { ignore } from "../util/async.js";
import { checkOptions } from "../util/options.js";
import { authorityId, collectAuthorities, formatLines, type LogEntry, type LogEvent } from "./log-entry.js";
import { type Cursor, type FileState, LogFile } from "./log-file.js";
import { LogMarks, type Mark } from "./log-marks.js";

export interface FleetLogOptions {
  /** A second file for the log's high-water mark, in a place that is not restored together with the log. */
  mark?: string | URL | undefined;
}

/** The file, and the marks that it has been compared with. */
interface Inspection {
  readonly state: FileState | undefined;
  readonly marks: readonly Mark[];
  /** Set if the file lacks what a mark has seen. */
  readonly loss: ItlsError | undefined;
}

const PAGE_SIZE = 10_000;
const MAX_MARKING_ROUNDS = 5;

function pathOf(path: unknown, what: string): string {
  if (path === "" || (typeof path !== "string" && !(path instanceof URL))) {
    throw invalidArgument(`${what} takes the path of a file.`);
  }
  return resolve(typeof path === "string" ? path : fileURLToPath(path));
}

function formatCursor({ fingerprint, offset, line }: Cursor): string {
  return `${fingerprint} ${offset} ${line}`;
}

/**
 * The authority's log (docs/issuing.md#the-log). It has a line of JSON for each event, is only ever appended to,
 * and holds no secret. Any number of processes on one machine may write it. The first service or call that uses it
 * binds it to an authority. A log that is missing, is empty, has lost entries or is another authority's fails with
 * `file-failed`, since it may hide a revocation.
 */
export class FleetLog implements RevocationSource {
  readonly path: string;
  readonly #file: LogFile;
  readonly #marks: LogMarks;
  /** The ids of the authorities that `readRevocations` has seen named. */
  readonly #authorities = new Set<string>();
  /** The file's stamp when the marks last stood at its end. Until that changes, they need not be read. */
  #markedStamp: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(path: string | URL, options: FleetLogOptions = {}) {
    checkOptions(options, ["mark"], "FleetLog");
    this.path = pathOf(path, "FleetLog");
    this.#file = new LogFile(this.path);
    this.#marks = new LogMarks(
      this.path,
      options.mark === undefined ? undefined : pathOf(options.mark, "mark"),
    );
  }

  /**
   * Resolves when the events are on the disk. It starts the log if there is none and no mark shows that there was
   * one, so `append([])` starts a log and changes none that exists.
   */
  append(events: readonly LogEvent[], nowMs = Date.now()): Promise<void> {
    return this.#inTurn("written", async () => {
      const { state, loss } = await this.#inspect();
      if (loss !== undefined) {
        throw loss;
      }
      const entries: readonly LogEvent[] =
        events.length === 0 && !state?.size ? [{ event: "start" }] : events;
      await this.#write(formatLines(entries, nowMs), state);
    });
  }

  /**
   * Gives `each` the entries after the cursor, and resolves to the next cursor. If the log has been recovered from
   * another copy since, it calls `rewound` and starts again from the top.
   */
  read(cursor: string | undefined, each: (entry: LogEntry) => void, rewound?: () => void): Promise<string> {
    return this.#inTurn("read", async () => {
      const inspection = await this.#inspect();
      const { size } = this.#checkWhole(inspection);
      const from = await this.#locate(cursor);
      if (cursor !== undefined && from === undefined) {
        rewound?.();
      }
      const next = await this.#file.scan(from, size, each);
      await this.#markIfAble(inspection);
      return formatCursor(next);
    });
  }

  /** Unlike `append`, this never starts a log: a gateway with a mistyped path would then let everyone in. */
  async addRevocations(revocations: readonly Revocation[]): Promise<void> {
    const events = revocations
      .flatMap(revocationsOf)
      .map((revocation) => ({ event: "revoke", revocation }) as const);
    await this.#inTurn("written", async () => {
      await this.#write(formatLines(events, Date.now()), this.#checkWhole(await this.#inspect()));
    });
  }

  /** A page has about 10,000 revocations at most. While `more` is true, another is waiting. */
  readRevocations(
    cursor: string | undefined,
    reader?: RevocationReader,
  ): Promise<RevocationPage & { readonly more: boolean }> {
    return this.#inTurn("read", async () => {
      const inspection = await this.#inspect();
      // A reader that is already running loses nothing by learning from a log that cannot be trusted, and must not
      // miss new revocations. It gets those, but never a last page, which would say that it has them all.
      const isSalvaging = cursor !== undefined && inspection.loss !== undefined;
      const { size } = (isSalvaging && inspection.state) || this.#checkWhole(inspection);
      const from = await this.#locate(cursor);
      const revocations: Revocation[] = [];
      const collect = (entry: LogEntry): void => {
        collectAuthorities(entry, this.#authorities);
        if (entry.event === "revoke") {
          revocations.push(entry.revocation);
        }
      };
      const next = await this.#file.scan(from, size, collect, () => revocations.length >= PAGE_SIZE);
      const problem = inspection.loss ?? this.#foreignTo(reader);
      if (problem !== undefined && next.offset === (from?.offset ?? 0)) {
        throw problem;
      }
      const more = next.more || problem !== undefined;
      if (!more) {
        await this.#markIfAble(inspection);
      }
      return { revocations, cursor: formatCursor(next), more };
    });
  }

  /**
   * Closes the log's descriptor, which is held so that the log can still be read when the process has no other
   * left. The next use opens the file again.
   */
  close(): Promise<void> {
    return this.#inTurn("read", async () => this.#file.close());
  }

  /** @internal Whether it is an empty file, and no mark shows that it was ever more. */
  isBlank(): Promise<boolean> {
    return this.#inTurn("read", async () => {
      const { state, loss } = await this.#inspect();
      return state?.size === 0 && loss === undefined;
    });
  }

  /** @internal Takes the log as it is, or starts one, whatever the marks say. It must not be damaged. */
  reset(event: LogEvent, each: (entry: LogEntry) => void = ignore): Promise<void> {
    return this.#inTurn("written", async () => {
      const before = await this.#file.refresh();
      if (before !== undefined) {
        await this.#file.scan(undefined, before.size, each);
      }
      await this.#file.append(formatLines([event], Date.now()), { create: true });
      const state = await this.#file.refresh();
      await this.#marks.reset(await this.#file.positionAt(state?.size ?? 0));
    });
  }

  async #locate(cursor: string | undefined): Promise<Cursor | undefined> {
    const [fingerprint = "", offset, line] = cursor?.split(" ") ?? [];
    const place = { fingerprint, offset: Number(offset), line: Number(line) };
    return (await this.#file.contains(place)) ? place : undefined;
  }

  // The marks are read before the file's size, so that another process's append cannot put them ahead of it.
  async #inspect(): Promise<Inspection> {
    const before = await this.#file.refresh();
    if (before !== undefined && before.stamp === this.#markedStamp) {
      return { state: before, marks: [], loss: undefined };
    }
    const marks = await this.#marks.load();
    const state = await this.#file.refresh();
    for (const mark of marks) {
      if (state === undefined || !(await this.#file.contains(mark))) {
        if (mark.path === undefined) {
          // The marks on the disk have gone back with the log, and only this process knows better.
          await this.#marks.save(mark).catch(ignore);
        }
        return { state, marks, loss: this.#lossOf(state, mark) };
      }
    }
    return { state, marks, loss: undefined };
  }

  #lossOf(state: FileState | undefined, { offset, path = "this process" }: Mark): ItlsError {
    const shorter = state?.size === 0 ? "is empty" : "is an older copy, or has been cut short";
    const changed = state !== undefined && state.size >= offset ? "has been edited or replaced" : shorter;
    return new ItlsError(
      "file-failed",
      `The log ${this.path} ${state === undefined ? "is missing" : changed}, so it may hide a revocation: ${path} ` +
        `has seen ${offset} bytes of it. Put the whole log back, and never rotate it. If that log is lost, run ` +
        `"itls log recover"; a gateway with a copy of its own must then be stopped and have its mark deleted.`,
    );
  }

  #foreignTo(reader: RevocationReader | undefined): ItlsError | undefined {
    const accepted = [...(reader?.authorities ?? [])].map((params) => authorityId({ params }));
    const isUnknown = accepted.length === 0 || this.#authorities.size === 0;
    if (isUnknown || accepted.some((id) => this.#authorities.has(id))) {
      return undefined;
    }
    const message = `The log ${this.path} belongs to another authority than ${accepted.join(" or ")}.`;
    return new ItlsError("file-failed", `${message} Give the right log.`);
  }

  #checkWhole({ state, loss }: Inspection): FileState {
    if (loss !== undefined) {
      throw loss;
    }
    if (state === undefined) {
      throw new ItlsError(
        "file-failed",
        `The log ${this.path} cannot be read: there is no such file. Correct the path, or put the log back. ` +
          `If the authority has never had one, run "itls log start".`,
      );
    }
    if (state.size === 0) {
      throw new ItlsError(
        "file-failed",
        `The log ${this.path} is empty, so it may hide a revocation. Put the whole log back. ` +
          `If it has never had an entry, run "itls log start".`,
      );
    }
    return state;
  }

  async #write(bytes: Buffer, state: FileState | undefined): Promise<void> {
    await this.#file.append(bytes, { create: state === undefined });
    this.#markedStamp = undefined;
    await this.#mark();
  }

  // A reader that can write no mark still has the one in its memory. It tries again at the next change.
  async #markIfAble({ state }: Inspection): Promise<void> {
    if (state?.stamp !== this.#markedStamp) {
      await this.#mark().catch(() => {
        this.#markedStamp = state?.stamp;
      });
    }
  }

  // If the log grows meanwhile, this may have overwritten another process's later mark, so it goes round again. If
  // the log keeps growing, its other writers are still moving the mark.
  async #mark(): Promise<void> {
    for (let round = 0; round < MAX_MARKING_ROUNDS; round++) {
      const inspection = await this.#inspect();
      const { size, stamp } = this.#checkWhole(inspection);
      if (stamp === this.#markedStamp) {
        return;
      }
      // A power cut must not leave a mark ahead of the log.
      await this.#marks.advance(inspection.marks, await this.#file.positionAt(size), () => this.#file.sync());
      this.#markedStamp = stamp;
    }
  }

  #inTurn<T>(verb: "read" | "written", action: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(action).catch((cause) => {
      const message = `The log ${this.path} cannot be ${verb}: ${describe(cause)}`;
      throw cause instanceof ItlsError ? cause : new ItlsError("file-failed", message, { cause });
    });
    // Windows has no limit on descriptors to guard against, and cannot replace a file that is open.
    this.#queue = done.catch(ignore).then(() => process.platform === "win32" && this.#file.close());
    return done;
  }
}
