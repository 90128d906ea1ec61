// A Link over TLS records.
import { EMPTY, join } from "./bytes.js";
import { SUITES } from "./key-schedule.js";
import { Link, Unreadable } from "./link.js";
import { firstMessage, TLS_1_2, TLS_1_3 } from "./messages.js";
import { CONTENT, firstRecord, PLAINTEXT } from "./records.js";

export class StreamLink extends Link {
  isDatagram = false;
  suites = SUITES;
  legacyVersion = TLS_1_2;
  version = TLS_1_3;

  #input = EMPTY;
  #handshake = EMPTY;

  /** Runs the script on these bytes, and returns the flight that it sends. */
  exchange(bytes = EMPTY) {
    this.#input = join(this.#input, bytes);
    const records = this.gather(this.advance(), () => true);
    for (const record of records) {
      const [{ type, padding }] = record.items;
      record.bytes = record.key.seal(type, Buffer.concat(record.items.map((item) => item.bytes)), padding);
    }
    return Buffer.concat(records.map((record) => record.bytes));
  }

  takeMessage() {
    const bytes = firstMessage(this.#handshake);
    this.#handshake = this.#handshake.subarray(bytes?.length ?? 0);
    return bytes;
  }

  *readRecord() {
    while (firstRecord(this.#input) === undefined) {
      yield;
    }
    const record = firstRecord(this.#input);
    this.#input = this.#input.subarray(record.length);
    if (this.alert !== undefined) {
      throw new Error(`A record came after ${this.alert}.`);
    }
    const key = this.#mayBePlaintext(record[0]) ? PLAINTEXT : this.readKey;
    const opened = key.open(record);
    if (opened === undefined) {
      if (this.skipping) {
        return;
      }
      throw new Unreadable();
    }
    this.hear(opened, key.level);
    this.skipping &&= opened.type === CONTENT.changeCipherSpec;
    if (opened.type === CONTENT.handshake) {
      this.#handshake = join(this.#handshake, opened.content);
    }
  }

  // A client that refuses the ServerHello has no handshake key for its alert.
  #mayBePlaintext(type) {
    const isEarlyAlert =
      type === CONTENT.alert && this.role === "server" && this.readKey.level !== "application";
    return isEarlyAlert || type === CONTENT.changeCipherSpec;
  }
}
