// The Web Worker's entry. Jobs run one at a time, so that none is timed while another runs.
import { messageOf } from "../ui/format.js";
import { type Answer, JOBS, type Request } from "./jobs.js";

async function serve({ id, job, input }: Request): Promise<void> {
  const answer = (kind: Answer["kind"], value: unknown) => postMessage({ id, kind, value } satisfies Answer);
  try {
    answer("result", await JOBS[job](input as never, (progress: unknown) => answer("progress", progress)));
  } catch (error) {
    answer("error", messageOf(error));
  }
}

let queue = Promise.resolve();
addEventListener("message", ({ data }: MessageEvent<Request>) => {
  queue = queue.then(() => serve(data));
});
