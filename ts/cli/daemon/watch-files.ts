import { stat } from "node:fs/promises";
import { describe } from "../../errors.js";
import { Timer } from "../../util/timer.js";
import type { Journal } from "./journal.js";

const WATCH_MS = 300;

/** Calls `reload` when a file has changed, however it was replaced, and at SIGHUP. Returns a function that stops. */
export async function watchFiles(
  paths: readonly string[],
  journal: Journal | undefined,
  reload: () => Promise<void>,
): Promise<() => void> {
  const timer = new Timer("background");
  const stamp = (path: string): Promise<string> =>
    stat(path).then(
      ({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`,
      () => "",
    );
  const stamps = async (): Promise<string> => (await Promise.all(paths.map(stamp))).join();
  let seen = await stamps();
  let isStopped = false;
  const forget = (): void => {
    seen = "?";
  };
  const check = async (): Promise<void> => {
    const now = await stamps();
    if (now !== seen) {
      seen = now;
      await reload().then(
        () => journal?.say(`Reloaded ${paths.join(", ")}.`),
        (error) =>
          journal?.say(`warning: nothing was reloaded, and the old keys stay in use. ${describe(error)}`),
      );
    }
    if (!isStopped) {
      timer.set(WATCH_MS, check);
    }
  };
  process.on("SIGHUP", forget);
  timer.set(WATCH_MS, check);
  return () => {
    isStopped = true;
    timer.clear();
  };
}
