import type { Settings } from "../settings/settings.js";
import { messageOf } from "../ui/errors.js";
import { clearNotes, showNote } from "../ui/notes.js";
import { Cancelled } from "../worker/lab-worker.js";

/** Returns a view's `update`, which runs the job and marks the element as busy until the newest job has ended. */
export function followSettings(
  element: HTMLElement,
  job: (settings: Settings) => Promise<void>,
): (settings: Settings) => Promise<void> {
  let started = 0;
  return async (settings) => {
    const own = ++started;
    element.ariaBusy = "true";
    try {
      await job(settings);
      clearNotes("emulator");
    } catch (error) {
      if (!(error instanceof Cancelled)) showNote("emulator", `The emulator failed. ${messageOf(error)}`);
    }
    if (own === started) element.ariaBusy = "false";
  };
}
