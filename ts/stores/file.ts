import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, readdir, readFile, rename, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { asItlsError, ItlsError, invalidArgument } from "../errors.js";
import type { Revocation } from "../keys/revocation.js";
import type { RevocationPage } from "../keys/revocation-source.js";
import type { Store } from "../options/store.js";
import { fromBase64Url, toBase64Url } from "../util/bytes.js";
import { type Publication, publishNew, unless } from "./publish-new.js";
import { StoredRevocations } from "./stored-revocations.js";
import { syncFolderOf } from "./sync-folder.js";

interface Entry {
  readonly value: Uint8Array;
  readonly isLive: boolean;
  /** Tells this writing of the key from every other. */
  readonly id: string;
}

const FORMAT = "itls-store-entry";
const VERSION = 1;
const ENTRY_NAME = /^[0-9a-f]{64}\.json$/;
const SCRAP_NAME = /^[0-9a-f]{64}\.json\.[0-9a-f-]{36}\.(new|new-folder|taken|claim)$/;
const SWEEP_INTERVAL_MS = 3_600_000;

function parseEntry(text: string, path: string): Entry {
  let json: Record<string, unknown> | undefined;
  try {
    json = JSON.parse(text.trim());
  } catch {}
  if (json?.format === FORMAT && typeof json.version === "number" && json.version > VERSION) {
    throw new ItlsError("store-failed", `${path} has version ${json.version}. Upgrade itls to read it.`);
  }
  const value = fromBase64Url(json?.value);
  const { expires, id } = json ?? {};
  const hasExpiry = expires === null || typeof expires === "number";
  const hasId = typeof id === "string" && /^[0-9a-f-]{36}$/.test(id);
  if (json?.format !== FORMAT || value === undefined || !hasExpiry || !hasId) {
    throw new ItlsError("store-failed", `${path} is damaged. Delete it to go on without it.`);
  }
  return { value, id, isLive: expires === null || expires > Date.now() };
}

/**
 * Keeps tickets and revocations across restarts, in a folder with one file for each entry. Any number of processes may share
 * it: each change is one rename or link. It also works on a disk that has no links.
 */
export class FileStore implements Store {
  readonly #folder: string;
  readonly #revocations = new StoredRevocations(this);
  #sweptAt = -Infinity;

  /** The folder is made at the first write. */
  constructor(folder: string | URL) {
    if (folder === "" || (typeof folder !== "string" && !(folder instanceof URL))) {
      throw invalidArgument("FileStore takes the path of a folder.");
    }
    this.#folder = resolve(typeof folder === "string" ? folder : fileURLToPath(folder));
  }

  put(key: string, value: Uint8Array, ttlMs: number): Promise<void> {
    const encoded = toBase64Url(value);
    return this.#at(key, (path) => this.#withDraft(path, encoded, ttlMs, (draft) => rename(draft, path)));
  }

  peek(key: string): Promise<Uint8Array | undefined> {
    return this.#at(key, async (path) => {
      const entry = await this.#read(path);
      return entry?.isLive ? entry.value : undefined;
    });
  }

  take(key: string): Promise<Uint8Array | undefined> {
    return this.#at(key, async (path) => {
      const mine = `${path}.${randomUUID()}.taken`;
      try {
        await unless(["ENOENT"], undefined, rename(path, mine));
        const entry = await this.#read(mine, path);
        return entry?.isLive ? entry.value : undefined;
      } finally {
        await rm(mine, { force: true });
      }
    });
  }

  add(key: string, value: Uint8Array, ttlMs: number): Promise<boolean> {
    const encoded = toBase64Url(value);
    return this.#at(key, async (path) => {
      await this.#removeIfExpired(path);
      let outcome: Publication;
      do {
        outcome = await this.#withDraft(path, encoded, ttlMs, (draft) => publishNew(draft, path));
      } while (outcome === "evicted");
      return outcome === "published";
    });
  }

  addRevocations(revocations: readonly Revocation[]): Promise<void> {
    return this.#revocations.addRevocations(revocations);
  }

  readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    return this.#revocations.readRevocations(cursor);
  }

  // Keys hold names that anyone may have chosen, so only their hash is used in a path.
  async #at<T>(key: string, action: (path: string) => Promise<T>): Promise<T> {
    try {
      return await action(join(this.#folder, `${createHash("sha256").update(key).digest("hex")}.json`));
    } catch (cause) {
      throw asItlsError(cause, "store-failed", `The store in the folder ${this.#folder} failed`);
    }
  }

  async #read(path: string, shownPath = path): Promise<Entry | undefined> {
    const text = await unless(["ENOENT"], undefined, readFile(path, "utf8"));
    return text === undefined ? undefined : parseEntry(text, shownPath);
  }

  /** Writes the entry whole under another name, for `publish` to put in place. */
  async #withDraft<T>(
    path: string,
    encoded: string,
    ttlMs: number,
    publish: (draft: string) => Promise<T>,
  ): Promise<T> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await this.#sweepSometimes();
    const id = randomUUID();
    const draft = `${path}.${id}.new`;
    const expires = ttlMs === Infinity ? null : Date.now() + ttlMs;
    try {
      const file = await open(draft, "wx", 0o600);
      try {
        await file.writeFile(
          `${JSON.stringify({ format: FORMAT, version: VERSION, id, expires, value: encoded })}\n`,
        );
        await file.sync();
      } finally {
        await file.close();
      }
      const result = await publish(draft);
      // Or a power cut could undo it, and what was recorded as seen would be accepted again.
      await syncFolderOf(path);
      return result;
    } finally {
      await rm(draft, { force: true });
    }
  }

  // Of two processes that both saw it expired, the slower would otherwise remove what the faster has added.
  async #removeIfExpired(path: string): Promise<void> {
    const entry = await this.#read(path);
    if (entry === undefined || entry.isLive) {
      return;
    }
    const claim = await unless(["EEXIST"], undefined, open(`${path}.${entry.id}.claim`, "wx", 0o600));
    if (claim !== undefined) {
      await claim.close();
      if ((await this.#read(path))?.id === entry.id) {
        await rm(path, { force: true });
      }
    }
  }

  // Touches only files with this store's own kinds of name, and leaves a damaged one for its reader to report.
  async #sweepSometimes(): Promise<void> {
    if (performance.now() - this.#sweptAt < SWEEP_INTERVAL_MS) {
      return;
    }
    this.#sweptAt = performance.now();
    for (const name of await readdir(this.#folder)) {
      const path = join(this.#folder, name);
      try {
        if (ENTRY_NAME.test(name)) {
          await this.#removeIfExpired(path);
        } else if (SCRAP_NAME.test(name) && Date.now() - (await stat(path)).ctimeMs > SWEEP_INTERVAL_MS) {
          await rm(path, { recursive: true });
        }
      } catch {}
    }
  }
}
