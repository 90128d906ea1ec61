// What went over the wire, from this package's `trace`.
import { EventEmitter, once } from "node:events";
import { GROUP_IDS } from "../peers/peer.js";

const EXTENSIONS = {
  41: "pre_shared_key",
  42: "early_data",
  44: "cookie",
  51: "key_share",
  65297: "early_key",
  65298: "resumption",
  65299: "puzzle_solution",
  65300: "hidden_share",
};

/** A hello's session id, and the body of each extension named above. */
function parseHello({ name, bytes }) {
  const message = Buffer.from(bytes);
  let at = 4 + 2 + 32;
  function vector(lengthSize) {
    const start = at + lengthSize;
    at = start + message.readUIntBE(at, lengthSize);
    return message.subarray(start, at);
  }
  const hello = { sessionId: vector(1) };
  if (name === "ClientHello") {
    vector(2);
    vector(1);
  } else {
    at += 3;
  }
  for (at += 2; at < message.length; ) {
    const extension = EXTENSIONS[message.readUInt16BE(at)] ?? "other";
    at += 2;
    hello[extension] = vector(2);
  }
  return hello;
}

export class Observer {
  #traces = [];
  #changes = new EventEmitter();

  /** The option of that name. */
  trace = (trace) => {
    this.#traces.push(trace);
    this.#changes.emit("change");
  };

  messages(name, direction) {
    return this.#traces.filter(
      (each) => each.name === name && each.direction === (direction ?? each.direction),
    );
  }

  records(contentType, direction) {
    return this.#traces.filter((each) => each.contentType === contentType && each.direction === direction);
  }

  hellos(name) {
    return this.messages(name).map(parseHello);
  }

  get retries() {
    return this.messages("HelloRetryRequest").length;
  }

  /** Undefined if the ServerHello has no key_share. */
  get group() {
    const id = this.hellos("ServerHello").at(-1).key_share?.readUInt16BE(0);
    return Object.keys(GROUP_IDS).find((name) => GROUP_IDS[name] === id) ?? id;
  }

  signatureScheme(direction) {
    return Buffer.from(this.messages("CertificateVerify", direction)[0].bytes).readUInt16BE(4);
  }

  async sees(name, direction, count) {
    while (this.messages(name, direction).length < count) await once(this.#changes, "change");
  }
}
