// A worker of `itls serve --workers`, and what it says to the primary.

import { describe, type ErrorCode, ItlsError } from "../../errors.js";
import type { Observation } from "../../gateway/observation.js";
import type { RevocationSource } from "../../keys/revocation-source.js";
import type { Store } from "../../options/store.js";
import { type Deferred, deferred, ignore } from "../../util/async.js";
import type { Journal } from "../daemon/journal.js";
import { runUntilStopped } from "../daemon/run.js";
import type { ServeFlags } from "./flags.js";
import { startGateway } from "./gateway.js";

const METHODS = ["put", "peek", "take", "add", "addRevocations", "readRevocations"] as const;

/** What the primary holds for its workers. */
type Target = "store" | "followed";

export type WorkerMessage =
  | { type: "call"; id: number; target: Target; method: (typeof METHODS)[number]; args: unknown[] }
  | { type: "observation"; observation: Observation }
  | { type: "listening"; urls: string[] }
  | { type: "failed"; code: ErrorCode; message: string };

export type WorkerPorts = Pick<ServeFlags, "port" | "tcpPort">;

export interface Answer {
  id: number;
  value?: unknown;
  failure?: string;
}

function tell(message: WorkerMessage): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, undefined, undefined, resolve));
}

/** Stand-ins for what the primary holds. One process runs each call whole, which makes it atomic. */
function callPrimary(): { store: Store & RevocationSource; followed: RevocationSource } {
  const calls = new Map<number, Deferred<unknown>>();
  let lastId = 0;
  process.on("message", ({ id, value, failure }: Answer) => {
    const call = calls.get(id);
    calls.delete(id);
    failure === undefined ? call?.resolve(value) : call?.reject(new Error(failure));
  });
  const methodsOf = (target: Target) =>
    Object.fromEntries(
      METHODS.map((method) => [
        method,
        (...args: unknown[]) => {
          const call = deferred<unknown>();
          calls.set(++lastId, call);
          tell({ type: "call", id: lastId, target, method, args });
          return call.promise;
        },
      ]),
    ) as unknown as Store & RevocationSource;
  return { store: { ...methodsOf("store"), shared: true }, followed: methodsOf("followed") };
}

// An Error loses its code on the way to another process.
function observe(observation: Observation): void {
  const error = "error" in observation ? observation.error && { code: observation.error.code } : undefined;
  tell({ type: "observation", observation: { ...observation, error } as Observation });
}

export async function runWorker(flags: ServeFlags, journal: Journal): Promise<void> {
  const ports: WorkerPorts = JSON.parse(process.env.ITLS_WORKER_PORTS ?? "{}");
  try {
    await runUntilStopped(flags, journal, async (defer) => {
      const { store, followed } = callPrimary();
      const surroundings = {
        journal,
        defer,
        store,
        followed: flags.renew === undefined ? undefined : followed,
        observe: flags.metrics && observe,
      };
      await tell({ type: "listening", urls: await startGateway({ ...flags, ...ports }, surroundings) });
    });
  } catch (error) {
    await tell({
      type: "failed",
      code: error instanceof ItlsError ? error.code : "internal",
      message: describe(error),
    });
  }
  process.on("error", ignore).disconnect();
}
