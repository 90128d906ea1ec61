// A lock between processes is a folder that holds one file, named for its owner. A rename onto a folder
// succeeds only while that is missing or empty, so taking the lock is atomic. Breaking it means deleting a
// dead owner's file, which cannot harm a new owner however many waiters try at once.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hashOf, withScratch } from "./files.mjs";
import { say } from "./report.mjs";

const HEARTBEAT_MS = 5000;
// A process id says nothing about another machine or container, and it may have been reused since.
const SILENCE_MS = 120_000;
const HOST = hashOf(hostname());

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === "EPERM";
  }
}

function isAbandoned(claim) {
  const [host, pid] = basename(claim).split(".");
  if (host === HOST && !isRunning(Number(pid))) return true;
  return Date.now() - (statSync(claim, { throwIfNoEntry: false })?.mtimeMs ?? 0) > SILENCE_MS;
}

function tryToTake(lock, owner) {
  return withScratch(dirname(lock), (scratch) => {
    writeFileSync(join(scratch, owner), "");
    try {
      renameSync(scratch, lock);
      return true;
    } catch (error) {
      if (error.code === "ENOTEMPTY" || error.code === "EEXIST") return false;
      throw error;
    }
  });
}

/** Runs `work` while no other process works on `path`. */
export async function withLock(path, work) {
  const lock = `${path}.lock`;
  const owner = `${HOST}.${process.pid}.${randomUUID()}`;
  for (let attempt = 0; !(await tryToTake(lock, owner)); attempt++) {
    if (attempt === 2) say(`waiting for another run to finish with ${path}`);
    for (const name of readdirSync(lock)) {
      if (isAbandoned(join(lock, name))) rmSync(join(lock, name), { force: true });
    }
    await sleep(200);
  }
  const claim = join(lock, owner);
  const beat = () => existsSync(claim) && utimesSync(claim, new Date(), new Date());
  const heartbeat = setInterval(beat, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(claim, { force: true });
  }
}

/**
 * Has `fill` create `folder` unless an earlier run finished doing so. A conda environment cannot be moved,
 * so the folder is made in place, and a marker tells a whole one from what an interrupted run left.
 */
export async function createOnce(folder, fill) {
  const marker = join(folder, ".complete");
  if (existsSync(marker)) return folder;
  await withLock(folder, async () => {
    if (existsSync(marker)) return;
    rmSync(folder, { recursive: true, force: true });
    await fill(folder);
    writeFileSync(marker, "");
  });
  return folder;
}

export const isCreated = (folder) => existsSync(join(folder, ".complete"));
