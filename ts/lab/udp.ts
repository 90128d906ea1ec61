import type { DatagramOptions } from "../options/datagram.js";
import type { Side } from "./sides.js";

const CONNECTION_ID_SIZE = 8;
const PLAINTEXT_HEADER_SIZE = 13;
const [HAS_ID, LONG_NUMBER, HAS_LENGTH] = [0x10, 0x08, 0x04];

/** Each side's options as the UDP carrier gives them: an address still to be proved, and a connection ID. */
export function asOnUdp(common: DatagramOptions): Record<Side, DatagramOptions> {
  return {
    client: { ...common, connectionId: new Uint8Array(0) },
    server: {
      ...common,
      connectionId: new Uint8Array(CONNECTION_ID_SIZE).fill(5),
      address: "192.0.2.17:5684",
    },
  };
}

/** Cuts a datagram between those Endpoints into its records (RFC 9147, section 4). */
export function recordsIn(datagram: Uint8Array): Uint8Array[] {
  const records: Uint8Array[] = [];
  for (let rest = datagram; rest.length > 0; rest = rest.subarray(records.at(-1)?.length)) {
    const first = rest[0] as number;
    const isPlain = first >> 5 === 0;
    const header = isPlain
      ? PLAINTEXT_HEADER_SIZE
      : 1 + (first & HAS_ID ? CONNECTION_ID_SIZE : 0) + (first & LONG_NUMBER ? 2 : 1) + 2;
    const length = 256 * (rest[header - 2] ?? 0) + (rest[header - 1] ?? 0);
    records.push(isPlain || first & HAS_LENGTH ? rest.slice(0, header + length) : rest.slice());
  }
  return records;
}
