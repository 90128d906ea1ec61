import { availableParallelism } from "node:os";
import type { Worker } from "node:worker_threads";
import { deferred } from "../../util/async.js";
import type { Bytes } from "../../util/bytes.js";
import { Queue } from "../../util/queue.js";
import { Watchdog } from "../../util/timer.js";
import { FORGET_KEYS_MS } from "../addon.js";
import type { AgreementThreads } from "../agreement.js";
import { loadedEngine } from "../load.js";
import { THREAD_PROGRAM } from "./thread-program.js";

type Result = Awaited<ReturnType<AgreementThreads["run"]>>;
type Reply = "ready" | [fault: string | undefined, workMs: number];

/**
 * Memory that a thread shares, for one job and then its result. Copying them in a message would leave secrets
 * unwiped, and moving a buffer makes V8 run all of the program's typed arrays more slowly from then on.
 */
interface Slot {
  readonly index: number;
  readonly bytes: Uint8Array<SharedArrayBuffer>;
}

// The main thread cannot keep more than these busy.
const MOST_THREADS = 8;
const IDLE_MS = 30_000;
const REST_AFTER_FAILURE_MS = 60_000;

/** One worker, from when it is made until it has ended. */
class Thread {
  state: "starting" | "ready" | "ending" = "starting";
  /** The jobs that it has been given, oldest first. */
  readonly waiting = new Queue<{ slot: Slot; resolve(result: Result): void }>();
  readonly #freeSlots: Slot[] = [];
  readonly #resultSize: number;
  readonly #worker: Worker;
  readonly #idleness = new Watchdog(
    "background",
    () => IDLE_MS,
    () => void this.stop(),
  );
  readonly #ended = deferred();

  /** `onEnd` is given the cause, unless the thread was asked to stop. */
  constructor(worker: Worker, resultSize: number, onEnd: (failure: unknown, hadStarted: boolean) => void) {
    let failure: unknown;
    this.#worker = worker;
    this.#resultSize = resultSize;
    worker.on("message", (reply: Reply) => this.#onReply(reply));
    worker.on("error", (cause) => {
      failure = cause;
    });
    worker.on("exit", (code) => {
      this.#idleness.stop();
      for (const { slot, resolve } of this.waiting.drain()) {
        slot.bytes.fill(0);
        resolve({ fault: "OVERLOADED", workMs: 0 });
      }
      const isAsked = this.state === "ending";
      onEnd(isAsked ? undefined : (failure ?? `it exited with code ${code}`), this.state !== "starting");
      this.#ended.resolve();
    });
    // A handshake's own timer keeps the process running while it waits for a job.
    worker.unref();
  }

  run(job: Bytes): Promise<Result> {
    this.#idleness.touch();
    const used = this.#freeSlots.pop();
    const slot = used ?? {
      index: this.waiting.length,
      bytes: new Uint8Array(new SharedArrayBuffer(job.length + this.#resultSize)),
    };
    slot.bytes.set(job, this.#resultSize);
    job.fill(0);
    this.#worker.postMessage(used?.index ?? slot.bytes.buffer);
    return new Promise((resolve) => this.waiting.push({ slot, resolve }));
  }

  /** It first finishes the jobs that it has. */
  stop(): Promise<void> {
    this.state = "ending";
    this.#worker.ref();
    this.#worker.postMessage(null);
    return this.#ended.promise;
  }

  #onReply(reply: Reply): void {
    const job = this.waiting.shift();
    if (reply !== "ready" && job !== undefined) {
      const { slot, resolve } = job;
      resolve({ fault: reply[0], workMs: reply[1], bytes: slot.bytes.slice(0, this.#resultSize) });
      slot.bytes.fill(0);
      this.#freeSlots.push(slot);
    } else if (this.state === "starting") {
      this.state = "ready";
      this.#idleness.check();
    }
  }
}

/** Worker threads for one gateway's agreement jobs. Each starts when it is needed, and ends when it has been idle. */
export class ThreadPool implements AgreementThreads {
  readonly #threads = new Set<Thread>();
  readonly #onFailure: (cause: unknown) => void;
  #most: number;
  /** The making of a worker, which takes a turn. */
  #spawning: Promise<void> | undefined;
  #restsUntil = -Infinity;

  constructor(most: number | undefined, onFailure: (cause: unknown) => void) {
    this.#most = most ?? Math.min(availableParallelism(), MOST_THREADS);
    this.#onFailure = onFailure;
  }

  get size(): number {
    return this.#inState("ready").length;
  }

  get fullSize(): number {
    return performance.now() < this.#restsUntil ? this.size : this.#most;
  }

  grow(): void {
    if (this.#spawning === undefined && this.size < this.fullSize && this.#inState("starting").length === 0) {
      this.#spawning = this.#spawn()
        .catch((cause) => this.#failToStart(cause))
        .finally(() => {
          this.#spawning = undefined;
        });
    }
  }

  run(job: Bytes): Promise<Result> {
    // Of equals it takes the oldest, so that threads which are not needed fall idle.
    const thread = this.#inState("ready").reduce((best, each) =>
      each.waiting.length < best.waiting.length ? each : best,
    );
    if (thread.waiting.length > 0) {
      this.grow();
    }
    return thread.run(job);
  }

  async close(): Promise<void> {
    this.#most = 0;
    await this.#spawning;
    await Promise.all([...this.#threads].map((thread) => thread.stop()));
  }

  #inState(state: Thread["state"]): Thread[] {
    return [...this.#threads].filter((thread) => thread.state === state);
  }

  async #spawn(): Promise<void> {
    const { Worker } = await import("node:worker_threads");
    const engine = loadedEngine();
    const workerData = {
      module: engine.module,
      addonPath: engine.addon?.path,
      faultNames: engine.faultNames,
      resultSize: engine.call((c) => c.itls_agreement_result_size()),
      forgetMs: FORGET_KEYS_MS,
    };
    // Without the program's flags and NODE_OPTIONS, its loaders and agents do not start again in each thread.
    const worker = new Worker(THREAD_PROGRAM, {
      eval: true,
      execArgv: [],
      env: {},
      workerData,
      name: "itls",
    });
    const thread = new Thread(worker, workerData.resultSize, (failure, hadStarted) => {
      this.#threads.delete(thread);
      if (failure !== undefined) {
        hadStarted ? this.#onFailure(failure) : this.#failToStart(failure);
      }
    });
    this.#threads.add(thread);
  }

  #failToStart(cause: unknown): void {
    this.#restsUntil = performance.now() + REST_AFTER_FAILURE_MS;
    this.#onFailure(cause);
  }
}
