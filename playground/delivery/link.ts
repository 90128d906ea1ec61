// A link inside the page, with a delay, which can be cut or made to drop bytes.
import type { Side } from "itls/lab";

type StreamPair = ReadableWritablePair<Uint8Array, Uint8Array>;

/** One direction of one connection. A byte stream cannot go on past a gap, so a pipe that drops once is dead. */
class Pipe implements StreamPair {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
  isDead: boolean;
  #output!: ReadableStreamDefaultController<Uint8Array>;

  constructor(latencyMs: number, isDead: boolean) {
    const carry = (arrive: () => void): void => void setTimeout(() => this.isDead || arrive(), latencyMs);
    this.isDead = isDead;
    this.readable = new ReadableStream({
      start: (controller) => {
        this.#output = controller;
      },
      cancel: () => {
        this.isDead = true;
      },
    });
    this.writable = new WritableStream({
      write: (bytes) => carry(() => this.#output.enqueue(bytes)),
      close: () => carry(() => this.#output.close()),
      abort: () => carry(() => this.reset()),
    });
  }

  /** Loses what is on its way, and tells the reader. */
  reset(): void {
    this.isDead = true;
    this.#output.error(new Error("The connection was reset."));
  }
}

export class FaultyLink {
  readonly #latencyMs: number;
  /** By the side that sends. */
  readonly #isDropping: Record<Side, boolean> = { client: false, server: false };
  /** The newest connection's, by the side that sends. The client has given up on any older one. */
  #pipes: Record<Side, Pipe> | undefined;

  constructor(latencyMs: number) {
    this.#latencyMs = latencyMs;
  }

  /** Returns each side's end of a new connection. */
  open(): Record<Side, StreamPair> {
    const up = new Pipe(this.#latencyMs, this.#isDropping.client);
    const down = new Pipe(this.#latencyMs, this.#isDropping.server);
    this.#pipes = { client: up, server: down };
    return {
      client: { readable: down.readable, writable: up.writable },
      server: { readable: up.readable, writable: down.writable },
    };
  }

  /** Whether what this side sends now will arrive. */
  carries(from: Side): boolean {
    return this.#pipes?.[from].isDead === false;
  }

  isDropping(from: Side): boolean {
    return this.#isDropping[from];
  }

  /** Neither side is told. Only a connection that is opened after the dropping has stopped works again. */
  setDropping(from: Side, isDropping: boolean): void {
    this.#isDropping[from] = isDropping;
    if (isDropping && this.#pipes !== undefined) this.#pipes[from].isDead = true;
  }

  /** Ends the connection, as a TCP reset does. Both sides are told. */
  cut(): void {
    this.#pipes?.client.reset();
    this.#pipes?.server.reset();
  }
}
