// The Web Worker's entry. Jobs run one at a time, so that none is timed while another runs.
import { messageOf } from "../ui/errors.js";
import { type Answer, JOBS, type Request } from "./jobs.js";

/** A job shorter than this is finished even if it is out of date, so that results follow a moving slider. */
const CHECK_INTERVAL_MS = 100;
const ABANDONED = Symbol("abandoned");

let newestId = 0;

async function serve({ id, job, input }: Request): Promise<void> {
  const answer = (kind: Answer["kind"], value?: unknown) => postMessage({ id, kind, value } satisfies Answer);
  let checkedAt = -Infinity;
  async function checkWanted(): Promise<void> {
    if (performance.now() - checkedAt < CHECK_INTERVAL_MS) return;
    // A worker reads its messages only between tasks.
    await new Promise((resolve) => setTimeout(resolve));
    if (id !== newestId) throw ABANDONED;
    checkedAt = performance.now();
  }
  try {
    await checkWanted();
    const report = (progress: unknown) => answer("progress", progress);
    answer("result", await JOBS[job](input as never, report, checkWanted));
  } catch (error) {
    error === ABANDONED ? answer("abandoned") : answer("error", messageOf(error));
  }
}

let queue = Promise.resolve();
addEventListener("message", ({ data }: MessageEvent<Request>) => {
  newestId = data.id;
  queue = queue.then(() => serve(data));
});
