// One run of `itls issue`: decide for every name, and only then write.
import { join } from "node:path";
import { ItlsError } from "../../errors.js";
import { issuance, type Ledger } from "../../fleet/ledger.js";
import { writeSecretFile } from "../../fleet/secret-file.js";
import type { Authority } from "../../keys/authority.js";
import type { Holder } from "../../keys/name.js";
import { epochAt } from "../../keys/params.js";
import { SERVICE_NAME } from "../../lifecycle/messages.js";
import { readPublicAuthority } from "../open-authority.js";
import { type Progress, visible } from "../terminal.js";
import { fileNameOf } from "./file-name.js";
import type { Folder } from "./folder.js";
import { type Found, type Issuer, planOf, shapeOf, type Terms } from "./issuer.js";
import type { Entry } from "./names.js";
import type { Pool } from "./pool.js";
import { Problems } from "./problems.js";

export interface Item extends Entry, Holder {
  readonly file: string;
  status: "issued" | "replaced" | "kept" | "revoked";
  lastEpoch: number;
}

export interface Run {
  readonly authority: Authority;
  readonly authorityPath: string;
  readonly ledger: Ledger;
  readonly terms: Terms;
  readonly folder: Folder;
  readonly pool: Pool;
  readonly progress: Progress;
  readonly overwrite: boolean;
  readonly skipRevoked: boolean;
}

/** How many names share a sync of the log. */
const BATCH_PER_THREAD = 64;

function entryFor(authority: Authority, terms: Terms) {
  return issuance("issue", authority, { name: "", ...terms }, planOf(authority, terms));
}

function isRevoked({ authority, ledger, terms }: Run, holder: Holder): boolean {
  try {
    ledger.checkIssuable(authority, holder, terms.nowMs);
    return false;
  } catch (error) {
    if (error instanceof ItlsError && error.code === "revoked") {
      return true;
    }
    throw error;
  }
}

function itemsOf(run: Run, entries: readonly Entry[]): Item[] {
  const problems = new Problems();
  const { lastEpoch } = entryFor(run.authority, run.terms);
  const items = entries.map(({ name, place }): Item => {
    const generation = run.ledger.generationOf(name);
    const status = name !== SERVICE_NAME && isRevoked(run, { name, generation }) ? "revoked" : "issued";
    if (name === SERVICE_NAME) {
      problems.add(place, `${visible(name)} is reserved for the authority's own service.`);
    } else if (status === "revoked" && !run.skipRevoked) {
      problems.add(
        place,
        `${visible(name)} is revoked. Take it out, give --skip-revoked, or use itls replace.`,
      );
    } else if (generation > 0 && run.terms.role !== "client") {
      problems.add(place, `${visible(name)} has been replaced, so it can only be a client.`);
    }
    return { name, generation, place, file: fileNameOf(name), status, lastEpoch };
  });
  problems.throwIfAny("revoked", "Some names cannot be issued.");
  return items;
}

/** What this command makes now, or made before it was interrupted and is still valid: shapes and their last epochs. */
function ownShapes({ authority, terms, folder }: Run): Map<string, number> {
  const epoch = epochAt(authority.masterKeys()[0].authority, terms.nowMs);
  const shapes = [...folder.unfinished, terms.nowMs]
    .map((nowMs) => ({ ...terms, nowMs }))
    .map((each) => [shapeOf(authority, each), entryFor(authority, each).lastEpoch] as const);
  return new Map(shapes.filter(([, lastEpoch]) => lastEpoch >= epoch));
}

/** Settles the item, or returns why its file is in the way. */
function judge(
  run: Run,
  item: Item,
  found: Found | undefined,
  shapes: Map<string, number>,
): string | undefined {
  if (found === undefined) {
    return "is damaged, or is not a credential. Move it away.";
  }
  if (found.name !== item.name || found.domain !== run.authority.domain) {
    return `is the credential of ${visible(found.name)} in ${visible(found.domain)}. Move it away.`;
  }
  const lastEpoch = found.generation === item.generation ? shapes.get(found.shape) : undefined;
  if (lastEpoch === undefined && !run.overwrite) {
    return "has other epochs, other roles, another generation or another authority. To replace it, give --overwrite.";
  }
  item.status = lastEpoch === undefined ? "replaced" : "kept";
  item.lastEpoch = lastEpoch ?? item.lastEpoch;
  return undefined;
}

export async function decide(run: Run, entries: readonly Entry[]): Promise<Item[]> {
  const { folder } = run;
  const items = itemsOf(run, entries);
  const present = items.filter(({ file, status }) => status !== "revoked" && folder.holderOf(file));
  const shapes = ownShapes(run);
  const obstacles = new Map<Item, string>();
  let done = 0;
  await run.pool.each(present, async (item, issuer) => {
    const holder = folder.holderOf(item.file) as string;
    const path = join(folder.path, holder);
    const obstacle =
      holder === item.file
        ? judge(run, item, await issuer.examine(path), shapes)
        : `differs only in case from ${item.file}. Move it away.`;
    if (obstacle !== undefined) {
      obstacles.set(item, `${path} ${obstacle}`);
    }
    run.progress.show(`checked ${++done} of ${present.length} files that are there already`);
  });
  const problems = new Problems();
  for (const item of present.filter((each) => obstacles.has(each))) {
    problems.add(item.place, obstacles.get(item) as string);
  }
  problems.throwIfAny("file-exists", "Some files are in the way.");
  return items;
}

// The log is read after it is written, as `itls revoke` does, so whichever is second sees the other.
async function record(run: Run, batch: readonly Item[]): Promise<void> {
  if ((await readPublicAuthority(run.authorityPath)).params !== run.authority.params) {
    throw new ItlsError(
      "invalid-state",
      "The authority has been rotated meanwhile. Run this again with --overwrite.",
    );
  }
  const entry = entryFor(run.authority, run.terms);
  await run.ledger.log.append(
    batch.map(({ name, generation }) => ({ ...entry, name, generation: generation || undefined })),
  );
  await run.ledger.update();
  for (const item of batch.filter((each) => isRevoked(run, each))) {
    if (!run.skipRevoked) {
      throw new ItlsError(
        "revoked",
        `${visible(item.name)} has just been revoked. To go on, give --skip-revoked.`,
      );
    }
    item.status = "revoked";
  }
}

function progressText(done: number, total: number, elapsedMs: number): string {
  const left = Math.ceil(((total - done) * elapsedMs) / done / 1000);
  const rate = ((done * 1000) / elapsedMs).toFixed(1);
  return `issued ${done} of ${total}, ${rate} a second, ${left < 120 ? `${left} s` : `${Math.round(left / 60)} min`} left`;
}

/** Returns how many files it had still to write when it was stopped. */
export async function write(run: Run, items: readonly Item[], stopping: AbortSignal): Promise<number> {
  const { folder, pool } = run;
  const wanted = items.filter(({ status }) => status === "issued" || status === "replaced");
  const size = BATCH_PER_THREAD * pool.size;
  const startMs = performance.now();
  let done = 0;
  const writeOne = async ({ name, generation, file, status }: Item, issuer: Issuer): Promise<void> => {
    if (status !== "revoked") {
      await writeSecretFile(join(folder.path, file), await issuer.issue({ name, generation }), {
        overwrite: status === "replaced",
      });
    }
    run.progress.show(progressText(++done, wanted.length, performance.now() - startMs));
  };
  await folder.begin(run.terms.nowMs);
  for (let at = 0; at < wanted.length && !stopping.aborted; at += size) {
    const batch = wanted.slice(at, at + size);
    await record(run, batch);
    await pool.each(batch, writeOne, stopping);
  }
  if (done === wanted.length) {
    await folder.finish();
  }
  return wanted.length - done;
}
