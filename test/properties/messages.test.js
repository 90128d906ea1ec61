// The shipped module with its real cryptography, under the Endpoint.
import fc from "fast-check";
import { expect } from "vitest";
import { pair } from "../support/endpoints.js";
import { bytes, cuts, edited, edits, property, splitAt, unicode } from "./support.js";

// Around the sizes at which a length grows by a byte, or a message needs another record.
const sizes = fc.constantFrom(31, 32, 63, 64, 127, 128, 4095, 4096, 16_380, 16_384, 40_000);
const messages = fc.array(
  fc.oneof(
    unicode(20),
    bytes(20),
    sizes.map((size) => "€".repeat(size / 3).padEnd(Math.floor(size / 3) + (size % 3), "x")),
    sizes.map((size) => Uint8Array.from({ length: size }, (_, i) => i % 251)),
  ),
  { minLength: 1, maxLength: 6 },
);
const comparable = (data) => (typeof data === "string" ? `text ${data}` : Buffer.from(data).toString("hex"));

function sent(list, updatesAt) {
  const link = pair().run();
  for (const [i, message] of list.entries()) {
    if (i === updatesAt) link.client.updateKeys();
    link.client.send(message);
  }
  link.client.close();
  return { link, wire: link.client.takeOutput() };
}

function heard(link, pieces) {
  for (const piece of pieces) link.server.receive(piece);
  link.server.receiveEnd();
  const found = link.run().delivered("server").map(comparable);
  link.client.destroy();
  link.server.destroy();
  return found;
}

property(
  "messages arrive whole across any split",
  60,
  [messages, fc.nat(6), cuts],
  (list, updatesAt, places) => {
    const { link, wire } = sent(list, updatesAt);
    expect(heard(link, splitAt(wire, places))).toEqual(list.map(comparable));
    expect(link.error("server")).toBeUndefined();
  },
);

property(
  "damage gives only whole, true messages, and an error unless they all came",
  60,
  [messages, edits],
  (list, changes) => {
    const { link, wire } = sent(list);
    const found = heard(link, [edited(wire, changes)]);
    const count = link.error("server") ? found.length : list.length;
    expect(found).toEqual(list.slice(0, count).map(comparable));
  },
);

const first = pair().run();
const [{ state: ticket }] = first.of("client", "ticket");
const [[ticketId, stored]] = first.tickets;

property(
  "damaged tickets, on either side, never stop a connection",
  60,
  [edits, fc.boolean()],
  (changes, isClients) => {
    const options = { ticket: isClients ? edited(ticket, changes) : ticket, earlyData: { data: "early" } };
    const tickets = new Map([[ticketId, isClients ? stored : edited(stored, changes)]]);
    const link = pair(options, {}, tickets).run();
    expect([link.error("client"), link.error("server")]).toEqual([undefined, undefined]);
    expect(link.of("client", "confirmed")).toHaveLength(1);
  },
);
