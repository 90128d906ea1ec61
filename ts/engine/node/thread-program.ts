/**
 * What each thread of the pool runs. It is text, and is given the compiled module, so that it needs no file and
 * survives any bundler. It says "ready", answers each job in order, and ends when it is sent null. A job comes as a
 * new shared buffer, or as the index of an earlier one. The result goes at the buffer's start, and the job is behind it.
 *
 * The module or the addon keeps a private key's lines from one job to the next. They are wiped within `forgetMs`.
 */
export const THREAD_PROGRAM = `
const { parentPort, workerData } = require("node:worker_threads");
const { module: compiled, addonPath, faultNames, resultSize, forgetMs } = workerData;

function startModule() {
  const refuse = () => {
    throw new Error("An agreement job called its host");
  };
  const c = new WebAssembly.Instance(compiled, { itls: new Proxy({}, { get: () => refuse }) }).exports;
  c._initialize();
  const jobSize = c.itls_agreement_job_size();
  const room = c.itls_init(0) === 0 ? c.itls_reserve(jobSize + resultSize) : 0;
  if (room === 0) throw new Error("The iTLS module did not start");
  return {
    run(job, result) {
      new Uint8Array(c.memory.buffer, room, jobSize).set(job);
      const fault = c.itls_agreement_run(room, room + jobSize);
      const bytes = new Uint8Array(c.memory.buffer, room, jobSize + resultSize);
      result.set(bytes.subarray(jobSize));
      bytes.fill(0);
      return fault === 0 ? undefined : faultNames[fault];
    },
    forgetKeys: () => c.itls_agreement_forget_keys(),
  };
}

const runner = addonPath === undefined ? startModule() : require(addonPath);
const slots = [];
let forgetting;

function forgetKeys() {
  clearTimeout(forgetting);
  forgetting = undefined;
  runner.forgetKeys();
}

parentPort.on("message", (message) => {
  if (message === null) {
    forgetKeys();
    return parentPort.close();
  }
  const slot = slots[typeof message === "number" ? message : slots.push(new Uint8Array(message)) - 1];
  const startedAt = performance.now();
  const fault = runner.run(slot.subarray(resultSize), slot.subarray(0, resultSize));
  forgetting ??= setTimeout(forgetKeys, forgetMs);
  parentPort.postMessage([fault, performance.now() - startedAt]);
});
parentPort.postMessage("ready");
`;
