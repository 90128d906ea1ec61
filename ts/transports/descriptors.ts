// Keeps the sockets of all of a process's ports under its descriptor limit. A gateway limits its connections, but
// cannot see a socket that has not been upgraded yet, or one that is still open after its connection has ended.
import { readFileSync } from "node:fs";
import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { Connection } from "../connection/connection.js";
import { retryable } from "../errors.js";
import { ignore } from "../util/async.js";

/** Infinity where there is no limit, as on Windows. Node has raised the soft limit to the hard one at its start. */
function descriptorLimit(): number {
  try {
    const soft =
      process.platform === "linux"
        ? /^Max open files +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1]
        : limitInReport();
    return Number(soft) || Infinity;
  } catch {
    return Infinity;
  }
}

function limitInReport(): unknown {
  const report = process.report as NodeJS.ProcessReport & { excludeNetwork?: boolean };
  const { excludeNetwork = false } = report;
  // A report otherwise waits for a reverse lookup of each open socket's addresses.
  report.excludeNetwork = true;
  try {
    return (report.getReport() as { userLimits?: { open_files?: { soft: unknown } } }).userLimits?.open_files
      ?.soft;
  } finally {
    report.excludeNetwork = excludeNetwork;
  }
}

let available: number | undefined;

/** The limit, less an eighth of it (64 to 1,024) for Node itself, files, Redis and the like. */
function descriptorsForClients(): number {
  if (available === undefined) {
    const limit = descriptorLimit();
    available = Math.max(8, limit - Math.min(1024, Math.max(64, Math.ceil(limit / 8))));
  }
  return available;
}

/** The sockets that carry no open connection, oldest first. */
const unused = /* @__PURE__ */ new Set<Duplex>();
let inUse = 0;
let heldByHandlers = 0;

export function descriptors(): { forClients: number; heldByHandlers: number } {
  return { forClients: descriptorsForClients(), heldByHandlers };
}

/** For a handler that opens a socket of its own, such as one to a broker, for as long as the connection lasts. */
export function reserveDescriptor(connection: Connection): void {
  heldByHandlers++;
  closeExcess();
  Connection.driverOf(connection).onClosed(() => heldByHandlers--);
}

function forget(this: Duplex): void {
  unused.delete(this);
}

function closeExcess(): void {
  const all = descriptorsForClients();
  const room = Math.max(all - inUse - heldByHandlers, all / 4);
  for (const oldest of unused) {
    if (unused.size <= room) {
      return;
    }
    unused.delete(oldest);
    oldest
      .on("error", ignore)
      .destroy(retryable("overloaded", "The process is near its descriptor limit. Raise ulimit -n."));
  }
}

/** Counts a socket that a port has accepted. If descriptors are short, the oldest with no connection is closed. */
export function countSocket(socket: Duplex): void {
  if (!socket.destroyed && !unused.has(socket)) {
    unused.add(socket.on("close", forget));
    closeExcess();
  }
}

/** Counts a socket, and spares it for as long as it carries the connection that `accepted` gives. */
export function countStream(socket: unknown, accepted: Promise<Connection | undefined>): void {
  if (!(socket instanceof Socket)) {
    return;
  }
  countSocket(socket);
  accepted.then((connection) => {
    if (connection !== undefined && unused.delete(socket)) {
      socket.off("close", forget);
      inUse++;
      Connection.driverOf(connection).onClosed(() => {
        inUse--;
        countSocket(socket);
      });
    }
  });
}
