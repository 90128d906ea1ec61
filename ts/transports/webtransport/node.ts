// The optional package `rwebtransport`, and cures for its faults.
import type * as Library from "rwebtransport";
import type { Carrier, DialOptions } from "../../connection/carrier.js";
import { describe, ItlsError } from "../../errors.js";
import { NO_BYTES } from "../../util/bytes.js";
import { dialWebTransport, type Session } from "./carrier.js";

const NODE_VERSIONS = [24, 26];
const REMEDY = "Install Node 24 or 26, and then: npm install rwebtransport";

async function loadLibrary(): Promise<typeof Library> {
  if (!NODE_VERSIONS.includes(Number.parseInt(process.versions.node, 10))) {
    throw new ItlsError(
      "unsupported",
      `WebTransport does not run on Node ${process.versions.node}. ${REMEDY}`,
    );
  }
  // In a variable, so that an application's bundler does not look for a package that may be absent.
  const name = "rwebtransport";
  try {
    return await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
  } catch (cause) {
    const isAbsent = String((cause as NodeJS.ErrnoException).code).endsWith("MODULE_NOT_FOUND");
    const why = isAbsent ? "is not installed" : `did not load (${describe(cause)})`;
    throw new ItlsError(
      "unsupported",
      `WebTransport in Node needs the package ${name}, which ${why}. Run: npm install ${name}`,
      { cause },
    );
  }
}

export async function dialNodeWebTransport(url: URL, options: DialOptions): Promise<Carrier> {
  const { WebTransport } = await loadLibrary();
  // The library tries only a name's first address, which for localhost may be ::1. A hash needs no name.
  const isLocal = url.hostname === "localhost" && url.hash !== "";
  const target = isLocal ? Object.assign(new URL(url), { hostname: "127.0.0.1" }) : url;
  return dialWebTransport((href, init) => new WebTransport(href, init), target, options);
}

export interface ServerSession extends Session {
  readonly path: string;
  readonly origin: string | null;
  readonly remoteAddress: string;
  readonly incomingBidirectionalStreams: ReadableStream<
    Awaited<ReturnType<Session["createBidirectionalStream"]>>
  >;
  readonly incomingUnidirectionalStreams: ReadableStream<ReadableStream>;
}

export interface SessionServer {
  readonly ready: Promise<void>;
  readonly closed: Promise<void>;
  readonly port: number;
  readonly incomingSessions: ReadableStream<ServerSession>;
  close(): void;
}

export type StartServer = (options: {
  host: string;
  port: number;
  cert: string;
  key: string;
}) => SessionServer;

/**
 * When a session fails, as at its idle timeout, the library rejects a promise that nobody can reach, which ends
 * the process. Listening for unhandledRejection would hide the application's own, so this one server is told of
 * a failed session as of a closed one.
 */
function treatFailuresAsCloses(server: object): void {
  const inner = server as { onEvent?(event: { type: string }): void };
  const onEvent = inner.onEvent?.bind(server);
  const asClose = { type: "closed", code: 0, reason: NO_BYTES };
  inner.onEvent = (event) => onEvent?.(event.type === "error" ? { ...event, ...asClose } : event);
}

export async function loadServer(): Promise<StartServer> {
  const { WebTransportServer } = await loadLibrary();
  return (options) => {
    const server = new WebTransportServer(options);
    treatFailuresAsCloses(server);
    return server;
  };
}
