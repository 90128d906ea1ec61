import { ItlsError } from "../errors.js";

export function ignore(): void {}

/** The same promise, which no longer ends the process if it is rejected and nobody is waiting. */
export function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(ignore);
  return promise;
}

export interface Deferred<T> {
  readonly promise: Promise<T>;
  resolve(value: T): void;
  reject(error: unknown): void;
}

export function deferred<T = void>(): Deferred<T> {
  let resolve: (value: T) => void = ignore;
  let fail: (error: unknown) => void = ignore;
  const promise = new Promise<T>((yes, no) => {
    resolve = yes;
    fail = no;
  });
  // Most are never rejected, and are spared the second promise that `handled` makes.
  const reject = (error: unknown): void => {
    handled(promise);
    fail(error);
  };
  return { promise, resolve, reject };
}

function abortError(signal: AbortSignal): ItlsError {
  const { reason } = signal;
  return reason instanceof ItlsError
    ? reason
    : new ItlsError("aborted", "The operation was stopped by its AbortSignal.", { cause: reason });
}

/** The signal's own method of this name is missing from the jsdom of Jest 29. */
export function throwIfAborted(signal: AbortSignal): void {
  if (signal.aborted) {
    throw signal.reason;
  }
}

/** Calls `stop` when the signal aborts, or now if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, stop: (error: ItlsError) => void): () => void {
  if (signal === undefined) {
    return ignore;
  }
  const listener = (): void => stop(abortError(signal));
  if (signal.aborted) {
    listener();
    return ignore;
  }
  signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlisten = onAbort(signal, reject);
    work.then(resolve, reject).finally(unlisten);
  });
}

/** Calls an application's listener. Its failure is reported, and disturbs nothing. */
export function notify<A extends unknown[]>(
  listener: ((...args: A) => unknown) | undefined,
  ...args: A
): void {
  const report = (error: unknown): void => console.error("itls: a listener failed:", error);
  try {
    const result = listener?.(...args);
    if (result instanceof Promise) {
      result.catch(report);
    }
  } catch (error) {
    report(error);
  }
}
