// iTLS on a WebTransport session (protocol section 8): the platform's, or one from `rwebtransport`.

import type { Carrier, CarrierSink, DialOptions, WebStreamPair } from "../../connection/carrier.js";
import { describe, ItlsError, invalidArgument, retryable } from "../../errors.js";
import { deferred, ignore, unlessAborted } from "../../util/async.js";
import { type Bytes, fromBase64Url, toBase64Url } from "../../util/bytes.js";
import { shownUrl } from "../url.js";
import { WebStreamsCarrier } from "../web-streams.js";
import { SessionDatagrams } from "./datagrams.js";

export interface Session {
  readonly ready: Promise<unknown>;
  readonly closed: Promise<{ closeCode?: number }>;
  readonly datagrams: WebStreamPair & {
    readonly maxDatagramSize: number;
    createWritable?(): WritableStream<Uint8Array>;
  };
  createBidirectionalStream(): Promise<WebStreamPair>;
  close(info?: { closeCode: number; reason: string }): void;
}

/** A session is open before a gateway sees its request, so it is refused with an HTTP status as its close code. */
export const FORBIDDEN = 403;
export const NOT_FOUND = 404;

// The connection ends right behind the close code, and a browser may see its end first.
const MAYBE_REFUSED =
  " A gateway that refuses with 404 or 403 can look like this. Check its path and origins.";

const HASHES = "#sha256=";
const HASH_SIZE = 32;

/** WebTransport itself forbids a fragment, so a gateway's URL can bring its certificates' hashes in one. */
export function hashFragment(hashes: readonly Uint8Array[]): string {
  return hashes.length === 0 ? "" : HASHES + hashes.map(toBase64Url).join(",");
}

function hashesIn({ hash }: URL): { algorithm: string; value: Bytes }[] {
  return (hash === "" ? [] : hash.slice(HASHES.length).split(",")).map((text) => {
    const value = fromBase64Url(text);
    if (!hash.startsWith(HASHES) || value?.length !== HASH_SIZE) {
      throw invalidArgument(
        `An https: URL's fragment is ${HASHES} and certificate hashes in base64url, with commas between. Copy it ` +
          "whole from gateway.urls.",
      );
    }
    return { algorithm: "sha-256", value: value as Bytes };
  });
}

function errorForClose(closeCode: number | undefined): ItlsError | undefined {
  if (closeCode === FORBIDDEN) {
    return retryable("connect-failed", "The gateway refused the session with 403. Check its origins.");
  }
  return closeCode === NOT_FOUND
    ? retryable("not-itls", "The server refused the session with 404. Check the URL and its path.")
    : undefined;
}

/** The standard has replaced `writable` by `createWritable`, which not every browser has yet. */
export function datagramWriter({ datagrams }: Session): WritableStreamDefaultWriter<Uint8Array> {
  return (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
}

export function closeSession(session: Session, info?: Parameters<Session["close"]>[0]): void {
  try {
    session.close(info);
  } catch {
    // Some browsers throw if it has ended already.
  }
}

/** Gives a carrier inside a session the session's life: each ends with the other. */
export class SessionCarrier implements Carrier {
  readonly name = "webtransport";
  readonly path: Carrier["path"];
  readonly #session: Session;
  readonly #inner: Carrier;
  readonly #ended = deferred();
  #sink: CarrierSink | undefined;
  #hint: string;

  /** `hint` is added to a failure that comes before any data. */
  constructor(session: Session, inner: Carrier, hint = "") {
    this.#hint = hint;
    this.#session = session;
    this.#inner = inner;
    this.path = inner.path;
  }

  get writable(): boolean {
    return this.#inner.writable;
  }

  /** Resolves when nothing more needs the session. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  start(sink: CarrierSink): void {
    const gone = (error?: ItlsError): void => {
      const isUnexplained = error?.code === "connection-lost" && this.#hint !== "";
      this.#end();
      sink.gone(isUnexplained ? retryable(error.code, error.message + this.#hint, error.cause) : error);
    };
    this.#sink = sink;
    this.#session.closed.then(
      ({ closeCode }) => gone(errorForClose(closeCode)),
      (cause) =>
        gone(retryable("connection-lost", `The WebTransport session failed: ${describe(cause)}`, cause)),
    );
    // A session's streams fail just before it says why it has ended.
    this.#inner.start({
      data: (bytes, follow) => {
        this.#hint = "";
        sink.data(bytes, follow);
      },
      drain: () => sink.drain(),
      end: () => sink.end(),
      leave: (reason) => sink.leave(reason),
      gone: (error) => void setTimeout(gone, 0, error),
    });
  }

  /** Asks the connection to close, because its port is about to. */
  leave(reason: string): void {
    this.#sink?.leave(reason);
  }

  write(bytes: Bytes): void {
    this.#inner.write(bytes);
  }

  pause(): void {
    this.#inner.pause();
  }

  resume(): void {
    this.#inner.resume();
  }

  // Closing the session now would drop what is on its way, so that waits until the inner carrier is gone.
  close(): void {
    this.#inner.close();
  }

  abort(): void {
    this.#end();
    this.#inner.abort();
  }

  #end(): void {
    closeSession(this.#session);
    this.#ended.resolve();
  }
}

function failureToOpen(url: URL, cause: unknown): unknown {
  const what = `No WebTransport session opened to ${shownUrl(url)}`;
  if (cause instanceof ItlsError) {
    const advice = "The gateway may be down, or UDP blocked: give connect its WebSocket URL as well.";
    return cause.code === "timeout" ? retryable("timeout", `${what} in time. ${advice}`, cause) : cause;
  }
  return retryable(
    "connect-failed",
    `${what}: ${describe(cause).replace(/\.$/, "")}. Is the gateway running? If it makes its own certificate, ` +
      `the URL needs the present ${HASHES} of gateway.urls.${MAYBE_REFUSED}`,
    cause,
  );
}

export async function dialWebTransport(
  open: (url: string, options: object) => Session,
  url: URL,
  { webTransport = {}, datagrams, signal }: DialOptions,
): Promise<Carrier> {
  const hashes = hashesIn(url);
  let session: Session;
  try {
    const given = (webTransport as { serverCertificateHashes?: [] }).serverCertificateHashes ?? [];
    const pins = hashes.length === 0 ? {} : { serverCertificateHashes: [...given, ...hashes] };
    session = open(url.origin + url.pathname + url.search, { ...webTransport, ...pins });
  } catch (cause) {
    throw invalidArgument(`No WebTransport session can be made to ${shownUrl(url)}: ${describe(cause)}`);
  }
  let refusal: ItlsError | undefined;
  session.closed.then(({ closeCode }) => {
    refusal = errorForClose(closeCode);
  }, ignore);
  try {
    await unlessAborted(session.ready, signal);
    if (datagrams !== undefined) {
      const ends = { reader: session.datagrams.readable.getReader(), writer: datagramWriter(session) };
      const mtu = Math.min(datagrams.mtu ?? Infinity, session.datagrams.maxDatagramSize || Infinity);
      return new SessionCarrier(session, new SessionDatagrams(ends, { ...datagrams, mtu }), MAYBE_REFUSED);
    }
    const stream = await unlessAborted(session.createBidirectionalStream(), signal);
    return new SessionCarrier(session, new WebStreamsCarrier(stream), MAYBE_REFUSED);
  } catch (cause) {
    closeSession(session);
    throw refusal ?? failureToOpen(url, cause);
  }
}

export function dialPlatformWebTransport(url: URL, options: DialOptions): Promise<Carrier> {
  if (typeof WebTransport !== "function") {
    throw new ItlsError(
      "unsupported",
      "There is no WebTransport here: it needs a recent browser, and a page from HTTPS or localhost. Give connect " +
        "the gateway's WebSocket URL as well.",
    );
  }
  return dialWebTransport((href, init) => new WebTransport(href, init), url, options);
}
