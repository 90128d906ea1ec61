// The rows for the protocol's section 7.
import { expect } from "vitest";
import { join } from "../../scripted/bytes.js";
import { P256 } from "../../scripted/groups.js";
import { PSK_DHE_KE, PSK_KE } from "../../scripted/psk.js";
import { CA, FALLBACK, HOLDERS } from "../certificates.js";
import { bytesFor } from "../world.js";
import { earlyData, row, send } from "./row.js";

const NO_TICKETS = { client: 0, server: 0 };
const IDENTITY = "meter-9";
const KEY = bytesFor("external PSK", 32);

function external(name, mode, maxEarlyData) {
  const own = { key: KEY, modes: [name], maxEarlyData };
  const psk = { identity: join(IDENTITY), key: KEY, suite: 0x1301, modes: [mode] };
  const hasEarlyData = maxEarlyData > 0;
  return row({
    name: `external PSK, ${name}`,
    family: name,
    handshake: { mode: "psk", earlyData: hasEarlyData ? "accepted" : "none", scheme: undefined },
    peer: () => ({ kind: "psk", identity: IDENTITY }),
    tickets: NO_TICKETS,
    client: () => ({
      endpoint: {
        credential: undefined,
        peer: undefined,
        psk: { ...own, identity: IDENTITY },
        earlyData: hasEarlyData ? earlyData : undefined,
      },
      peer: { psk, early: {} },
    }),
    server: () => ({
      endpoint: { psk: true },
      psks: { [IDENTITY]: own },
      peer: { psk, early: hasEarlyData ? { send } : undefined },
    }),
  });
}

export const EXTERNAL = { dhe: external("psk_dhe_ke", PSK_DHE_KE, 1024), ke: external("psk_ke", PSK_KE, 0) };

/** After a retry for P-256, with a client certificate, in middlebox mode. */
export const CERTIFICATES = row({
  name: "certificates",
  family: "certificates",
  handshake: { mode: "certificate", earlyData: "none", scheme: undefined },
  peer: ({ certificates }, role) =>
    expect.objectContaining({
      kind: "certificate",
      subject: role === "client" ? "CN=localhost" : "CN=device-1",
      der: certificates.holder.chain[0],
    }),
  tickets: NO_TICKETS,
  isRetried: true,
  client: () => ({
    endpoint: { fallback: { ...FALLBACK, ...HOLDERS.client.pem } },
    peer: { certificates: { group: P256, holder: HOLDERS.server, request: true }, middlebox: true },
  }),
  server: () => ({
    endpoint: { certificate: { ...HOLDERS.server.pem, ca: CA } },
    peer: {
      certificates: { groups: [P256], holder: HOLDERS.client },
      middlebox: true,
      sessionId: bytesFor("session id", 32),
    },
  }),
});
