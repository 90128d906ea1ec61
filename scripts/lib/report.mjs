// Everything goes to stderr, because `npm pack` runs the build and its callers read its stdout.

/** A failure whose message says it all, so that a stack trace would only bury it. */
export class ScriptError extends Error {}

export function say(message) {
  process.stderr.write(`itls: ${message}\n`);
}

/** Announces slow work, and keeps showing that it is alive. `status` may add a word on how far it is. */
export async function step(title, work, status = () => "") {
  const start = Date.now();
  const elapsed = () => `${((Date.now() - start) / 1000).toFixed(1)} s`;
  say(title);
  const ticker = setInterval(() => say(`  ... ${status()}${elapsed()}`), 10_000);
  try {
    const result = await work();
    if (Date.now() - start > 2000) say(`  done in ${elapsed()}`);
    return result;
  } finally {
    clearInterval(ticker);
  }
}

/** Runs a script's body and turns its failure into an exit status. */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    say(error instanceof ScriptError ? error.message : error.stack);
    process.exitCode = 1;
  }
}
