// This package's gateway, against a plain TLS client.
import { describe, expect, test } from "vitest";
import { dial, failure } from "../../support/fixtures.js";
import {
  expectAgreement,
  expectDataBothWays,
  FLAWS,
  meetClient,
  pairOf,
  pki,
  SIGNERS,
  serverCertificate,
  startClient,
  testOpenConnection,
} from "./common.js";

const GROUPS = ["X25519", "P-256"];
export const PUZZLES = { threshold: 0, difficulty: 20 };

/** Groups with which the peer's first hello has no share that the gateway can use. */
const afterRetry = (peer, group) => [peer.decoyFor(), group];

function testHandshakes(peer) {
  test.each(GROUPS)("%s with no retry", async (group) => {
    const meeting = await meetClient(peer, { groups: [group] });
    expect((await expectAgreement(meeting)).peerName).toBe("localhost");
    expect([meeting.seen.group, meeting.seen.retries]).toEqual([group, 0]);
  });

  test.each(GROUPS.filter(peer.decoyFor))("%s after a retry", async (group) => {
    const meeting = await meetClient(peer, { groups: afterRetry(peer, group) });
    await expectAgreement(meeting);
    expect([meeting.seen.group, meeting.seen.retries]).toEqual([group, 1]);
  });

  test("one port serves a plain client and an iTLS client at once", async () => {
    const meeting = await meetClient(peer);
    await expectAgreement(meeting);
    const sensor = await dial(meeting.url);
    const named = await meeting.gateway.next();
    await sensor.send("reading");
    expect((await named.receive()).text()).toBe("reading");
    expect(named.peer).toMatchObject({ kind: "identity", name: "sensor-17" });
    expect(meeting.connection.peer).toStrictEqual({ kind: "anonymous" });
    await expectDataBothWays(meeting);
  });

  test.each(SIGNERS)("both sides sign with $name", async ({ server, client, scheme }) => {
    const certificate = { ...pairOf(server), ca: pki.ca };
    const meeting = await meetClient(peer, { certificate: client }, { certificate });
    const { connection, seen } = meeting;
    await expectAgreement(meeting);
    expect([seen.signatureScheme("sent"), seen.signatureScheme("received")]).toEqual([scheme, scheme]);
    expect(connection.peer).toMatchObject({ kind: "certificate", subject: "CN=device-1" });
    expect(connection.peer.name).toBeUndefined();
  });

  test("a client without the optional certificate is anonymous", async () => {
    const meeting = await meetClient(
      peer,
      {},
      { certificate: { ca: pki.ca, requireClientCertificate: false } },
    );
    await expectAgreement(meeting);
    expect(meeting.seen.messages("CertificateRequest")).toHaveLength(1);
    expect(meeting.connection.peer).toStrictEqual({ kind: "anonymous" });
  });

  const modes = (peer.dropsMiddleboxMode ? [true, false] : [true]).flatMap((middlebox) =>
    (peer.decoyFor() ? [0, 1] : [0]).map((retries) => ({ middlebox, retries })),
  );
  test.each(modes)(
    "the client's middlebox mode $middlebox is followed, with $retries retries",
    async (mode) => {
      const groups = mode.retries > 0 ? afterRetry(peer, "P-256") : ["P-256"];
      const meeting = await meetClient(peer, { middlebox: mode.middlebox, groups });
      await expectAgreement(meeting);
      expect(meeting.seen.retries).toBe(mode.retries);
      expect(meeting.seen.records("change_cipher_spec", "sent")).toHaveLength(mode.middlebox ? 1 : 0);
    },
  );

  test.each([
    ["alone", ["P-256"]],
    ...(peer.decoyFor() ? [["beside a group", afterRetry(peer, "P-256")]] : []),
  ])("a puzzle's cookie, %s, is echoed unsolved and lets the client in", async (_name, groups) => {
    const meeting = await meetClient(peer, { groups }, { puzzles: PUZZLES });
    await expectAgreement(meeting);
    const [[retry], [, second]] = ["HelloRetryRequest", "ClientHello"].map((name) =>
      meeting.seen.hellos(name),
    );
    expect([retry.cookie.includes("itls1 puzzle"), "key_share" in retry]).toEqual([true, groups.length > 1]);
    expect([second.cookie, second.puzzle_solution]).toEqual([retry.cookie, undefined]);
  });

  test.each([
    ["", {}],
    [" at a gateway with PSKs", { psk: () => undefined }],
    ...(peer.failsRetryWithTicket ? [] : [[" after a puzzle", { puzzles: PUZZLES }]]),
  ])("another server's ticket leads to a full handshake%s", async (_name, ours) => {
    const meeting = await meetClient(peer, { staleTicket: serverCertificate }, ours);
    await expectAgreement(meeting);
    expect(meeting.seen.hellos("ClientHello")[0]).toHaveProperty("pre_shared_key");
    expect(meeting.connection.handshake.mode).toBe("certificate");
  });
}

function testRefusals(peer) {
  /** Resolves to the gateway's error, once the client has heard an alert that matches. */
  async function refusal(theirs, ours, alert) {
    const { outcome, session } = await startClient(peer, theirs, ours);
    const error = await failure(outcome);
    await session.failed(alert);
    return error;
  }
  const REQUIRING = { certificate: { ca: pki.ca } };

  test.each(FLAWS)("a client's certificate that is %s is refused as %s", async (flaw, code) => {
    const certificate = await pki.client({ flaw });
    expect((await refusal({ certificate }, REQUIRING, /alert|remote error/)).code).toBe(code);
  });

  test("a required certificate that is missing is refused", async () => {
    expect((await refusal({}, REQUIRING, /certificate required/)).code).toBe("certificate-required");
  });

  test("without certificate, a plain client is refused", async () => {
    const error = await refusal({}, { certificate: false }, /alert|remote error/);
    expect([error.code, error.message]).toEqual(["not-itls", expect.stringContaining("plain TLS")]);
  });

  test("a TLS 1.2 client is refused", async () => {
    const error = await refusal({ tls12: true }, {}, /protocol version/);
    expect([error.code, error.message]).toEqual(["not-itls", expect.stringContaining("older than 1.3")]);
  });

  test("a client with no group in common is refused", async () => {
    expect((await refusal({ groups: ["P-384"] }, {}, /handshake failure/)).code).toBe("negotiation-failed");
  });

  test("a client with none of our protocols is refused", async () => {
    const error = await refusal({ alpn: ["h2"] }, { alpn: "mqtt" }, /no application protocol/);
    expect(error.code).toBe("alpn-mismatch");
  });
}

export function describeGateway(peer) {
  describe("as a gateway", () => {
    testHandshakes(peer);
    testOpenConnection(peer, (theirs, ours) => meetClient(peer, theirs, ours), { peerCloses: true });
    testRefusals(peer);
  });
}
