// The process that starts the workers of `itls serve --workers`, and holds what they share.
import cluster, { type Worker } from "node:cluster";
import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import { describe, ItlsError, retryable } from "../../errors.js";
import { MemoryStore } from "../../stores/memory.js";
import { startListening, stopListening } from "../../transports/port.js";
import { deferred, ignore } from "../../util/async.js";
import { Timer } from "../../util/timer.js";
import type { ServeFlags } from "./flags.js";
import type { Surroundings } from "./gateway.js";
import type { Answer, WorkerMessage, WorkerPorts } from "./worker.js";

const RESTART_MS = 1000;

/** Node gives up a port 0 with the last worker that has it, and the next worker would get another. */
async function choosePorts({ host, port, tcpPort }: ServeFlags): Promise<WorkerPorts> {
  const servers: Server[] = [];
  const choose = async (given: number): Promise<number> => {
    if (given !== 0) {
      return given;
    }
    const server = createServer((socket) => socket.destroy());
    servers.push(server);
    await startListening(server, host, 0);
    return (server.address() as AddressInfo).port;
  };
  try {
    return { port: await choose(port), ...(tcpPort !== undefined && { tcpPort: await choose(tcpPort) }) };
  } finally {
    await Promise.all(servers.map(stopListening));
  }
}

/** Resolves to the URLs once all listen. A worker that ends after that is replaced. */
export async function startWorkers(
  count: number,
  flags: ServeFlags,
  { journal, observe, followed, defer }: Surroundings,
): Promise<string[]> {
  const store = new MemoryStore({ shared: true });
  const env = { ITLS_WORKER_PORTS: JSON.stringify(await choosePorts(flags)) };
  const workers = new Set<Worker>();
  const serving = new WeakSet<Worker>();
  let isStopping = false;

  const answer = async (
    worker: Worker,
    { id, target, method, args }: WorkerMessage & { type: "call" },
  ): Promise<void> => {
    const callee = { store, followed }[target] as unknown as Record<
      typeof method,
      (...args: unknown[]) => Promise<unknown>
    >;
    const reply: Answer = await callee[method](...args).then(
      (value) => ({ id, value }),
      (error) => ({ id, failure: describe(error) }),
    );
    worker.send(reply, ignore);
  };

  const start = (): Promise<string[]> => {
    const worker = cluster.fork(env);
    const listening = deferred<string[]>();
    let open = 0;
    workers.add(worker);
    worker.on("error", ignore);
    worker.on("message", (message: WorkerMessage) => {
      if (message.type === "call") {
        answer(worker, message);
      } else if (message.type === "observation") {
        const { type } = message.observation;
        open += Number(type === "handshake") - Number(type === "close");
        observe?.(message.observation);
      } else if (message.type === "listening") {
        serving.add(worker);
        listening.resolve(message.urls);
      } else {
        listening.reject(new ItlsError(message.code, message.message));
      }
    });
    worker.on("exit", (status, signal) => {
      const error = retryable("connection-lost", `Worker ${worker.process.pid} ended (${signal ?? status}).`);
      workers.delete(worker);
      listening.reject(error);
      for (; open > 0; open--) {
        observe?.({ type: "close", error });
      }
      new Timer("background").set(RESTART_MS, () => {
        if (!isStopping) {
          journal.say(`${error.message} Starting another.`);
          start().catch((cause) => journal.say(describe(cause)));
        }
      });
    });
    return listening.promise;
  };

  cluster.setupPrimary({ serialization: "advanced" });
  const passOn = (signal: NodeJS.Signals): void => {
    for (const worker of workers) {
      // SIGHUP would end a worker that is still starting, and is about to read the files anyway.
      if (signal !== "SIGHUP" || serving.has(worker)) {
        worker.process.kill(signal);
      }
    }
  };
  process.on("SIGHUP", passOn);
  // Between one worker's end and the next one's start, nothing else may be keeping this process.
  const keepAlive = setInterval(ignore, 2 ** 30);
  defer(() => {
    isStopping = true;
    clearInterval(keepAlive);
    passOn("SIGTERM");
    return Promise.all([...workers].map((worker) => once(worker, "exit")));
  });
  const [urls] = await Promise.all(Array.from({ length: count }, start));
  return urls as string[];
}
