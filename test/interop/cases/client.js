// This package's client, against a plain TLS server.
import { describe, expect, test } from "vitest";
import { failure, startGateway, storeWithTicket } from "../../support/fixtures.js";
import {
  clientCertificate,
  digits,
  expectAgreement,
  FALLBACK,
  FLAWS,
  meetServer,
  NAMELESS,
  pairOf,
  pki,
  SIGNERS,
  startServer,
  testOpenConnection,
} from "./common.js";

function testHandshakes(peer) {
  describe.each([
    ["with a credential", {}],
    ["with no credential", NAMELESS],
  ])("%s", (_name, ours) => {
    test.each([
      { group: "X25519", keyShare: false, retries: 1 },
      { group: "X25519", keyShare: true, retries: 0 },
      { group: "P-256", keyShare: false, retries: 1 },
      { group: "P-256", keyShare: true, retries: 1 },
    ])("$group with keyShare $keyShare takes $retries retries", async ({ group, keyShare, retries }) => {
      const meeting = await meetServer(peer, { groups: [group] }, { ...ours, fallback: { keyShare } });
      const { connection, seen } = meeting;
      expect((await expectAgreement(meeting)).peerName).toBeUndefined();
      expect([seen.group, seen.retries]).toEqual([group, retries]);
      const [hello] = seen.hellos("ClientHello");
      expect(["hidden_share" in hello, hello.key_share.length > 2]).toEqual([ours !== NAMELESS, keyShare]);
      expect(connection.peer).toMatchObject({ kind: "certificate", dnsNames: ["localhost"] });
      expect(connection.peer.name).toBeUndefined();
    });
  });

  test.each(SIGNERS)("both sides sign with $name", async ({ server, client, scheme }) => {
    const meeting = await meetServer(peer, { certificate: server, ca: pki.ca }, { fallback: pairOf(client) });
    expect((await expectAgreement(meeting)).peerName).toBe("device-1");
    expect([meeting.seen.signatureScheme("sent"), meeting.seen.signatureScheme("received")]).toEqual([
      scheme,
      scheme,
    ]);
  });

  const modes = [true, false].flatMap((ours) =>
    (peer.dropsMiddleboxMode ? [true, false] : [true]).flatMap((theirs) =>
      [true, false].map((keyShare) => ({ ours, theirs, keyShare })),
    ),
  );
  test.each(modes)("middlebox mode: ours $ours, theirs $theirs, keyShare $keyShare", async (mode) => {
    const fallback = { middleboxCompatibility: mode.ours, keyShare: mode.keyShare };
    const meeting = await meetServer(peer, { middlebox: mode.theirs }, { fallback });
    await expectAgreement(meeting);
    expect(meeting.seen.hellos("ClientHello")[0].sessionId).toHaveLength(mode.ours ? 32 : 0);
    expect(meeting.seen.records("change_cipher_spec", "sent")).toHaveLength(mode.ours ? 1 : 0);
  });

  test("a client certificate that is not asked for is not sent", async () => {
    const meeting = await meetServer(peer, {}, { fallback: pairOf(clientCertificate) });
    await expectAgreement(meeting);
    expect(meeting.seen.messages("Certificate", "sent")).toEqual([]);
  });
}

function testRefusals(peer) {
  test.each([...FLAWS, ["wrong-host", "certificate-wrong-host"]])(
    "a server's certificate that is %s is refused as %s",
    async (flaw, code) => {
      const { connect, session } = await startServer(peer, { certificate: await pki.server({ flaw }) });
      expect((await failure(connect())).code).toBe(code);
      await session.failed(/alert|remote error/i);
    },
  );

  test("a server that requires a certificate says so", async () => {
    const { connection } = await meetServer(peer, { ca: pki.ca });
    const code = peer.lacksCertificateRequired ? "certificate-refused" : "certificate-required";
    expect((await failure(connection.receive())).code).toBe(code);
  });

  test("without fallback, a plain server is refused", async () => {
    const error = await failure(meetServer(peer, {}, { fallback: false }));
    expect(error.message).toMatch(/plain TLS/);
    expect(["not-itls", "negotiation-failed"]).toContain(error.code);
  });

  test("a TLS 1.2 server is refused", async () => {
    const error = await failure(meetServer(peer, { tls12: true }));
    expect([error.code, error.message]).toEqual(["not-itls", expect.stringContaining("1.3")]);
  });

  test("a server with none of our protocols is reported", async () => {
    expect((await failure(meetServer(peer, { alpn: ["h2"] }, { alpn: "mqtt" }))).code).toBe("alpn-mismatch");
  });
}

function testEarlyData(peer, { abortsOnEarlyData }) {
  const cases = [false, true].flatMap((keyShare) =>
    [false, true].map((idempotent) => ({ keyShare, idempotent })),
  );
  describe.each([
    ["an iTLS ticket", false, "early_key"],
    ["resumption state", true, "pre_shared_key"],
  ])(
    `early data under %s is ${abortsOnEarlyData ? "left out on a second try" : "skipped"}`,
    (_, resumption, extension) => {
      test.each(cases)("idempotent $idempotent, keyShare $keyShare", async ({ keyShare, idempotent }) => {
        const store = await storeWithTicket((await startGateway()).urls[1], {
          fallback: FALLBACK,
          resumption,
        });
        const [early, late] = [digits(), digits()];
        const { connection, session, seen } = await meetServer(
          peer,
          {},
          { store, resumption, fallback: { keyShare }, earlyData: { data: early, idempotent } },
        );
        expect(connection.handshake).toMatchObject({ mode: "certificate", earlyData: "declined" });
        const [first, ...others] = seen.hellos("ClientHello");
        expect(Object.keys(first)).toEqual(expect.arrayContaining(["early_data", extension]));
        expect(others.filter((hello) => "early_data" in hello)).toEqual([]);
        expect(seen.records("application_data", "sent")[0].level).toBe("early");
        const attempts = new Set([first, ...others].map(({ sessionId }) => sessionId.toString("hex")));
        expect(attempts.size).toBe(abortsOnEarlyData ? 2 : 1);

        await connection.send(late);
        const { input } = await session.received(new RegExp(late));
        expect(input.match(/\d{31}\n/g).filter((line) => [early, late].includes(line))).toEqual(
          idempotent ? [early, late] : [late],
        );
      });
    },
  );
}

export function describeClient(peer, { abortsOnEarlyData = false } = {}) {
  describe("as a client", () => {
    testHandshakes(peer);
    testOpenConnection(peer, (theirs, ours) => meetServer(peer, theirs, ours), {
      peerCloses: peer.serverCloses,
    });
    testRefusals(peer);
    testEarlyData(peer, { abortsOnEarlyData });
  });
}
