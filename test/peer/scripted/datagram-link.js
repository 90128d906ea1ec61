// A Link over DTLS records (RFC 9147), each in a datagram of its own.
//
// Messages are numbered as they are sent, so that one which `tamper` skips leaves no gap. An item may also have:
//   ahead         how far its number is from the next, which it leaves unused: -1 repeats the last
//   forged        it is 0 ahead, and is not repeated
//   range         [from, to]: the part of the body that it carries
//   raw           its bytes are the record's content as they stand
//   sequence, id  its record's, in place of the next number and of no connection ID
import { ackOf, EpochKeys, fragment, plaintext, splitRecords } from "../../datagram/records.js";
import { join } from "./bytes.js";
import { DATAGRAM_SUITES } from "./key-schedule.js";
import { Link } from "./link.js";
import { CONTENT } from "./records.js";

const LEVELS = ["plaintext", "early", "handshake", "application"];
const FRAGMENT_HEADER_SIZE = 12;

// A key that nobody has claims to be for the handshake.
const epochOf = ({ level, updates = 0 }) => (level === "unknown" ? 2 : LEVELS.indexOf(level) + updates);

const derived = new WeakMap();

function keysOf(key) {
  if (!derived.has(key)) {
    derived.set(key, new EpochKeys(key.suite.name, key.secret, epochOf(key)));
  }
  return derived.get(key);
}

/** Bytes past the length that the message declares follow its fragment. */
function contentOf({ type, bytes, messageSeq, range, raw }) {
  if (type !== CONTENT.handshake || raw) {
    return bytes;
  }
  const length = bytes.readUIntBE(1, 3);
  const [from, to] = range ?? [0, length];
  const body = bytes.subarray(4);
  return join(fragment(bytes[0], length, messageSeq, from, body.subarray(from, to)), body.subarray(length));
}

export class DatagramLink extends Link {
  isDatagram = true;
  suites = DATAGRAM_SUITES;
  legacyVersion = 0xfefd;
  version = 0xfefc;
  /** Of the connection ID that this side has asked for. */
  idSize = 0;

  #input = [];
  #readKeys = [];
  #seen = new Set();
  /** By message_seq: { bytes, filled }. Nothing is lost on the way here, so fragments come in order. */
  #messages = [];
  #receiveSeq = 0;
  #sendSeq = 0;
  #sequences = [];
  #unacknowledged = [];
  #lastFlight = [];

  /** Runs the script on these datagrams. Returns its ACKs, and its flight with the flight's number. */
  exchange(datagrams) {
    this.#input.push(...datagrams.flatMap((datagram) => splitRecords(datagram, this.idSize)));
    const items = this.advance();
    for (const item of items.filter(({ type, raw }) => type === CONTENT.handshake && !raw)) {
      item.ahead ??= item.forged ? 0 : undefined;
      item.messageSeq = item.ahead === undefined ? this.#sendSeq++ : this.#sendSeq + item.ahead;
    }
    const acks = this.#acknowledge();
    const records = this.gather(
      items,
      (item, first) => item.name === first.name && !first.forged === !item.forged,
    );
    for (const record of records) {
      record.bytes = this.#seal(record);
    }
    const repeatable = records.filter(
      ({ items: [{ type, forged }] }) => type === CONTENT.handshake && !forged,
    );
    this.#lastFlight = repeatable.length > 0 ? repeatable : this.#lastFlight;
    return { acks, flight: records.map(({ bytes }) => bytes), number: records[0]?.flight };
  }

  /** The last flight's handshake messages, in new records. */
  repeat() {
    return this.#lastFlight.map((record) => this.#seal(record));
  }

  takeMessage() {
    const message = this.#messages[this.#receiveSeq];
    if (message === undefined || message.filled < message.bytes.length - 4) {
      return undefined;
    }
    this.#receiveSeq++;
    return message.bytes;
  }

  *readRecord() {
    while (this.#input.length === 0) {
      yield;
    }
    const opened = this.#open(this.#input.shift());
    if (opened === undefined || this.#seen.has(`${opened.epoch} ${opened.sequence}`)) {
      return;
    }
    const { epoch, sequence, type, content } = opened;
    this.#seen.add(`${epoch} ${sequence}`);
    this.hear(opened, LEVELS[Math.min(epoch, 3)]);
    if (type === CONTENT.handshake) {
      this.#reassemble(content);
      // A client's reply acknowledges all before it.
      if (epoch >= (this.role === "client" ? 3 : 2)) {
        this.#unacknowledged.push([epoch, sequence]);
      }
    }
  }

  #open(record) {
    const { isProtected, header, body } = record;
    if (!isProtected) {
      return { epoch: 0, sequence: header.readUIntBE(5, 6), type: header[0], content: body };
    }
    this.#readKeys[epochOf(this.readKey) % 4] = this.readKey;
    const level = LEVELS[record.epoch];
    if (this.schedule.trafficSecret(this.otherRole, level) !== undefined) {
      this.#readKeys[record.epoch] ??= this.keyOf(this.otherRole, level);
    }
    try {
      const keys = keysOf(this.#readKeys[record.epoch]);
      return { epoch: keys.epoch, ...keys.open(record) };
    } catch {
      return undefined;
    }
  }

  #reassemble(content) {
    for (let rest = content; rest.length > 0; ) {
      const [length, messageSeq] = [rest.readUIntBE(1, 3), rest.readUInt16BE(4)];
      const [offset, size] = [rest.readUIntBE(6, 3), rest.readUIntBE(9, 3)];
      this.#messages[messageSeq] ??= { bytes: join(rest.subarray(0, 4), Buffer.alloc(length)), filled: 0 };
      const message = this.#messages[messageSeq];
      rest.copy(message.bytes, 4 + offset, FRAGMENT_HEADER_SIZE, FRAGMENT_HEADER_SIZE + size);
      message.filled = Math.max(message.filled, offset + size);
      rest = rest.subarray(FRAGMENT_HEADER_SIZE + size);
    }
  }

  // A server's ACK of the Finished says that it has accepted the client.
  #acknowledge() {
    if (this.#unacknowledged.length === 0 || this.readKey.level !== "application") {
      return [];
    }
    const bytes = ackOf(...this.#unacknowledged.splice(0));
    const key =
      this.records.findLast((record) => record.key.level === "application")?.key ??
      this.keyOf(this.role, "application");
    return [this.#seal({ key, items: [{ type: CONTENT.ack, bytes }] })];
  }

  #seal({ key, items }) {
    const [{ type, padding, id, sequence: chosen }] = items;
    const epoch = epochOf(key);
    const sequence = chosen ?? this.#sequences[epoch] ?? 0;
    this.#sequences[epoch] = Math.max(sequence + 1, this.#sequences[epoch] ?? 0);
    const content = Buffer.concat(items.map(contentOf));
    return epoch === 0
      ? plaintext(type, content, sequence)
      : keysOf(key).seal(type, content, sequence, { padding, id });
  }
}
