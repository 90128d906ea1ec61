// The page's end of a worker.
import type { Answer, Jobs, Request } from "./jobs.js";

interface Pending {
  resolve(value: never): void;
  reject(error: Error): void;
  onProgress: ((progress: never) => void) | undefined;
}

export class Cancelled extends Error {}

export class LabWorker {
  readonly #pending = new Map<number, Pending>();
  #worker: Worker | undefined;
  #lastId = 0;

  run<Job extends keyof Jobs>(
    job: Job,
    input: Parameters<Jobs[Job]>[0],
    onProgress?: Parameters<Jobs[Job]>[1],
  ): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      this.#pending.set(id, { resolve, reject, onProgress });
      this.#worker ??= this.#start();
      this.#worker.postMessage({ id, job, input } satisfies Request);
    });
  }

  /** A busy worker reads no messages, so it is ended. The next job starts another. */
  cancel(reason: Error = new Cancelled()): void {
    if (this.#pending.size === 0) return;
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const { reject } of this.#pending.values()) reject(reason);
    this.#pending.clear();
  }

  #start(): Worker {
    const worker = new Worker(new URL("worker.js", document.baseURI), { type: "module" });
    worker.onerror = () => this.cancel(new Error("The emulator's worker could not be loaded."));
    worker.onmessage = ({ data: { id, kind, value } }: MessageEvent<Answer>) => {
      const pending = this.#pending.get(id);
      if (kind === "progress") return pending?.onProgress?.(value as never);
      this.#pending.delete(id);
      return kind === "result"
        ? pending?.resolve(value as never)
        : pending?.reject(new Error(value as string));
    };
    return worker;
  }
}
