// The rows for the protocol's sections 4 to 6.
import { hex } from "../../scripted/bytes.js";
import { duel, ROLES } from "../duel.js";
import { PLANT, VENDOR } from "../vectors.js";
import { CREDENTIALS, OLD_EPOCH, paramsOf, TIME } from "../world.js";
import { earlyData, once, row, send } from "./row.js";

const rowsOf = (scheme) => (name, mode, early, sides) =>
  row({
    name: `${scheme}, ${name}`,
    hello: name,
    isRetried: name === "epoch retry",
    handshake: { mode, earlyData: early, scheme },
    client(datagram) {
      const side = sides.client?.(datagram);
      return { ...side, endpoint: { scheme, ...side?.endpoint } };
    },
    server(datagram) {
      const side = sides.server?.(datagram);
      return { ...side, peer: { scheme, ...side?.peer } };
    },
  });

/** What hides the name, by the Endpoint's role. */
export const HIDING = { client: { endpoint: { hideName: true } }, server: { peer: { hides: true } } };

/** `earlierPlans` are for the connection that issues the ticket, by the Endpoint's role. */
export function modesOf(scheme, earlierPlans = {}) {
  const rowOf = rowsOf(scheme);
  const full = rowOf("1-RTT", "full", "none", {});
  const earlier = Object.fromEntries(
    ROLES.map((role) => [
      role,
      once((datagram) =>
        duel(full, role, { ...earlierPlans[role], datagram, seed: "an earlier connection" }),
      ),
    ]),
  );
  const withTicket = (isKept) => ({
    client(datagram) {
      const { ofType, config } = earlier.client(datagram);
      const endpoint = { ticket: ofType("ticket")[0].state, earlyData };
      return { endpoint, peer: { early: isKept ? { r: config.r } : undefined } };
    },
    server(datagram) {
      const { ofType, link } = earlier.server(datagram);
      const [{ id, state }] = ofType("ticket");
      const peer = { early: { ticket: link.received.at(-1), time: 0, send } };
      return { peer, store: isKept ? { [hex(id)]: state } : {} };
    },
  });

  return {
    full,
    ticket: rowOf("ticket", "ticket", "accepted", withTicket(true)),
    declined: rowOf("declined ticket", "full", "declined", withTicket(false)),
    contact: rowOf("first contact", "first-contact", "accepted", {
      client: () => ({ endpoint: { firstContact: true, earlyData }, peer: { early: {} } }),
      server: () => ({ endpoint: { firstContact: true }, peer: { early: { time: TIME, send } } }),
    }),
    retry: rowOf("epoch retry", "full", "none", {
      client: () => ({ endpoint: { clock: "untrusted" } }),
      server: () => ({ peer: { epoch: OLD_EPOCH } }),
    }),
  };
}

// The ticket is the server's sealed state. To a client it is only longer.
function statelessTicket() {
  const endpoint = { tickets: { stateless: true } };
  const ticketId = Buffer.alloc(109, 7);
  const rowOf = rowsOf("sck");
  const earlier = (role, plan) =>
    duel(rowOf("1-RTT", "full", "none", {}), role, { ...plan, seed: "an earlier connection" });
  const sides = {
    client(datagram) {
      const { ofType, config } = earlier("client", { datagram, peer: { ticketId } });
      return {
        endpoint: { ticket: ofType("ticket")[0].state, earlyData },
        peer: { ticketId, early: { r: config.r } },
      };
    },
    server(datagram) {
      const { link } = earlier("server", { datagram, endpoint });
      return { endpoint, peer: { early: { ticket: link.received.at(-1), time: 0, send } } };
    },
  };
  return {
    ...rowOf("stateless ticket", "ticket", "accepted", sides),
    hello: "ticket",
    tickets: { client: 1, server: 0 },
  };
}

export const SCK = {
  ...modesOf("sck"),
  stateless: statelessTicket(),
  twoAuthorities: rowsOf("sck")("two authorities", "full", "none", {
    client: () => ({
      endpoint: { credential: CREDENTIALS.visitor, peer: { name: "gateway", authority: paramsOf(PLANT) } },
    }),
    server: () => ({
      endpoint: { trust: [paramsOf(VENDOR)] },
      peer: { authority: VENDOR, epoch: 0, name: "größe-7" },
    }),
  }),
  alpn: rowsOf("sck")("ALPN", "full", "none", {
    client: () => ({ endpoint: { alpn: ["mqtt", "coap"] }, peer: { alpn: "mqtt" } }),
    server: () => ({ endpoint: { alpn: "mqtt" }, peer: { alpn: ["mqtt", "coap"] } }),
  }),
};
export const YUAN_LI = modesOf("yuan-li");
