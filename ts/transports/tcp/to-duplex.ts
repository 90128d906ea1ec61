import { isIPv6 } from "node:net";
import { Duplex } from "node:stream";
import { Connection } from "../../connection/connection.js";
import { invalidArgument } from "../../errors.js";
import type { Peer } from "../../keys/peer.js";
import { ignore } from "../../util/async.js";
import { Watchdog } from "../../util/timer.js";

type Done = (error?: Error | null) => void;

/** A connection with the members of a `net.Socket` that `node:http` and its frameworks use. */
export class ItlsSocket<Context = unknown> extends Duplex {
  readonly connection: Connection<Context>;
  readonly peer: Peer;
  /** On a gateway, the client's network address, if known. */
  readonly remoteAddress: string | undefined;
  readonly remoteFamily: "IPv4" | "IPv6" | undefined;
  /** As on a TLS socket, so that frameworks report `https` and set secure cookies. */
  readonly encrypted = true;
  readonly connecting = false;
  bytesRead = 0;
  bytesWritten = 0;
  /** What `setTimeout` was last given. */
  timeout: number | undefined;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #idle = new Watchdog(
    "background",
    () => this.timeout as number,
    () => this.emit("timeout"),
  );

  /** @internal */
  constructor(connection: Connection<Context>) {
    super();
    this.connection = connection;
    this.peer = connection.peer;
    this.remoteAddress = connection.remoteAddress;
    this.remoteFamily =
      this.remoteAddress === undefined ? undefined : isIPv6(this.remoteAddress) ? "IPv6" : "IPv4";
    this.#reader = connection.readable.getReader();
    this.#writer = connection.writable.getWriter();
    // A byte stream has no boundaries to keep, so a response's head and body can share a record.
    if (connection.alpn !== undefined) {
      this._writev = (parts, done) =>
        this._write(Buffer.concat(parts.map(({ chunk }) => chunk)), "buffer", done);
    }
    // An http.Agent drops a pooled socket only at its `close`, which must therefore follow the server's end.
    this.once("free", () => {
      this.allowHalfOpen = false;
    });
  }

  /** Emits `timeout` after this long with nothing read or written. 0 turns that off. */
  setTimeout(timeoutMs: number, listener?: () => void): this {
    if (!(Number.isFinite(timeoutMs) && timeoutMs >= 0)) {
      throw invalidArgument("setTimeout takes a number of milliseconds, or 0 for none.");
    }
    this.timeout = timeoutMs;
    this.#idle.stop();
    this.#noteActivity();
    if (listener !== undefined) {
      this[timeoutMs === 0 ? "off" : "once"]("timeout", listener);
    }
    return this;
  }

  /** Changes nothing: a carrier that `connect` or `listen` opens always has TCP keep-alive. */
  setKeepAlive(_enable?: boolean, _initialDelayMs?: number): this {
    return this;
  }

  /** Changes nothing: such a carrier never delays a write. */
  setNoDelay(_noDelay?: boolean): this {
    return this;
  }

  ref(): this {
    Connection.driverOf(this.connection).carrier.socket?.ref?.();
    return this;
  }

  /** Lets the process end while this is open, on TCP and on a WebSocket that `connect` opened. */
  unref(): this {
    Connection.driverOf(this.connection).carrier.socket?.unref?.();
    return this;
  }

  /** Empty, as for a pipe. */
  address(): object {
    return {};
  }

  /** Closes the connection once all that was written has gone. */
  destroySoon(): void {
    this.end(() => this.destroy());
  }

  override _read(): void {
    this.#reader.read().then(
      ({ done, value }) => {
        if (done) {
          this.push(null);
          this.read(0); // emits `end` even if nobody is reading
        } else if (value.length === 0) {
          this._read();
        } else {
          this.bytesRead += value.length;
          this.#noteActivity();
          this.push(value);
        }
      },
      (error) => this.destroy(error),
    );
  }

  override _write(chunk: Uint8Array, _encoding: string, done: Done): void {
    this.bytesWritten += chunk.length;
    this.#noteActivity();
    this.#writer.write(chunk).then(() => {
      this.#noteActivity();
      done();
    }, done);
  }

  override _final(done: Done): void {
    this.#writer.close().then(() => done(), done);
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#idle.stop();
    if (error === null) {
      this.#reader.cancel().catch(ignore);
    } else {
      this.connection.abort();
    }
    done(error);
  }

  #noteActivity(): void {
    if (this.#idle.isRunning) {
      this.#idle.touch();
    } else if (this.timeout && !this.destroyed) {
      this.#idle.check();
    }
  }
}

/**
 * A connection as a Node stream, for code that expects a socket. `end()` closes this direction only, and
 * `destroy()` closes the connection, or aborts it if given an error.
 */
export function toDuplex<Context>(connection: Connection<Context>): ItlsSocket<Context> {
  if (!(connection instanceof Connection)) {
    throw invalidArgument("toDuplex takes a connection: a handler's, or that of connect(), awaited.");
  }
  return new ItlsSocket(connection);
}
