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

  /** A job that a newer one has made out of date may reject with `Cancelled`. */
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
  cancel(): void {
    if (this.#pending.size > 0) this.#end(new Cancelled());
  }

  #end(reason: Error): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const { reject } of this.#pending.values()) reject(reason);
    this.#pending.clear();
  }

  #start(): Worker {
    const worker = new Worker(new URL("worker.js", document.baseURI), { type: "module" });
    worker.onerror = () => this.#end(new Error("Its code could not be downloaded. Check your connection."));
    worker.onmessage = ({ data: { id, kind, value } }: MessageEvent<Answer>) => {
      const pending = this.#pending.get(id);
      if (kind === "progress") return pending?.onProgress?.(value as never);
      this.#pending.delete(id);
      if (kind === "result") return pending?.resolve(value as never);
      const error = kind === "abandoned" ? new Cancelled() : new Error(value as string);
      pending?.reject(error);
      // A worker remembers a module that it failed to download, so the next job gets a new one.
      if (kind === "error" && this.#pending.size === 0) this.#end(error);
    };
    return worker;
  }
}
