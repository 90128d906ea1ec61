// What the two scripts share: keys, the transcript, and messages in and out. Records are the affair of
// StreamLink and DatagramLink.
//
// All that is sent is first an item: { name, type, bytes, key }. Two hooks make the peer misbehave:
//   edit[name](value, link)  changes a handshake message's fields before it is encoded;
//   tamper(item, link)       returns the items to send in its place, or nothing to leave it alone.
// The transcript follows what is sent, so a Finished is right even for a handshake that is wrong. An item may
// have `hashed` (other bytes for the transcript), `padding`, and `alone` (not to join the record before it).
//
// A third hook plays someone on the path of datagrams, whose items are `forged` and in no transcript:
//   forge[name](value, link) changes a copy of the message, which goes ahead of the true one.
import { chunks, join, nameOf } from "./bytes.js";
import { frame, unframe } from "./framing.js";
import { KeySchedule } from "./key-schedule.js";
import { decodeMessage, encodeMessage } from "./messages.js";
import { ALERTS, CONTENT, MAX_CONTENT, PLAINTEXT, TrafficKey } from "./records.js";

/** Thrown into a script when a record does not decrypt: the two sides' keys differ. */
export class Unreadable extends Error {}

export class Link {
  schedule = new KeySchedule();
  writeKey = PLAINTEXT;
  readKey = PLAINTEXT;
  /** Whether records that do not decrypt are declined early data. */
  skipping = false;
  alpn;
  /** With certificates or an external PSK, data is a byte stream even without ALPN. */
  isPlainTls = false;
  /** On a server, the PSK of the ticket that it issued for resumption. */
  issued;
  /** What the other side got wrong, though the script went on. */
  doubts = [];

  /** Items sent, each with the numbers of its `flight` and `record`. */
  sent = [];
  /** Records sent: { bytes, flight, key, items }. */
  records = [];
  /** Records read: { type, content, level }. */
  heard = [];
  /** Handshake messages read. */
  received = [];
  /** The name of the alert read, if any. */
  alert;

  #config;
  #script;
  #flight = 0;
  #hasAppeased = false;
  #waiting = [];

  /** `script` is a generator function that yields when it needs input. */
  constructor(role, script, config) {
    this.role = role;
    this.otherRole = role === "client" ? "server" : "client";
    this.#config = config;
    this.#script = script(this, config);
  }

  get isStream() {
    return this.alpn !== undefined || this.isPlainTls;
  }

  // It does not stop the script: after a flip on the wire, the Endpoint is right to disagree with the peer.
  check(holds, doubt) {
    if (!holds) {
      this.doubts.push(doubt);
    }
  }

  hasSent(name) {
    return [...this.sent, ...this.#waiting].some((item) => item.name === name);
  }

  /** The last message read that has this name. */
  last(name) {
    return this.received.findLast((message) => message.name === name);
  }

  keyOf(sender, level) {
    return new TrafficKey(this.schedule.suite, this.schedule.trafficSecret(sender, level), level);
  }

  writeAt(level) {
    this.writeKey = this.keyOf(this.role, level);
  }

  readAt(level) {
    this.readKey = this.keyOf(this.otherRole, level);
  }

  /** An item that is not yet sent. */
  message(name, value) {
    return { name, type: CONTENT.handshake, key: this.writeKey, ...encodeMessage(name, value) };
  }

  push(item) {
    const whole = { key: this.writeKey, ...item };
    for (const each of this.#config.tamper?.(whole, this) ?? [whole]) {
      if (each.type === CONTENT.handshake && !each.forged) {
        this.schedule.add(each.hashed ?? each.bytes);
      }
      this.#waiting.push({ ...each });
    }
  }

  /** `complete` fills in what depends on the edited fields. */
  send(name, value, complete) {
    this.#config.edit?.[name]?.(value, this);
    complete?.();
    if (this.#config.forge?.[name] !== undefined) {
      const copy = structuredClone(value);
      this.#config.forge[name](copy, this);
      this.#waiting.push({ ...this.message(name, copy), forged: true });
    }
    this.push(this.message(name, value));
  }

  sendBytes(bytes) {
    for (const piece of chunks(Buffer.from(bytes), MAX_CONTENT)) {
      this.push({ name: "data", type: CONTENT.data, bytes: piece });
    }
  }

  sendText(text) {
    const bytes = this.isStream ? Buffer.from(text) : frame("text", text);
    this.push({ name: "data", type: CONTENT.data, bytes, text });
  }

  sendAlert(name) {
    const level = name === "close_notify" || name === "user_canceled" ? 1 : 2;
    this.push({ name, type: CONTENT.alert, bytes: join([level, ALERTS[name]]) });
  }

  /** RFC 8446, appendix D.4: one ChangeCipherSpec, at the first chance. */
  appeaseMiddleboxes() {
    if (this.#config.middlebox && !this.isDatagram && !this.#hasAppeased) {
      const bytes = join([1]);
      const fields = [{ path: "change_cipher_spec", bytes }];
      this.push({ name: "ChangeCipherSpec", type: CONTENT.changeCipherSpec, key: PLAINTEXT, bytes, fields });
      this.#hasAppeased = true;
    }
  }

  updateKeys(request) {
    this.send("KeyUpdate", { request });
    this.writeKey = this.writeKey.updated();
  }

  /** The application bytes read, at one level or at all. */
  data(level) {
    const wanted = this.heard.filter(
      (each) => each.type === CONTENT.data && (level ?? each.level) === each.level,
    );
    return Buffer.concat(wanted.map(({ content }) => content));
  }

  messages(level) {
    return unframe(this.data(level));
  }

  /** Waits for the next handshake message, which must have one of these names. */
  *receive(...names) {
    let bytes = this.takeMessage();
    for (; bytes === undefined; bytes = this.takeMessage()) {
      yield* this.readRecord();
    }
    const message = decodeMessage(bytes, this.isDatagram);
    if (!names.includes(message.name)) {
      throw new Error(`Expected ${names.join(" or ")}, but got ${message.name}.`);
    }
    this.schedule.add(bytes);
    this.received.push(message);
    return message;
  }

  *receiveFinished() {
    const expected = this.schedule.verifyData(this.otherRole);
    const { verifyData } = yield* this.receive("Finished");
    if (!verifyData.equals(expected)) {
      throw new Error("The Finished is wrong.");
    }
  }

  /** Reads for good after the handshake. `allowed` names the messages that may come, besides KeyUpdate. */
  *listen(...allowed) {
    for (;;) {
      const { name } = yield* this.receive("KeyUpdate", ...allowed);
      if (name === "KeyUpdate") {
        this.readKey = this.readKey.updated();
      }
    }
  }

  /** Takes in what a record held. */
  hear(opened, level) {
    this.heard.push({ ...opened, level });
    if (opened.type === CONTENT.alert) {
      this.alert ??= nameOf(ALERTS, opened.content[1]);
    }
  }

  /** Runs the script until it needs more input, and returns the items that it has to send. */
  advance() {
    try {
      this.#script.next();
    } catch (error) {
      if (!(error instanceof Unreadable)) {
        throw error;
      }
    }
    return this.#waiting.splice(0);
  }

  /** Notes items as the next flight. Those for which `joins(item, first)` holds share the record before. */
  gather(items, joins) {
    const records = [];
    for (const item of items) {
      const first = records.at(-1)?.items[0];
      const isAlike = item.type === CONTENT.handshake && first?.type === item.type && first.key === item.key;
      if (!isAlike || item.alone || !joins(item, first)) {
        records.push({ flight: this.#flight, key: item.key, items: [] });
      }
      records.at(-1).items.push(item);
      this.sent.push(
        Object.assign(item, { flight: this.#flight, record: this.records.length + records.length - 1 }),
      );
    }
    this.records.push(...records);
    this.#flight += records.length > 0 ? 1 : 0;
    return records;
  }
}
