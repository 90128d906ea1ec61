// What every listening transport has in common.
import type { AddressInfo, Server } from "node:net";
import type { ByteStream, Carrier } from "../connection/carrier.js";
import type { Connection } from "../connection/connection.js";
import { describe, ItlsError } from "../errors.js";

/** Resolves once the client has proved who it is, or has failed to. */
export type Accept = (
  stream: ByteStream | Carrier,
  remoteAddress: string | undefined,
) => Promise<Connection | undefined>;

export interface Port {
  /** Undefined while a borrowed server is not listening. */
  readonly url: string | undefined;
  /** Takes no more clients, and resolves when the sockets of all have closed. */
  close(): Promise<void>;
}

export function cannotListen(host: string, port: number, cause: unknown): ItlsError {
  const message = `Cannot listen on ${host} port ${port}: ${describe(cause)}. Choose another host or port.`;
  return new ItlsError("listen-failed", message, { cause });
}

export function startListening(server: Server, host: string, port: number): Promise<void> {
  return new Promise((resolve, reject) => {
    // The listener stays: once listening, a server reports a failed accept here, and carries on.
    server.on("error", (cause) => reject(cannotListen(host, port, cause)));
    server.listen({ host, port, backlog: 4096 }, resolve);
  });
}

export function stopListening(server: Server): Promise<void> {
  return new Promise((resolve) => void server.close(() => resolve()));
}

/** One that a client on this machine can use, also when the server listens on every address. */
export function urlOfAddress(
  scheme: string,
  bound: Pick<AddressInfo, "address" | "port">,
  path = "",
): string {
  const address = bound.address === "0.0.0.0" || bound.address === "::" ? "127.0.0.1" : bound.address;
  return `${scheme}://${address.includes(":") ? `[${address}]` : address}:${bound.port}${path}`;
}

export function urlOfServer(scheme: string, server: Pick<Server, "address">, path = ""): string | undefined {
  const bound = server.address() as AddressInfo | string | null;
  return bound === null || typeof bound === "string" ? undefined : urlOfAddress(scheme, bound, path);
}

/** An IPv4 client of a dual-stack server gets its ordinary address. */
export function plainAddress(address: string | undefined): string | undefined {
  return address?.replace(/^::ffff:(?=\d+\.)/i, "");
}
