import { expect, test } from "vitest";
import { describeClient } from "./cases/client.js";
import {
  digits,
  expectAgreement,
  expectDataBothWays,
  meetClient,
  meetServer,
  serverCertificate,
} from "./cases/common.js";
import { describeGateway, PUZZLES } from "./cases/gateway.js";
import { openssl } from "./peers/openssl.js";

describeClient(openssl);
describeGateway(openssl);

// A stateless s_server cannot pass over a ChangeCipherSpec before the second hello.
test("a client echoes the cookie of a stateless server", async () => {
  const meeting = await meetServer(
    openssl,
    { more: ["-stateless"] },
    { fallback: { middleboxCompatibility: false } },
  );
  await expectAgreement(meeting);
  const [[retry], [, second]] = ["HelloRetryRequest", "ClientHello"].map((name) => meeting.seen.hellos(name));
  expect(second.cookie.equals(retry.cookie)).toBe(true);
});

// Neither Go nor node:tls can send early data.
test.each([
  ["with no retry", {}, {}, 0],
  ["before a retry for a group", { groups: ["P-384", "X25519"] }, {}, 1],
  ["before a puzzle", {}, { puzzles: PUZZLES }, 1],
])(
  "a gateway skips 16 KiB of early data under another server's ticket, %s",
  async (_name, theirs, ours, retries) => {
    const options = { staleTicket: serverCertificate, earlyData: digits(16_384), ...theirs };
    const meeting = await meetClient(openssl, options, ours);
    await expectAgreement(meeting);
    await meeting.session.printed("Early data was rejected");
    expect(meeting.seen.hellos("ClientHello")[0]).toHaveProperty("early_data");
    expect([meeting.connection.handshake.mode, meeting.seen.retries]).toEqual(["certificate", retries]);
  },
);

// s_client refuses a longer record once the server has agreed.
test("a gateway keeps to max_fragment_length", async () => {
  const meeting = await meetClient(openssl, { more: ["-maxfraglen", "512"] });
  await expectAgreement(meeting);
  await expectDataBothWays(meeting, 5000);
  const sizes = ["handshake", "application_data"].flatMap((type) => meeting.seen.records(type, "sent"));
  expect(Math.max(...sizes.map(({ size }) => size))).toBe(5 + 512 + 1 + 16);
});

// s_client would read on after an empty record, and so not look at its input until the gateway spoke.
test("s_client can speak first, once it has heard that it is accepted", async () => {
  const { session, connection } = await meetClient(openssl, { more: ["-msg"] });
  await session.printed(/^<<< .*NewSessionTicket/m);
  const line = digits();
  session.send(line);
  expect((await connection.receive()).text()).toBe(line);
});
