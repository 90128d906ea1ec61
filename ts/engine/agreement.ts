// The agreement job of itls/context.h: the costly part of a handshake, as bytes in and bytes out. Both hold secrets.
import type { Bytes } from "../util/bytes.js";
import type { Engine } from "./engine.js";

export interface JobResult {
  /** The name of a fault in itls/faults.h. */
  readonly fault: string | undefined;
  readonly bytes?: Bytes;
}

/** Other threads that run jobs. */
export interface AgreementThreads {
  /** How many are ready for jobs. */
  readonly size: number;
  /** How many there will be under load. */
  readonly fullSize: number;
  /** Starts one more, if there may be one. It counts in `size` once it is ready. */
  grow(): void;
  /** Only while `size` is above 0. It wipes the job, and never rejects. */
  run(job: Bytes): Promise<JobResult & { readonly workMs: number }>;
  /** Resolves when all have wiped their keys and ended. */
  close(): Promise<void>;
}

/** Runs a job on this thread, and wipes it. */
export function runJob(engine: Engine, job: Bytes): JobResult {
  try {
    return engine.call((c) => {
      const size = c.itls_agreement_result_size();
      const out = engine.reserve(size);
      const fault = engine.runAgreement(engine.pass(job)[0], out);
      return fault === 0
        ? { fault: undefined, bytes: engine.view(out, size).slice() }
        : { fault: engine.faultName(fault) };
    });
  } catch {
    return { fault: "INTERNAL" };
  } finally {
    job.fill(0);
  }
}
