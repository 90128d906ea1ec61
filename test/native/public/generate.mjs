// Usage: node generate.mjs OUT.c
// Writes test/vectors/itls.json, itls-hidden.json and onepass.json as the tables that known.h declares.
import { createDecipheriv, createHmac } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";

const read = (name) => JSON.parse(readFileSync(new URL(`../../vectors/${name}`, import.meta.url), "utf8"));
const { time, authorities, identities, handshakes: inClear } = read("itls.json");
const handshakes = [...inClear, ...read("itls-hidden.json").handshakes];

const fromHex = (...parts) => Buffer.from(parts.join(""), "hex");
const escaped = (data) => data.toString("hex").replace(/../g, "\\x$&");
const bytes = (data) => `{(const uint8_t *)"${escaped(data)}", ${data.length}}`;
const list = (items) => `{${items.join(", ")}}`;
const struct = (members) => list(Object.entries(members).map(([name, value]) => `.${name} = ${value}`));

/** By suite: the cipher, its hash, and the sizes of its key and tag. */
const SUITES = {
  4865: ["aes-128-gcm", "sha256", 16, 16],
  4866: ["aes-256-gcm", "sha384", 32, 16],
  4867: ["chacha20-poly1305", "sha256", 32, 16],
  4868: ["aes-128-ccm", "sha256", 16, 16],
  4869: ["aes-128-ccm", "sha256", 16, 8],
};

const randomOf = (hello) => hello.subarray(11, 43);

/** The server draws a ticket's id, and the vectors have it only inside the record that issues it. */
function issuedTicketId({ suite, secrets, flights, first_hello }) {
  const [cipher, hash, keySize, authTagLength] = SUITES[suite];
  const expand = (label, size) =>
    createHmac(hash, fromHex(secrets.server_application_traffic_secret))
      .update(Buffer.from([0, size, 6 + label.length, ...Buffer.from(`tls13 ${label}`), 0, 1]))
      .digest()
      .subarray(0, size);
  const record = fromHex(flights[first_hello ? 5 : 3].bytes);
  const body = record.subarray(5, -authTagLength);
  const message = createDecipheriv(cipher, expand("key", keySize), expand("iv", 12), { authTagLength })
    .setAuthTag(record.subarray(-authTagLength))
    .setAAD(record.subarray(0, 5), { plaintextLength: body.length })
    .update(body);
  return message.subarray(15, 31);
}

function authorityRow({ s, params, authority_hash }) {
  return list([s, params, authority_hash].map((hex) => bytes(fromHex(hex))));
}

function identityRow({ name, epoch, sk, c1, c2, credential }) {
  const params = Buffer.from(credential.authority, "base64url").toString("hex");
  return struct({
    authority: authorities.findIndex((authority) => authority.params === params),
    name: bytes(Buffer.from(name)),
    role: sk === undefined ? "ITLS_ROLE_CLIENT" : "ITLS_ROLE_SERVER",
    epoch,
    key: bytes(fromHex(sk ?? c1 + c2)),
  });
}

function handshakeRow(known) {
  const { first_hello: first, inputs, early_message: early, ticket_used: ticket } = known;
  const flights = known.flights.map((flight) => fromHex(flight.bytes));
  // The last 12 are the nonce of the ticket's sealed state, which is not on the wire.
  const serverRandom = [randomOf(flights[first ? 3 : 1]), issuedTicketId(known), Buffer.alloc(12)];
  const issuer = handshakes.findIndex((each) => issuedTicketId(each).toString("hex") === ticket?.ticket);
  return struct({
    title: JSON.stringify(known.title),
    identity: list(
      [known.client, known.server].map((who) => identities.findIndex(({ name }) => name === who)),
    ),
    draws: list([
      list([randomOf(flights[0]), fromHex(first?.x ?? "", inputs.x)].map(bytes)),
      list([Buffer.concat(serverRandom), fromHex(inputs.y, inputs.r)].map(bytes)),
    ]),
    scheme: known.scheme,
    suite: known.suite,
    shows_name: inClear.includes(known),
    stale_epoch: first?.epoch ?? 0,
    early_message: bytes(Buffer.from(early ?? "")),
    offered_mode: `ITLS_MODE_${(ticket && "TICKET") ?? (early && "FIRST_CONTACT") ?? "FULL"}`,
    is_early_accepted: known.early_accepted,
    ticket_from: Math.max(0, issuer),
    flights: list(flights.map(bytes)),
  });
}

function messageRow(known) {
  const packet = fromHex(known.packet);
  return struct({
    title: JSON.stringify(known.title),
    flags: packet[0] & 0x0f,
    random: bytes(fromHex(...known.random)),
    data: bytes(known.text === undefined ? fromHex(known.data ?? "") : Buffer.from(known.text)),
    packet: bytes(packet),
    id: bytes(fromHex(known.id)),
  });
}

const table = (declaration, rows) => `const ${declaration}[] = {\n${rows.join(",\n")},\n};\n`;
const tables = [
  `const uint32_t KNOWN_TIME = ${time};\n`,
  table("known_authority AUTHORITIES", authorities.map(authorityRow)),
  table("known_identity IDENTITIES", identities.map(identityRow)),
  table("known_handshake HANDSHAKES", handshakes.map(handshakeRow)),
  table("known_message MESSAGES", read("onepass.json").cases.map(messageRow)),
];
writeFileSync(process.argv[2], `#include "known.h"\n\n${tables.join("\n")}`);
