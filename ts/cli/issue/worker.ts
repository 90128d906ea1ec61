// This runs as dist/issue-worker.js, in a thread that pool.ts starts.
import { parentPort, workerData } from "node:worker_threads";
import { asItlsError } from "../../errors.js";
import { Authority } from "../../keys/authority.js";
import { localIssuer } from "./issuer.js";
import type { Reply, Request } from "./pool.js";

const issuer = localIssuer(await Authority.import(workerData.authority), workerData.terms);

parentPort?.on("message", async ({ id, method, argument }: Request) => {
  const reply: Reply = await issuer[method](argument as never).then(
    (value) => ({ id, value }),
    (cause) => {
      const { code, message } = asItlsError(cause, "internal", "A thread failed");
      return { id, error: { code, message } };
    },
  );
  parentPort?.postMessage(reply);
});
