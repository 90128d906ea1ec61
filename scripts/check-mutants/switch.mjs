// Runs in each test process: answers the module's question, and notes which checks refuse in which test.
import { Worker } from "node:worker_threads";
import { afterEach, beforeEach, inject } from "vitest";

const HANG_MS = 300_000;

/** By a test's id, the check that is waived in its first attempt. */
const waivers = inject("waivers");
const refusing = new Set();
let waived;

function waives(check) {
  refusing.add(check);
  return check === waived;
}

const { instantiate } = WebAssembly;
WebAssembly.instantiate = (module, imports) =>
  instantiate(module, { ...imports, itls: { ...imports?.itls, waives } });

beforeEach(({ task }) => {
  waived = task.result.retryCount > 0 ? undefined : waivers[task.id];
  refusing.clear();
});

afterEach(({ task }) => {
  waived = undefined;
  task.meta.refusing = [...refusing];
});

// A test's own time limit cannot interrupt a loop in C.
if (Object.keys(waivers).length > 0) {
  new Worker(`setTimeout(() => process.kill(process.pid, "SIGKILL"), ${HANG_MS})`, { eval: true }).unref();
}
