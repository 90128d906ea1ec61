// The header of HAProxy's PROXY protocol, version 2, which tells a backend who has called.
import ipaddr from "ipaddr.js";
import type { Connection } from "../../connection/connection.js";
import type { IdentityPeer } from "../../keys/peer.js";
import { mqttUsername } from "../../mqtt/names.js";
import type { SocketAddress } from "../tunnel/service-names.js";

const SIGNATURE = Buffer.from("\r\n\r\n\0\r\nQUIT\n");
const VERSION_2_PROXY = 0x21;
const FAMILIES = { ipv4: 0x10, ipv6: 0x20 };
const TRANSPORTS = { tcp: 0x01, udp: 0x02 };
// The last three are from the range that the specification leaves to applications.
const TYPES = { ssl: 0x20, sslVersion: 0x21, commonName: 0x22, name: 0xe0, domain: 0xe1, generation: 0xe2 };
// The client used TLS and proved who it is on this connection, and the result of the check was 0, for success.
const VERIFIED_CLIENT = Uint8Array.of(0x07, 0, 0, 0, 0);

function withLength(...parts: (Uint8Array | string)[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(2), ...parts.map((part) => Buffer.from(part))]);
  bytes.writeUInt16BE(bytes.length - 2);
  return bytes;
}

function field(type: keyof typeof TYPES, ...value: (Uint8Array | string)[]): Buffer {
  return Buffer.concat([Uint8Array.of(TYPES[type]), withLength(...value)]);
}

/** A gateway knows the client's address but not its port, so the ports and the destination are zero. */
export function proxyHeader(connection: Connection, transport: SocketAddress["transport"]): Buffer {
  const { remoteAddress = "" } = connection;
  const peer = connection.peer as IdentityPeer;
  const source = ipaddr.process(ipaddr.isValid(remoteAddress) ? remoteAddress : "0.0.0.0");
  const sourceBytes = Uint8Array.from(source.toByteArray());
  return Buffer.concat([
    SIGNATURE,
    Uint8Array.of(VERSION_2_PROXY, FAMILIES[source.kind()] | TRANSPORTS[transport]),
    withLength(
      sourceBytes,
      Buffer.alloc(sourceBytes.length + 4),
      field(
        "ssl",
        VERIFIED_CLIENT,
        field("sslVersion", connection.reliable ? "TLSv1.3" : "DTLSv1.3"),
        field("commonName", mqttUsername(peer)),
      ),
      field("name", peer.name),
      field("domain", peer.domain),
      field("generation", String(peer.generation ?? 0)),
    ),
  ]);
}
