import type { Connection } from "../connection/connection.js";
import { asItlsError, type ItlsError } from "../errors.js";
import { deferred, ignore } from "../util/async.js";
import { type Bytes, concat } from "../util/bytes.js";
import { webGlobal } from "../util/globals.js";

type Listener = (error?: unknown) => void;

interface Sink {
  write(chunk: Uint8Array, done: () => void): unknown;
}

/** Sends `first`, which is the CONNECT, on a new connection. */
export type Open = (first: Bytes, signal: AbortSignal) => Promise<Connection>;

const HIGH_WATER_MARK = 2 ** 16;

/**
 * As much of a Node socket as MQTT.js uses, which a browser does not have. It takes writes at once, and
 * connects when the first packet is whole.
 */
export class MqttStream {
  destroyed = false;
  writable = true;
  readonly #open: Open;
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #stop = new AbortController();
  readonly #sink = deferred<Sink>();
  readonly #encoder = new (webGlobal("TextEncoder"))();
  #opening: Promise<Connection> | undefined;
  #gathered: Uint8Array[] = [];
  #unsentSize = 0;
  #owesDrain = false;

  constructor(open: Open) {
    this.#open = open;
  }

  on(event: string, listener: Listener): this {
    this.#listeners.set(event, (this.#listeners.get(event) ?? new Set()).add(listener));
    return this;
  }

  once(event: string, listener: Listener): this {
    const wrapper: Listener = (error) => {
      this.removeListener(event, wrapper);
      listener(error);
    };
    return this.on(event, wrapper);
  }

  removeListener(event: string, listener: Listener): this {
    this.#listeners.get(event)?.delete(listener);
    return this;
  }

  setMaxListeners(): this {
    return this;
  }

  pipe(sink: Sink): Sink {
    this.#sink.resolve(sink);
    return sink;
  }

  /** A packet comes field by field. What is written in one go is sent together. */
  write(chunk: Uint8Array | string): boolean {
    if (!this.writable) {
      return false;
    }
    const bytes = typeof chunk === "string" ? this.#encoder.encode(chunk) : chunk;
    if (this.#gathered.push(bytes) === 1) {
      queueMicrotask(() => this.uncork());
    }
    this.#unsentSize += bytes.length;
    this.#owesDrain ||= this.#unsentSize >= HIGH_WATER_MARK;
    return !this.#owesDrain;
  }

  uncork(): void {
    if (this.#gathered.length === 0 || this.destroyed) {
      return;
    }
    const bytes = concat(this.#gathered.splice(0));
    // `#read` reports a failure.
    this.#send(bytes).then(() => this.#onSent(bytes.length), ignore);
  }

  end(done?: () => void): this {
    this.uncork();
    this.writable = false;
    this.#opening?.then((connection) => connection.close(), ignore).catch(ignore);
    return done === undefined ? this : this.once("close", done);
  }

  destroy(error?: Error): this {
    if (!this.destroyed) {
      this.destroyed = true;
      this.writable = false;
      this.#stop.abort();
      this.#opening?.then((connection) => connection.abort(), ignore);
      if (error !== undefined) {
        this.#emit("error", error);
      }
      this.#emit("close");
    }
    return this;
  }

  // Later, so that an exception from the application's listener is its own, and not this stream's.
  #emit(event: string, error?: Error): void {
    queueMicrotask(() => {
      for (const listener of [...(this.#listeners.get(event) ?? [])]) {
        listener(error);
      }
    });
  }

  #send(bytes: Bytes): Promise<unknown> {
    if (this.#opening === undefined) {
      this.#opening = this.#open(bytes, this.#stop.signal);
      this.#read(this.#opening).then(
        (error) => this.destroy(error),
        (cause) => this.destroy(asItlsError(cause, "connect-failed", "The attempt to connect failed")),
      );
      return this.#opening;
    }
    return this.#opening.then((connection) => connection.send(bytes));
  }

  #onSent(size: number): void {
    this.#unsentSize -= size;
    if (this.#owesDrain && this.#unsentSize === 0) {
      this.#owesDrain = false;
      this.#emit("drain");
    }
  }

  async #read(opening: Promise<Connection>): Promise<ItlsError | undefined> {
    const connection = await opening;
    const sink = await this.#sink.promise;
    for await (const { bytes } of connection) {
      if (this.destroyed) {
        break;
      }
      await new Promise<void>((resolve) => queueMicrotask(() => sink.write(bytes, resolve)));
    }
    // This is when the next ticket is saved.
    return (await connection.closed).error;
  }
}
