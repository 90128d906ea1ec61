import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { ignore } from "../util/async.js";

/** Makes a new name outlast a power cut. Windows and some network file systems cannot sync a folder. */
export async function syncFolderOf(path: string): Promise<void> {
  const folder = await open(dirname(path), "r").catch(ignore);
  await folder?.sync().catch(ignore);
  await folder?.close();
}
