import { join } from "node:path";
import { withLock } from "../lib/lock.mjs";
import { cacheDirectory } from "../lib/paths.mjs";
import { run } from "../lib/process.mjs";
import { step } from "../lib/report.mjs";

const apt = (...args) =>
  run("apt-get", ["-o", "DPkg::Lock::Timeout=600", ...args], { env: { DEBIAN_FRONTEND: "noninteractive" } });

// `apt-get update` fails at once, rather than wait, when another is running.
const inTurn = (work) => withLock(join(cacheDirectory(), "apt"), work);

function satisfy(packages) {
  return step(`installing ${packages.join(", ")} with apt`, () =>
    apt("satisfy", "--yes", "--no-install-recommends", ...packages),
  );
}

/** The requests that the next call of apt will serve. */
let batch;

function newBatch() {
  const requests = [];
  const installed = inTurn(async () => {
    await apt("update").finally(() => {
      batch = undefined;
    });
    await satisfy(requests.flat());
  });
  return { requests, installed };
}

/** Each of `packages` is a name, or alternatives such as "a | b". Requests made together share one call of apt. */
export async function aptInstall(packages) {
  batch ??= newBatch();
  const { requests, installed } = batch;
  requests.push(packages);
  try {
    await installed;
  } catch (error) {
    if (requests.length === 1) throw error;
    // One package that this system lacks fails them all.
    await inTurn(() => satisfy(packages));
  }
}
