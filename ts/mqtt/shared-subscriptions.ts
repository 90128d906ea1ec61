// Keeps a client out of shared subscriptions. A broker gives each message of a group to one member and applies its
// ACL afterwards, so a member that may not read the messages would still take its share of them, and lose it.
import { deferred } from "../util/async.js";
import { PACKET_TYPES, packetOf, type Rewrite, readLength, violation } from "./framing.js";

// $share is the standard's. Brokers also have $queue, $q, $oshare, $SharedSubscription and $exclusive. Some ignore
// case, or allow another $ level in front.
const SHARED = /^(\$[^/]*\/)*\$([^/]*(share|queue|exclusive)|q\/)/iu;

/** SUBACK's codes: "failure" in MQTT 3.1.1, and "not authorized" in 5. */
const REFUSED = { 4: 0x80, 5: 0x87 } as const;
const PINGREQ = Uint8Array.of(PACKET_TYPES.pingreq << 4, 0);

/** A SUBSCRIBE or SUBACK. `head` is its packet id and, in MQTT 5, its properties. */
function split(packet: Buffer, version: 4 | 5): { head: Buffer; payload: Buffer } {
  const start = readLength(packet, 1).end;
  const properties = version === 5 ? readLength(packet, start + 2) : { value: 0, end: start + 2 };
  const end = properties.end + properties.value;
  if (end >= packet.length) {
    throw violation("An MQTT SUBSCRIBE or SUBACK is malformed: it has no payload.");
  }
  return { head: packet.subarray(start, end), payload: packet.subarray(end) };
}

// These are the client's own bytes. mqtt-packet would decode them, and bad UTF-8 does not come back as it was.
function entriesOf(payload: Buffer): { bytes: Buffer; filter: string }[] {
  const entries = [];
  for (let start = 0, end = 0; start < payload.length; start = end) {
    end = start + 3 + (start + 2 <= payload.length ? payload.readUInt16BE(start) : 0);
    if (end > payload.length) {
      throw violation("The MQTT SUBSCRIBE is malformed: a topic filter runs past its end.");
    }
    entries.push({
      bytes: payload.subarray(start, end),
      filter: payload.toString("utf8", start + 2, end - 1),
    });
  }
  return entries;
}

/** Takes shared filters out of one client's SUBSCRIBE packets, and marks them as refused in the broker's SUBACK. */
export class SharedSubscriptionGuard {
  readonly #version: 4 | 5;
  readonly #onRefusal: (filter: string) => void;
  /** The broker's answer that is still to be rewritten. There is one at a time, which bounds what is held. */
  #awaited: { type: number; rewrite: Rewrite; done: Promise<void> } | undefined;

  constructor(version: 4 | 5, onRefusal: (filter: string) => void) {
    this.#version = version;
    this.#onRefusal = onRefusal;
  }

  fromClient(type: number): Rewrite | undefined {
    return type === PACKET_TYPES.subscribe ? (packet) => this.#screen(packet) : undefined;
  }

  fromBroker(type: number): Rewrite | undefined {
    return type === this.#awaited?.type ? this.#awaited.rewrite : undefined;
  }

  async #screen(packet: Buffer): Promise<Uint8Array> {
    const { head, payload } = split(packet, this.#version);
    const entries = entriesOf(payload);
    const isShared = entries.map(({ filter }) => SHARED.test(filter));
    if (!isShared.includes(true)) {
      return packet;
    }
    await this.#awaited?.done;
    this.#onRefusal(entries[isShared.indexOf(true)].filter);
    const id = head.subarray(0, 2);
    const kept = entries.filter((_, index) => !isShared[index]).map(({ bytes }) => bytes);
    if (kept.length === 0) {
      // A SUBSCRIBE cannot be empty. The answer to a ping marks a place between packets where the SUBACK can go.
      const noProperties = Buffer.alloc(this.#version === 5 ? 1 : 0);
      this.#await(PACKET_TYPES.pingresp, () => this.#suback(Buffer.concat([id, noProperties]), isShared, []));
      return PINGREQ;
    }
    this.#await(PACKET_TYPES.suback, (answer) => {
      const suback = split(answer, this.#version);
      return id.equals(suback.head.subarray(0, 2))
        ? this.#suback(suback.head, isShared, suback.payload)
        : undefined;
    });
    return packetOf(packet[0], [head, ...kept]);
  }

  /** `replace` gives undefined for a packet that answers something else. */
  #await(type: number, replace: (answer: Buffer) => Buffer | undefined): void {
    const { promise: done, resolve } = deferred();
    const rewrite = (answer: Buffer): Buffer => {
      const replacement = replace(answer);
      if (replacement !== undefined) {
        this.#awaited = undefined;
        resolve();
      }
      return replacement ?? answer;
    };
    this.#awaited = { type, rewrite, done };
  }

  #suback(head: Buffer, isShared: readonly boolean[], granted: ArrayLike<number>): Buffer {
    const refused = REFUSED[this.#version];
    let next = 0;
    const codes = Uint8Array.from(isShared, (is) => (is ? refused : (granted[next++] ?? refused)));
    return packetOf(PACKET_TYPES.suback << 4, [head, codes]);
  }
}
