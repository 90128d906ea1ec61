// Writes recorded chunks as one TCP connection in a pcap file, so that no test needs the right to capture.
export const SERVER_PORT = 4433;

const PORTS = { up: [50_000, SERVER_PORT], down: [SERVER_PORT, 50_000] };
const LINKTYPE_RAW = 101;
const MAX_SEGMENT = 1460;
const [SYN, ACK] = [0x02, 0x10];

/** IPv4 and TCP, with no checksums: tshark checks none by default. */
function packet({ direction, flags, sequence, acknowledged, payload }) {
  const head = Buffer.alloc(40);
  head.set([0x45, 0, 0, 0, 0, 0, 0, 0, 64, 6, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1]);
  head.writeUInt16BE(head.length + payload.length, 2);
  head.writeUInt16BE(PORTS[direction][0], 20);
  head.writeUInt16BE(PORTS[direction][1], 22);
  head.writeUInt32BE(sequence, 24);
  head.writeUInt32BE(flags & ACK ? acknowledged : 0, 28);
  head.set([5 << 4, flags, 0xff, 0xff], 32);
  return Buffer.concat([head, payload]);
}

function words(...values) {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes.writeUInt32BE(value, 4 * index);
  return bytes;
}

/** Each chunk is { direction, bytes }, and "up" is towards the server. */
export function pcapOf(chunks) {
  const parts = [words(0xa1b2c3d4, 0x0002_0004, 0, 0, 65_535, LINKTYPE_RAW)];
  const next = { up: 0, down: 0 };
  function add(direction, flags, payload = Buffer.alloc(0)) {
    const acknowledged = next[direction === "up" ? "down" : "up"];
    const bytes = packet({ direction, flags, sequence: next[direction], acknowledged, payload });
    next[direction] += flags & SYN ? 1 : payload.length;
    parts.push(words(parts.length, 0, bytes.length, bytes.length), bytes);
  }
  add("up", SYN);
  add("down", SYN | ACK);
  for (const { direction, bytes } of chunks) {
    for (let at = 0; at < bytes.length; at += MAX_SEGMENT)
      add(direction, ACK, bytes.subarray(at, at + MAX_SEGMENT));
  }
  return Buffer.concat(parts);
}
