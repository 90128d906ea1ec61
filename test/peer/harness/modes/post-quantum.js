// The rows for the protocol's section 16. Each is another row, after a post-quantum handshake or with one.
import { all } from "../plans.js";
import { HIDING, modesOf, SCK } from "./names.js";
import { firstConnection, RESUMED, resuming, wanting } from "./resumption.js";
import { row } from "./row.js";

/** What makes a handshake post-quantum, by the Endpoint's role. */
export const WITH_ML_KEM = {
  client: { endpoint: { postQuantum: "require" }, peer: { postQuantum: true } },
  server: { peer: { postQuantum: true } },
};

const AND_HIDING = {
  client: all(WITH_ML_KEM.client, HIDING.client),
  server: all(WITH_ML_KEM.server, HIDING.server),
};

const postQuantum = (mode, plans, sides = mode) =>
  row({
    ...mode,
    name: `post-quantum, ${plans === AND_HIDING ? "hidden, " : ""}${mode.name}`,
    hello: `post-quantum, ${mode.hello}`,
    hides: plans === AND_HIDING,
    handshake: { ...mode.handshake, postQuantum: true },
    client: (datagram) => all(sides.client(datagram), plans.client),
    server: (datagram) => all(sides.server(datagram), plans.server),
  });

function afterPostQuantumConnection(kind, more = {}) {
  const side = (role) => (datagram) =>
    all(
      wanting[role](kind),
      resuming(firstConnection(role, kind, { datagram }, WITH_ML_KEM[role])),
      more[role] ?? {},
    );
  return { client: side("client"), server: side("server") };
}

const stateIsLost = { client: { peer: { psk: undefined } }, server: { store: {} } };

export const POST_QUANTUM = {
  full: postQuantum(SCK.full, WITH_ML_KEM),
  ticket: postQuantum(modesOf("sck", AND_HIDING).ticket, AND_HIDING),
  resumed: postQuantum(RESUMED.gateway, WITH_ML_KEM, afterPostQuantumConnection("gateway-offload")),
  lost: postQuantum(RESUMED.lost, WITH_ML_KEM, afterPostQuantumConnection("compact", stateIsLost)),
};
