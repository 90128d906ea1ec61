// The rows for the protocol's section 15. Each is a row in the clear, with the name hidden.
import { all } from "../plans.js";
import { HIDING, modesOf, SCK } from "./names.js";
import { PUZZLE } from "./puzzle.js";
import { firstConnection, RESUMED, resuming, wanting } from "./resumption.js";
import { row } from "./row.js";

const hiding = (mode, sides = mode) =>
  row({
    ...mode,
    name: `hidden, ${mode.name}`,
    hello: `hidden, ${mode.hello}`,
    hides: true,
    client: (datagram) => all(sides.client(datagram), HIDING.client),
    server: (datagram) => all(sides.server(datagram), HIDING.server),
  });

function afterHiddenConnection(kind, more = {}) {
  const side = (role) => (datagram) =>
    all(
      wanting[role](kind),
      resuming(firstConnection(role, kind, { datagram }, HIDING[role])),
      more[role] ?? {},
    );
  return { client: side("client"), server: side("server") };
}

const sck = modesOf("sck", HIDING);
const yuanLi = modesOf("yuan-li", HIDING);
const stateIsLost = { client: { peer: { psk: undefined } }, server: { store: {} } };

export const HIDDEN = {
  full: hiding(sck.full),
  ticket: hiding(sck.ticket),
  contact: hiding(yuanLi.contact),
  retry: hiding(sck.retry),
  twoAuthorities: hiding(SCK.twoAuthorities),
  puzzle: hiding(PUZZLE),
  resumed: hiding(RESUMED.gateway, afterHiddenConnection("gateway-offload")),
  lost: hiding(RESUMED.lost, afterHiddenConnection("compact", stateIsLost)),
};
