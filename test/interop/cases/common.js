// Certificates, the two ways to meet a peer, and the checks that follow any handshake.
import { createHash, randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { dial, startManualGateway } from "../../support/fixtures.js";
import { createPki } from "../../support/pki.js";
import { EXPORTER } from "../peers/peer.js";
import { Observer } from "./observer.js";

export const pki = await createPki();
export const serverCertificate = await pki.server();
export const clientCertificate = await pki.client();
export const pairOf = ({ cert, key }) => ({ cert, key });
export const FALLBACK = { servername: "localhost", ca: pki.ca };
export const NAMELESS = { credential: undefined, peer: undefined };

/** Each kind of key, with the SignatureScheme that it must sign by. */
export const SIGNERS = await Promise.all(
  [
    ["ECDSA P-256", "p256", 0x0403],
    ["ECDSA P-384", "p384", 0x0503],
    ["RSA-PSS", "rsa", 0x0804],
    ["Ed25519", "ed25519", 0x0807],
  ].map(async ([name, keyType, scheme]) => ({
    name,
    scheme,
    server: await pki.server({ keyType }),
    client: await pki.client({ keyType }),
  })),
);

export const FLAWS = [
  ["expired", "certificate-expired"],
  ["self-signed", "certificate-self-signed"],
  ["untrusted", "certificate-untrusted"],
  ["wrong-purpose", "certificate-wrong-purpose"],
];

/** Starts the peer's server. `connect` resolves to a meeting: { connection, session, seen }. */
export async function startServer(peer, theirs) {
  const session = await peer.serve({ certificate: serverCertificate, ...theirs });
  const seen = new Observer();
  async function connect({ fallback, ...ours } = {}) {
    const options = { fallback: fallback === false ? undefined : { ...FALLBACK, ...fallback }, ...ours };
    return { connection: await dial(session.url, { trace: seen.trace, ...options }), session, seen };
  }
  return { session, connect };
}

export async function meetServer(peer, theirs, ours) {
  return (await startServer(peer, theirs)).connect(ours);
}

/** Starts a gateway and the peer's client. `outcome` resolves to the gateway's connection, or to its error. */
export async function startClient(peer, theirs, { certificate, ...ours } = {}) {
  const seen = new Observer();
  let onError;
  const refused = new Promise((_, reject) => {
    onError = reject;
  });
  const gateway = await startManualGateway({
    certificate:
      certificate === false
        ? undefined
        : {
            ...pairOf(serverCertificate),
            requireClientCertificate: certificate?.ca !== undefined,
            ...certificate,
          },
    trace: seen.trace,
    onError,
    ...ours,
  });
  const outcome = Promise.race([gateway.next(), refused]);
  outcome.catch(() => {});
  const url = gateway.urls.find((each) => each.startsWith("tcp:"));
  return { gateway, url, seen, outcome, session: await peer.dial(url, { ca: pki.ca, ...theirs }) };
}

export async function meetClient(peer, theirs, ours) {
  const { outcome, ...meeting } = await startClient(peer, theirs, ours);
  return { connection: await outcome, ...meeting };
}

/** A line of random digits, which OpenSSL's programs never take for a command. */
export function digits(size = 32) {
  return `${Buffer.from(randomBytes(size - 1).map((byte) => 0x30 + (byte % 10)))}\n`;
}

async function receiveText(connection, size) {
  let text = "";
  while (text.length < size) text += (await connection.receive()).text();
  return text;
}

/** Sends `size` bytes each way, both at once. */
export async function expectDataBothWays({ connection, session }, size) {
  const [ours, theirs] = [digits(size), digits(size)];
  const hashOf = (text) => createHash("sha256").update(text).digest("hex");
  session.send(theirs);
  const [received] = await Promise.all([
    receiveText(connection, theirs.length),
    connection.send(ours),
    session.received(ours),
  ]);
  expect(hashOf(received)).toBe(hashOf(theirs));
}

/** Both ends have one suite, protocol and exporter, and data flows. Resolves to the peer's report. */
export async function expectAgreement(meeting) {
  const { connection, session } = meeting;
  const report = await session.report();
  const exporter = Buffer.from(connection.exportKeyingMaterial(EXPORTER.length, EXPORTER.label));
  expect([report.suite, report.alpn, report.exporter]).toEqual([
    connection.handshake.suite,
    connection.alpn,
    exporter.toString("hex"),
  ]);
  await expectDataBothWays(meeting);
  // Not sooner: Go's server sends no ticket, so its data is the first sign that it has accepted us.
  await connection.confirmed;
  return report;
}

/** The cases that are alike in both roles. `meet(theirs, ours)` resolves to a meeting. */
export function testOpenConnection(peer, meet, { peerCloses }) {
  async function open(theirs, ours) {
    const meeting = await meet(theirs, ours);
    await expectAgreement(meeting);
    return meeting;
  }

  test.each(peer.suites)("%s carries data, before and after our KeyUpdate", async (suite) => {
    const meeting = await open({ suite }, { suites: [suite] });
    expect(meeting.connection.handshake).toMatchObject({ mode: "certificate", suite });
    await expectDataBothWays(meeting, 40_000);
    meeting.connection.updateKeys();
    // OpenSSL holds its answer back until it has data to send.
    await expectDataBothWays(meeting);
    await expectDataBothWays(meeting);
    const updates = ["sent", "received"].map(
      (direction) => meeting.seen.messages("KeyUpdate", direction).length,
    );
    expect(updates).toEqual([1, 1]);
  });

  if (peer.startsKeyUpdate) {
    test.each([true, false])(
      "the peer's KeyUpdate is followed (it asks for ours: %s)",
      async (requestsUpdate) => {
        const meeting = await open();
        meeting.session.updateKeys({ requestsUpdate });
        await meeting.seen.sees("KeyUpdate", "received", 1);
        await expectDataBothWays(meeting);
        expect(meeting.seen.messages("KeyUpdate", "sent")).toHaveLength(requestsUpdate ? 1 : 0);
      },
    );
  }

  test("2 MiB go each way at once, while our key wears out and is replaced", async () => {
    const meeting = await open({}, { keyUpdateAfterRecords: 32 });
    await expectDataBothWays(meeting, 2 * 2 ** 20);
    expect(meeting.seen.messages("KeyUpdate", "sent").length).toBeGreaterThanOrEqual(3);
  });

  test("ALPN settles on the protocol in common", async () => {
    const { connection } = await open({ alpn: ["h2", "mqtt"] }, { alpn: ["coap", "mqtt"] });
    expect(connection.alpn).toBe("mqtt");
  });

  test("our close is clean on both sides", async () => {
    const { connection, session } = await open();
    await Promise.all([connection.close(), session.closedCleanly()]);
    expect((await connection.closed).error).toBeUndefined();
  });

  if (peerCloses) {
    test("the peer's close is clean, and comes after its data", async () => {
      const { connection, session } = await open();
      const last = digits();
      session.send(last);
      session.close();
      let text = "";
      for await (const message of connection) text += message.text();
      expect([text, (await connection.closed).error]).toEqual([last, undefined]);
    });
  }
}
