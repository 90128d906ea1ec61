// UDP datagrams over a connection, at either end of a tunnel.
import type { Connection } from "../../connection/connection.js";
import { ItlsError } from "../../errors.js";
import { ignore } from "../../util/async.js";

const LENGTH_SIZE = 2;
// Past this, datagrams are dropped, as at a router. Each counts as at least MIN_COST bytes.
const MAX_WAITING_BYTES = 2 ** 18;
const MIN_COST = 256;

/** A message is a datagram. On a byte stream, each has its length before it (RFC 4571). */
export class DatagramChannel {
  readonly #connection: Connection;
  readonly #isStream: boolean;
  #waiting = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#isStream = connection.reliable && connection.alpn !== undefined;
  }

  /** Returns an error for a datagram that can never be carried. */
  send(datagram: Buffer): ItlsError | undefined {
    const { maxMessageSize } = this.#connection;
    if (datagram.length > maxMessageSize) {
      return new ItlsError(
        "message-too-large",
        `A datagram of ${datagram.length} bytes was dropped, since this path takes ${maxMessageSize}. ` +
          "Send smaller ones, or reach the gateway by its ws:// or tcp:// URL.",
      );
    }
    if (this.#waiting < MAX_WAITING_BYTES) {
      const cost = Math.max(MIN_COST, datagram.length);
      const length = Uint8Array.of(datagram.length >> 8, datagram.length & 0xff);
      this.#waiting += cost;
      this.#connection
        .send(this.#isStream ? Buffer.concat([length, datagram]) : datagram)
        .catch(ignore)
        .then(() => (this.#waiting -= cost));
    }
    return undefined;
  }

  /** Ends with the connection, whose `closed` says how. */
  async *received(): AsyncGenerator<Uint8Array> {
    let held = Buffer.alloc(0);
    try {
      for await (const { bytes } of this.#connection) {
        if (!this.#isStream) {
          yield bytes;
          continue;
        }
        held = Buffer.concat([held, bytes]);
        while (held.length >= LENGTH_SIZE && held.length >= LENGTH_SIZE + held.readUInt16BE()) {
          const end = LENGTH_SIZE + held.readUInt16BE();
          yield held.subarray(LENGTH_SIZE, end);
          held = held.subarray(end);
        }
      }
    } catch {}
  }
}
