// The scripted peer is only worth its verdicts if it is right itself.
import { expect, test } from "vitest";
import { HIDDEN_VECTORS, PLANT, scalarOf, VECTORS, VENDOR } from "./harness/vectors.js";
import { fromHex, hex } from "./scripted/bytes.js";
import { clientScript } from "./scripted/client.js";
import {
  clientKey,
  encode,
  epochAt,
  P1,
  P2,
  pairing,
  publicClient,
  publicServer,
  serverKey,
} from "./scripted/curve.js";
import { frame } from "./scripted/framing.js";
import { SUITES } from "./scripted/key-schedule.js";
import { decodeMessage } from "./scripted/messages.js";
import { TrafficKey } from "./scripted/records.js";
import { SCHEMES } from "./scripted/schemes.js";
import { serverScript } from "./scripted/server.js";
import { StreamLink } from "./scripted/stream-link.js";

const authorityOf = (name) => (name === "größe-7" ? VENDOR : PLANT);
const randomOf = (flight) => fromHex(flight.bytes).subarray(11, 43);

test("the pairing of the generators", () => {
  expect(hex(pairing([P1, P2]))).toBe(VECTORS.pairing_of_generators);
});

test("the authorities", () => {
  const made = [PLANT, VENDOR].map(({ params, hash }) => ({
    params: hex(params),
    authority_hash: hex(hash),
  }));
  expect(VECTORS.authorities).toMatchObject(made);
});

test.each(VECTORS.identities)("the keys of $name", (identity) => {
  const who = [authorityOf(identity.name), identity.epoch, identity.name];
  const points = {
    ...publicClient(...who),
    ...clientKey(...who),
    ...publicServer(...who),
    ...serverKey(...who),
  };
  for (const name of identity.S === undefined ? ["C1", "C2", "c1", "c2"] : ["S", "sk"]) {
    expect(hex(encode(points[name])), name).toBe(identity[name]);
  }
});

function clientOf(vector, scheme) {
  const { first_hello: first, ticket_used: used, early_message: early } = vector;
  const authority = authorityOf(vector.client);
  const ticket = used && {
    ticket: fromHex(used.ticket),
    extensions: { identity_share: { keyExchange: SCHEMES[scheme].serverShare(scalarOf(used.r)) } },
  };
  return new StreamLink("client", clientScript, {
    authority,
    epoch: first?.epoch ?? epochAt(authority, VECTORS.time),
    name: vector.client,
    server: { authority: PLANT, name: vector.server },
    time: VECTORS.time,
    hides: HIDDEN_VECTORS.handshakes.includes(vector),
    scheme,
    suites: [vector.suite],
    random: randomOf(vector.flights[0]),
    scalars: [first?.x ?? vector.inputs.x, vector.inputs.x].map(scalarOf),
    early: early && { ticket, time: used ? 0 : VECTORS.time, send: (link) => link.sendText(early) },
    *talk(link) {
      yield* link.receive("NewSessionTicket");
      link.sendText("ping");
      yield* link.readRecord();
      link.sendAlert("close_notify");
    },
  });
}

function serverOf(vector) {
  const { flights, inputs, secrets, ticket_used: used } = vector;
  const key = new TrafficKey(SUITES.get(vector.suite), fromHex(secrets.server_application_traffic_secret));
  return new StreamLink("server", serverScript, {
    authority: PLANT,
    name: vector.server,
    trusted: [PLANT, VENDOR],
    time: VECTORS.time,
    random: randomOf(flights.at(-6)),
    y: scalarOf(inputs.y),
    r: scalarOf(inputs.r),
    ticketId: decodeMessage(key.open(fromHex(flights.at(-4).bytes)).content).ticket,
    early: vector.early_accepted ? { r: used && scalarOf(used.r) } : undefined,
    *talk(link) {
      yield* link.readRecord();
      link.sendBytes(frame("binary", "PING"));
    },
  });
}

test.each([...VECTORS.handshakes, ...HIDDEN_VECTORS.handshakes])(
  "both scripts reproduce $title",
  (vector) => {
    const peers = {
      client: clientOf(vector, Object.keys(SCHEMES)[vector.scheme - 1]),
      server: serverOf(vector),
    };
    let flight;
    for (const { from, bytes } of vector.flights) {
      flight = peers[from].exchange(flight);
      expect(hex(flight)).toBe(bytes);
    }
    peers.server.exchange(flight);
    expect(peers.server.alert).toBe("close_notify");
    expect(peers.server.messages("early").map(({ payload }) => String(payload))).toEqual(
      vector.early_accepted ? [vector.early_message] : [],
    );
  },
);
