// The rows of the matrix. Each has:
//   name
//   handshake        what `endpoint.handshake` must say
//   client(), server()   by the Endpoint's role: its options, the peer's config, and a server's ticket store
//   hello            what becomes of the first ClientHello, since that decides what a changed byte in it does
import { hex } from "../scripted/bytes.js";
import { duel, ROLES } from "./duel.js";
import { PLANT, VENDOR } from "./vectors.js";
import { CREDENTIALS, OLD_EPOCH, paramsOf, TIME } from "./world.js";

export const EARLY_TEXT = "21.5 C";
const earlyData = { data: EARLY_TEXT };
const send = (link) => link.sendText(EARLY_TEXT);

function once(make) {
  let value;
  return () => (value ??= make());
}

const rowsOf = (scheme) => (name, mode, early, sides) => ({
  name: `${scheme}, ${name}`,
  hello: name,
  handshake: { mode, earlyData: early, scheme },
  client: once(() => {
    const side = sides.client?.();
    return { ...side, endpoint: { scheme, ...side?.endpoint } };
  }),
  server: once(() => {
    const side = sides.server?.();
    return { ...side, peer: { scheme, ...side?.peer } };
  }),
});

function modesOf(scheme) {
  const row = rowsOf(scheme);
  const full = row("1-RTT", "full", "none", {});
  const earlier = Object.fromEntries(
    ROLES.map((role) => [role, once(() => duel(full, role, { seed: "an earlier connection" }))]),
  );
  const withTicket = (isKept) => ({
    client() {
      const { ofType, config } = earlier.client();
      const endpoint = { ticket: ofType("ticket")[0].state, earlyData };
      return { endpoint, peer: { early: isKept ? { r: config.r } : undefined } };
    },
    server() {
      const { ofType, link } = earlier.server();
      const [{ id, state }] = ofType("ticket");
      const peer = { early: { ticket: link.received.at(-1), time: 0, send } };
      return { peer, store: isKept ? { [hex(id)]: state } : {} };
    },
  });

  return {
    full,
    ticket: row("ticket", "ticket", "accepted", withTicket(true)),
    declined: row("declined ticket", "full", "declined", withTicket(false)),
    contact: row("first contact", "first-contact", "accepted", {
      client: () => ({ endpoint: { firstContact: true, earlyData }, peer: { early: {} } }),
      server: () => ({ endpoint: { firstContact: true }, peer: { early: { time: TIME, send } } }),
    }),
    retry: row("epoch retry", "full", "none", {
      client: () => ({ endpoint: { clock: "untrusted" } }),
      server: () => ({ peer: { epoch: OLD_EPOCH } }),
    }),
  };
}

export const SCK = {
  ...modesOf("sck"),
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
export const MODES = [...Object.values(SCK), ...Object.values(YUAN_LI)];

/** Each mode in each role, with its honest run. */
export const CELLS = MODES.flatMap((mode) =>
  ROLES.map((role) => ({
    title: `${mode.name}, as ${role}`,
    mode,
    role,
    honest: once(() => duel(mode, role)),
  })),
);
