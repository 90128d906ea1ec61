// A second implementation of the sender, from docs/protocol.md, on @noble/curves and node:crypto.
import { createCipheriv, createHash, createHmac } from "node:crypto";
import { bigEndian, EMPTY, join } from "../peer/scripted/bytes.js";
import { clientKey, encode, P1, pairing, publicServer, times } from "../peer/scripted/curve.js";

export const KINDS = { binary: 0, text: 1, flush: 2, end: 3 };

const hmac = (key, ...parts) =>
  createHmac("sha256", key)
    .update(join(...parts))
    .digest();

export function hashParts(...parts) {
  const framed = parts.map((part) => join(bigEndian(Buffer.from(part).length, 4), part));
  return createHash("sha256")
    .update(join(...framed))
    .digest();
}

function expand(secret, info, size) {
  const blocks = [EMPTY];
  while (32 * (blocks.length - 1) < size) blocks.push(hmac(secret, blocks.at(-1), info, [blocks.length]));
  return join(...blocks).subarray(0, size);
}

// OpenSSL's IV is the block counter and then the nonce.
const encrypt = (key, number, data) =>
  createCipheriv("chacha20", key, bigEndian(number, 16)).update(Buffer.from(data));

export function pairSecret({ authority, epoch, sender, recipient }) {
  const sigma = pairing([
    clientKey(authority, epoch, sender).c1,
    publicServer(authority, epoch, recipient).S,
  ]);
  return { sigma, pair: hmac("itls1 onepass", sigma) };
}

/** The header up to its nonce. A forger claims another name than `sender`. */
export function headerStart({ authority, epoch, sender, claimed = sender, time, x, data }) {
  const flags = [
    typeof data === "string" || data?.isText,
    time !== undefined,
    x !== undefined,
    data === undefined,
  ];
  const first = flags.reduce((all, flag, bit) => all | ((flag ? 1 : 0) << bit), 0x40);
  const dated = time === undefined ? EMPTY : bigEndian(time, 4);
  return join([first], authority.id, bigEndian(epoch, 4), dated, [Buffer.byteLength(claimed)], claimed);
}

/** A message, or without `data` a stream's header. `segment(number, [[kind, sample], ...])` gives packets. */
export function seal(inputs) {
  const { authority, epoch, recipient, nonce, x, data } = inputs;
  const { sigma, pair } = pairSecret(inputs);
  const { S } = publicServer(authority, epoch, recipient);
  const A = x && pairing([times(x, authority.ppub1), S]);
  const header = join(headerStart(inputs), nonce, x ? encode(times(x, P1)) : EMPTY);
  const info = hashParts("itls1 onepass client to server", authority.hash, recipient, header);
  const keys = expand(x ? hmac(pair, A) : pair, info, 80);
  const [Ke, Km, id] = [keys.subarray(0, 32), keys.subarray(32, 64), keys.subarray(64)];
  const tagged = (packets) => [
    ...packets.slice(0, -1),
    join(packets.at(-1), hmac(Km, hashParts(...packets)).subarray(0, 16)),
  ];
  const segment = (number, samples) =>
    tagged(
      samples.map(([kind, sample = EMPTY], position) => {
        const hasTag = position === samples.length - 1 ? 0x4000 : 0;
        const prefix = 0x8000 | hasTag | (KINDS[kind] << 12) | (number << 4) | position;
        return join(bigEndian(prefix, 2), encrypt(Ke, prefix, sample));
      }),
    );
  const [packet] = tagged([join(header, encrypt(Ke, 0, data ?? EMPTY))]);
  return { sigma, pair, A, Ke, Km, id, packet, segment };
}
