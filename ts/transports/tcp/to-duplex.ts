import { Duplex } from "node:stream";
import type { Connection } from "../../connection/connection.js";
import { ignore } from "../../util/async.js";

/**
 * A connection as a Node stream, for code that expects a socket. `end()` closes this direction only, and
 * `destroy()` closes the connection, or aborts it if given an error.
 */
export function toDuplex(connection: Connection<unknown>): Duplex {
  const reader = connection.readable.getReader();
  const writer = connection.writable.getWriter();
  return new Duplex({
    read() {
      reader.read().then(
        ({ done, value }) => (done || value.length > 0 ? this.push(value ?? null) : this._read(0)),
        (error) => this.destroy(error),
      );
    },
    write(chunk: Buffer, _encoding, done) {
      writer.write(chunk).then(() => done(), done);
    },
    final(done) {
      writer.close().then(() => done(), done);
    },
    destroy(error, done) {
      if (error === null) {
        reader.cancel().catch(ignore);
      } else {
        connection.abort();
      }
      done(error);
    },
  });
}
