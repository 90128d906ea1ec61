// External PSKs. Go has none, and node:tls has no say in their hash or mode, and no early data.
import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { SUITES } from "../../ts/options/algorithms.js";
import { failure } from "../support/fixtures.js";
import {
  digits,
  expectAgreement,
  meetClient,
  meetServer,
  NAMELESS,
  startClient,
  startServer,
} from "./cases/common.js";
import { nodeTls } from "./peers/node-tls.js";
import { openssl } from "./peers/openssl.js";

const newPsk = (more) => ({ identity: "meter-1", key: randomBytes(32), ...more });
const MODES = ["psk_dhe_ke", "psk_ke"];
const SUITES_AND_MODES = SUITES.flatMap((suite) => MODES.map((mode) => [suite, mode]));

const serverWith = (psk, more) => ({ certificate: undefined, psk, suite: psk.suite, ...more });
const clientWith = (psk, more) => ({ ca: undefined, psk, suite: psk.suite, ...more });
const ourClient = (psk, more) => ({ ...NAMELESS, fallback: false, psk, ...more });
const ourGateway = (psk, more) => ({
  certificate: false,
  psk: (identity) => (identity === psk.identity ? psk : undefined),
  ...more,
});

/** After a retry s_client may forget its session file. It then uses -psk, which is for SHA-256 only. */
const retrying = ({ key }) => ({ groups: ["P-384", "X25519"], more: ["-psk", key.toString("hex")] });

async function expectPsk(meeting, { identity, suite = SUITES[0], modes = MODES }, retries = 0) {
  const { connection, seen } = meeting;
  await expectAgreement(meeting);
  expect(connection.peer).toStrictEqual({ kind: "psk", identity });
  expect(connection.handshake).toMatchObject({ mode: "psk", suite });
  expect([seen.group !== undefined, seen.retries]).toEqual([modes[0] === "psk_dhe_ke", retries]);
  const binders = seen.hellos("ClientHello").map((hello) => hello.pre_shared_key.toString("hex"));
  expect(new Set(binders).size).toBe(1 + retries);
}

describe("as a client of s_server", () => {
  test.each(SUITES_AND_MODES)("%s with %s", async (suite, mode) => {
    const psk = newPsk({ suite, modes: [mode] });
    await expectPsk(await meetServer(openssl, serverWith(psk), ourClient(psk)), psk);
  });

  test("a server with P-256 alone is reached after a retry", async () => {
    const psk = newPsk({ suite: SUITES[0] });
    const meeting = await meetServer(openssl, serverWith(psk, { groups: ["P-256"] }), ourClient(psk));
    await expectPsk(meeting, psk, 1);
    expect(meeting.seen.group).toBe("P-256");
  });

  test("a wrong key is refused", async () => {
    const { connect, session } = await startServer(openssl, serverWith(newPsk()));
    const { alert, code } = await failure(connect(ourClient(newPsk())));
    await session.failed(/binder does not verify/);
    // OpenSSL 3.0 sends illegal_parameter, where RFC 8446 has decrypt_error.
    expect(code).toBe(alert === "illegal_parameter" ? "protocol-error" : "authentication-failed");
  });

  test.each(SUITES_AND_MODES)("early data is accepted under %s with %s", async (suite, mode) => {
    const [psk, data] = [newPsk({ suite, modes: [mode], maxEarlyData: 1024 }), digits(1024)];
    const meeting = await meetServer(
      openssl,
      serverWith(psk, { earlyData: true }),
      ourClient(psk, { earlyData: { data } }),
    );
    expect(meeting.connection.handshake.earlyData).toBe("accepted");
    await meeting.session.printed("Early data received:");
    await meeting.session.received(data);
    await expectPsk(meeting, psk);
  });

  test("early data that is declined is sent again", async () => {
    const [psk, data] = [newPsk({ maxEarlyData: 1024 }), digits()];
    const meeting = await meetServer(
      openssl,
      serverWith(psk),
      ourClient(psk, { earlyData: { data, idempotent: true } }),
    );
    expect(meeting.connection.handshake.earlyData).toBe("declined");
    await meeting.session.received(data);
    await expectPsk(meeting, psk);
  });
});

describe("as a gateway for s_client", () => {
  test.each(SUITES_AND_MODES)("%s with %s", async (suite, mode) => {
    const psk = newPsk({ suite, modes: [mode] });
    await expectPsk(await meetClient(openssl, clientWith(psk), ourGateway(psk)), psk);
  });

  test("a client with P-256 alone is served", async () => {
    const psk = newPsk({ suite: SUITES[0] });
    const meeting = await meetClient(openssl, clientWith(psk, { groups: ["P-256"] }), ourGateway(psk));
    await expectPsk(meeting, psk);
    expect(meeting.seen.group).toBe("P-256");
  });

  test("the binder is new after a retry", async () => {
    const psk = newPsk({ suite: SUITES[0] });
    await expectPsk(await meetClient(openssl, clientWith(psk, retrying(psk)), ourGateway(psk)), psk, 1);
  });

  test.each([
    ["a wrong key", {}, "authentication-failed", /decrypt error/],
    ["an unknown identity", { identity: "meter-2" }, "unknown-psk", /alert number 115/],
  ])("%s is refused", async (_name, difference, code, alert) => {
    const { outcome, session } = await startClient(
      openssl,
      clientWith(newPsk(difference)),
      ourGateway(newPsk()),
    );
    expect((await failure(outcome)).code).toBe(code);
    await session.failed(alert);
  });

  test.each(SUITES_AND_MODES)("early data is accepted under %s with %s", async (suite, mode) => {
    const [psk, earlyData] = [newPsk({ suite, modes: [mode], maxEarlyData: 1024 }), digits(1024)];
    const meeting = await meetClient(openssl, clientWith(psk, { earlyData }), ourGateway(psk));
    const message = await meeting.connection.receive();
    expect([message.early, message.text()]).toEqual(["psk", earlyData]);
    await meeting.session.printed("Early data was accepted");
    await expectPsk(meeting, psk);
  });

  test.each([
    ["the gateway allows none", () => ({}), { maxEarlyData: 0 }, 0],
    ["there is a retry", retrying, {}, 1],
  ])("early data is skipped when %s", async (_name, theirs, ours, retries) => {
    const psk = newPsk({ maxEarlyData: 1024 });
    const client = clientWith(psk, { earlyData: digits(1024), ...theirs(psk) });
    const meeting = await meetClient(openssl, client, ourGateway({ ...psk, ...ours }));
    await meeting.session.printed("Early data was rejected");
    await expectPsk(meeting, psk, retries);
  });
});

describe("with node:tls", () => {
  test("as a client", async () => {
    const psk = newPsk({ suite: SUITES[0] });
    await expectPsk(await meetServer(nodeTls, serverWith(psk), ourClient(psk)), psk);
  });

  test.each([
    [0, ["X25519"]],
    [1, ["P-384", "X25519"]],
  ])("as a gateway, with %i retries", async (retries, groups) => {
    const psk = newPsk({ suite: SUITES[0] });
    await expectPsk(await meetClient(nodeTls, clientWith(psk, { groups }), ourGateway(psk)), psk, retries);
  });
});
