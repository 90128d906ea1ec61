// The rows for the protocol's section 9. Each resumes an earlier full handshake.
import { EMPTY, join } from "../../scripted/bytes.js";
import { KINDS, offloaded, pskOfTicket } from "../../scripted/psk.js";
import { duel, signOff } from "../duel.js";
import { all } from "../plans.js";
import { SEALING_KEYS } from "../world.js";
import { SCK } from "./names.js";
import { earlyData, row, send } from "./row.js";

const OFFLOAD = "client-offload";

/** What the scripted client offloads. Its form is the client's own affair. */
export const SEALED = join("the client's sealed state");

export function offload(link, ticket = SEALED) {
  link.send("ClientTicket", { lifetime: 0, ageAdd: 0, nonce: EMPTY, ticket, extensions: {} });
}

function* signOffAndOffload(link) {
  link.sendText("ping");
  yield* link.receive("NewSessionTicket");
  offload(link);
  link.sendAlert("close_notify");
}

/** A plan in which both sides want this kind, by the Endpoint's role. */
export const wanting = {
  client: (kind) => ({
    endpoint: { resumption: { kinds: [kind] }, sealingKeys: SEALING_KEYS },
    peer: { kind: KINDS[kind] },
  }),
  server: (kind) => ({
    peer: { kinds: [KINDS[kind]], talk: kind === OFFLOAD ? signOffAndOffload : signOff },
  }),
};

/** The Endpoint closes first, so that the server's close_notify answers the offloaded state. */
export const CLOSING_FIRST = {
  onTicket: (endpoint) => endpoint.close(),
  peer: {
    *talk(link) {
      yield* link.receive("NewSessionTicket");
      link.sendAlert("close_notify");
    },
  },
};

export const firstConnection = (role, kind, ...plans) =>
  duel(
    SCK.full,
    role,
    all(
      wanting[role](kind),
      { seed: "an earlier connection" },
      role === "client" && kind === OFFLOAD ? CLOSING_FIRST : {},
      ...plans,
    ),
  );

/** A plan for the connection after this one, with what each side has kept. */
export function resuming({ endpoint, link, store, spent, ofType }) {
  if (endpoint.role === "server") {
    const psk = pskOfTicket(link, link.last("NewSessionTicket"));
    const hasOffloaded = link.hasSent("ClientTicket");
    return {
      store,
      spent,
      peer: hasOffloaded ? { fetch: { state: SEALED, psk: offloaded(link, psk) } } : { psk },
    };
  }
  const { state, lifetimeSeconds } = ofType("ticket").at(-1);
  return lifetimeSeconds > 0
    ? { endpoint: { ticket: state }, peer: { psk: link.issued } }
    : { peer: { psk: offloaded(link, link.issued), offloaded: link.last("NewSessionTicket").ticket } };
}

function sides(kind, more = {}) {
  const side = (role) => (datagram) =>
    all(wanting[role](kind), resuming(firstConnection(role, kind, { datagram })), more[role] ?? {});
  return { client: side("client"), server: side("server") };
}

const resumed = (kind, early, rest) =>
  row({
    name: `resumed, ${kind}`,
    family: "resumed",
    handshake: { mode: "resumed", earlyData: early, scheme: "sck", resumption: kind },
    ...rest,
  });

export const RESUMED = {
  compact: resumed(
    "compact",
    "accepted",
    sides("compact", {
      client: { endpoint: { earlyData }, peer: { early: {} } },
      server: { peer: { early: { send } } },
    }),
  ),
  gateway: resumed("gateway-offload", "none", {
    ...sides("gateway-offload"),
    tickets: { client: 1, server: 0 },
  }),
  offload: resumed(OFFLOAD, "none", {
    ...sides(OFFLOAD),
    family: "fetch",
    isRetried: true,
    tickets: { client: 1, server: 2 },
  }),
  lost: row({
    name: "lost state",
    family: "lost state",
    handshake: { mode: "full", earlyData: "none", scheme: "sck", resumption: undefined },
    isRetried: true,
    ...sides("compact", { client: { peer: { psk: undefined } }, server: { store: {} } }),
  }),
};
