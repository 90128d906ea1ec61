// The folder that credentials go to: what it holds already, and the mark of a run that has not finished.
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import {
  codeOf,
  fileFailure,
  isAbandonedDraft,
  readInputFile,
  writeSecretFile,
} from "../../fleet/secret-file.js";
import { damaged, type FileKind, readKeyFile, writeKeyFile } from "../../keys/key-file.js";

const MARK_NAME = ".itls-unfinished";
const MARK: FileKind = {
  format: "itls-unfinished",
  noun: `file ${MARK_NAME} in the output folder`,
  code: "file-failed",
  remedy: "Delete it.",
};

export class Folder {
  readonly path: string;
  /** When each unfinished run started, in milliseconds. An epoch may have ended since. */
  readonly unfinished: readonly number[];
  /** By lower case, so that a folder made on Linux can be copied to macOS or Windows. */
  readonly #files: Map<string, string>;

  private constructor(path: string, files: readonly string[], unfinished: readonly number[]) {
    this.path = path;
    this.unfinished = unfinished;
    this.#files = new Map(files.map((file) => [file.toLowerCase(), file]));
  }

  /** Writes nothing. */
  static async read(path: string): Promise<Folder> {
    const files = await readdir(path).catch((error) =>
      codeOf(error) === "ENOENT" ? ([] as string[]) : fileFailure(`use the folder ${path}`)(error),
    );
    if (!files.includes(MARK_NAME)) {
      return new Folder(path, files, []);
    }
    const { started } = readKeyFile(MARK, await readInputFile(join(path, MARK_NAME), "file"));
    if (!Array.isArray(started) || !started.every((time) => Number.isSafeInteger(time) && time >= 0)) {
      throw damaged(MARK, "has no list of times");
    }
    return new Folder(path, files, started);
  }

  /** The file that has this name, in any case. */
  holderOf(file: string): string | undefined {
    return this.#files.get(file.toLowerCase());
  }

  async begin(nowMs: number): Promise<void> {
    await mkdir(this.path, { recursive: true, mode: 0o700 }).catch(
      fileFailure(`make the folder ${this.path}`),
    );
    for (const file of [...this.#files.values()].filter(isAbandonedDraft)) {
      await this.#remove(file);
    }
    const text = writeKeyFile(MARK, { started: [...this.unfinished, nowMs] });
    await writeSecretFile(join(this.path, MARK_NAME), text, { overwrite: true });
  }

  finish(): Promise<void> {
    return this.#remove(MARK_NAME);
  }

  #remove(file: string): Promise<void> {
    const path = join(this.path, file);
    return rm(path, { force: true }).catch(fileFailure(`remove ${path}`));
  }
}
