const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Lets the work reach a clean point before a signal ends the process, which then dies of that signal, as a shell
 * expects. A second signal ends it at once.
 */
export async function holdingSignals<T>(work: (stopping: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const release = (): void => {
    for (const name of SIGNALS) {
      process.off(name, hold);
    }
  };
  const hold = (name: NodeJS.Signals): void => {
    release();
    controller.abort(name);
  };
  for (const name of SIGNALS) {
    process.on(name, hold);
  }
  try {
    return await work(controller.signal);
  } finally {
    release();
    if (controller.signal.aborted) {
      process.kill(process.pid, controller.signal.reason);
    }
  }
}
