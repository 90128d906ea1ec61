// The modem of the emulated board, which bridges its second UART to the network. wasm/ports/cortex-m/modem.h has
// the requests.
import { once } from "node:events";
import { connect } from "node:net";

const ENDED = 0xffff;

/** Resolves once `stream` has something to read or has ended, or after `ms`. */
function activity(stream, ms) {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      stream.off("readable", done).off("close", done);
      resolve();
    };
    const timer = ms === undefined ? undefined : setTimeout(done, ms).unref();
    stream.on("readable", done).on("close", done);
  });
}

export class Modem {
  /** The `tcp:` URL that the firmware's connections go to. */
  url;
  /** What the firmware has posted as lone packets. */
  packets = [];
  #uart;
  #chunks;
  #unread = Buffer.alloc(0);
  #socket;

  constructor(uart) {
    this.#uart = uart;
    this.#chunks = uart[Symbol.asyncIterator]();
    // The board's end is reported by its console.
    this.#serve().catch(() => this.#socket?.destroy());
  }

  async #serve() {
    const requests = {
      O: () => this.#open(),
      S: async () => this.#send(await this.#readBytes()),
      R: async () =>
        this.#receive((await this.#read(2)).readUInt16BE(), (await this.#read(4)).readUInt32BE()),
      C: () => this.#close(),
      P: async () => Buffer.of(Number(this.packets.push(await this.#readBytes()) > 0)),
    };
    for (;;) this.#uart.write(await requests[await this.#read(1)]());
  }

  async #read(size) {
    while (this.#unread.length < size) {
      const { value, done } = await this.#chunks.next();
      if (done) throw new Error("The UART has closed");
      this.#unread = Buffer.concat([this.#unread, value]);
    }
    const bytes = this.#unread.subarray(0, size);
    this.#unread = this.#unread.subarray(size);
    return bytes;
  }

  async #readBytes() {
    return this.#read((await this.#read(2)).readUInt16BE());
  }

  async #open() {
    const { hostname, port } = new URL(this.url);
    this.#socket = connect({ host: hostname, port, noDelay: true, allowHalfOpen: true }).on(
      "error",
      () => {},
    );
    return once(this.#socket, "connect").then(
      () => Buffer.of(1),
      () => Buffer.of(0),
    );
  }

  #send(bytes) {
    if (!this.#socket.writable) return Buffer.of(0);
    this.#socket.write(bytes);
    return Buffer.of(1);
  }

  async #receive(most, waitMs) {
    const socket = this.#socket;
    if (socket.readableLength === 0 && socket.readable) await activity(socket, waitMs);
    const bytes = socket.read(Math.min(most, socket.readableLength) || undefined) ?? Buffer.alloc(0);
    const size = bytes.length === 0 && !socket.readable ? ENDED : bytes.length;
    return Buffer.concat([Buffer.of(size >> 8, size), bytes]);
  }

  #close() {
    this.#socket.destroySoon();
    return Buffer.of(1);
  }
}
