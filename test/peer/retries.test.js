// The protocol's section 6.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { EARLY_TEXT, SCK } from "./harness/modes.js";
import { all, replacing, SERVED, withExtensions, withFields, withShare } from "./harness/plans.js";
import { PLANT, VENDOR } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { EPOCH, OLD_EPOCH, paramsOf, TIME } from "./harness/world.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { decodeMessage } from "./scripted/messages.js";

const NEXT_EPOCH_TIME = (EPOCH + 1) * PLANT.epochSeconds;
const shareOf = (hello) => hello.extensions.identity_share;

describe("a client", () => {
  const retrying = (plan) => all({ peer: { retry: true } }, plan);

  test("changes only its epoch and its key exchange", () => {
    const [first, second] = duel(SCK.retry, "client").link.received;
    expect(shareOf(first).epoch).toBe(OLD_EPOCH);
    expect(shareOf(second).keyExchange).not.toEqual(shareOf(first).keyExchange);
    Object.assign(shareOf(first), { epoch: EPOCH, keyExchange: shareOf(second).keyExchange });
    expect({ ...second, bytes: undefined }).toEqual({ ...first, bytes: undefined });
  });

  test.each([
    ["beside a new epoch", SCK.retry, {}],
    ["beside its own epoch", SCK.full, {}],
    ["alone", SCK.full, { identity_share: undefined }],
  ])("echoes a cookie that comes %s", (_, mode, more) => {
    const cookie = { value: Buffer.alloc(300, "cookie") };
    const run = duel(mode, "client", retrying(withExtensions("HelloRetryRequest", { cookie, ...more })));
    expectEnd(run, "closed", SERVED.client);
    expect(run.link.received[1].extensions.cookie).toEqual(cookie);
  });

  test.each([
    ["asks for the epoch that it sent", {}, "illegal_parameter"],
    ["asks for nothing", { identity_share: undefined }, "illegal_parameter"],
    ["has an empty cookie", { cookie: { value: EMPTY } }, "decode_error"],
    ["has an unknown extension", { cookie: { value: join([1]) }, unknown: EMPTY }, "unsupported_extension"],
    ["asks for a group", { key_share: join([0, 29]) }, ["unsupported_extension", "illegal_parameter"]],
  ])("refuses a retry that %s", (_, more, outcome) => {
    expectEnd(duel(SCK.full, "client", retrying(withExtensions("HelloRetryRequest", more))), outcome);
  });

  test("refuses a second retry", () => {
    const plan = replacing("ServerHello", (_, link) => {
      const retry = decodeMessage(link.sent[0].bytes);
      shareOf(retry).epoch = EPOCH + 1;
      return [link.message("HelloRetryRequest", retry)];
    });
    expectEnd(duel(SCK.retry, "client", plan), "unexpected_message");
  });

  test.each([
    [
      "another authority, though a trusted one",
      SCK.retry,
      { authorityId: VENDOR.id, epoch: 0 },
      "unknown_ca",
    ],
    ["an epoch that it has no key for", SCK.retry, { epoch: EPOCH + 50 }, "certificate_expired"],
    ["an epoch ahead of its clock", SCK.full, { epoch: EPOCH + 1 }, "certificate_expired"],
    ["an epoch behind its clock", SCK.full, { epoch: EPOCH - 1 }, "certificate_expired"],
  ])("does not follow to %s", (_, mode, fields, outcome) => {
    const plan = all({ endpoint: { trust: [paramsOf(VENDOR)] } }, withShare("HelloRetryRequest", fields));
    const run = duel(mode, "client", retrying(plan));
    expectEnd(run, outcome);
    expect(run.link.received).toHaveLength(1);
  });

  test("refuses a ServerHello with another suite than the retry's", () => {
    expectEnd(duel(SCK.retry, "client", withFields("ServerHello", { suite: 0x1301 })), "illegal_parameter");
  });

  test("refuses a ServerHello in the epoch of its first hello", () => {
    expectEnd(
      duel(SCK.retry, "client", withShare("ServerHello", { epoch: OLD_EPOCH })),
      "certificate_expired",
    );
  });

  describe("near the end of an epoch", () => {
    const now = () => (NEXT_EPOCH_TIME - 60) * 1000;
    const peer = { time: NEXT_EPOCH_TIME };

    test("follows into the next, and a retry cancels its early data", () => {
      const endpoint = { now, earlyData: { data: EARLY_TEXT, idempotent: true } };
      const run = duel(SCK.contact, "client", { endpoint, peer });
      expectEnd(run, "closed", SERVED.client);
      expect(Object.keys(run.link.received[0].extensions)).toContain("early_key");
      expect(Object.keys(run.link.received[1].extensions)).toEqual(["supported_versions", "identity_share"]);
      expect(run.endpoint.handshake).toMatchObject({ mode: "full", earlyData: "declined" });
      expect(String(run.link.messages("application")[0].payload)).toBe(EARLY_TEXT);
    });

    test("refuses early_key 1 after the retry", () => {
      const plan = all({ endpoint: { now }, peer }, withShare("ServerHello", { earlyKey: 1 }));
      expectEnd(duel(SCK.contact, "client", plan), "illegal_parameter");
    });
  });

  describe("with no clock", () => {
    const watermark = () => duel(SCK.retry, "client").ofType("watermark").at(-1).state;

    test("starts at the epoch that it last authenticated", () => {
      const run = duel(SCK.retry, "client", { endpoint: { watermark: watermark() } });
      expectEnd(run, "closed", SERVED.client);
      expect(run.link.received.map(({ name }) => name)).toEqual(["ClientHello", "Finished"]);
    });

    test("does not go back from it", () => {
      const plan = { endpoint: { watermark: watermark() }, peer: { time: TIME - PLANT.epochSeconds } };
      expectEnd(duel(SCK.retry, "client", plan), "certificate_expired");
    });

    test("remembers nothing from a server that has not proved itself", () => {
      const run = duel(SCK.retry, "client", withFields("Finished", { verifyData: Buffer.alloc(32) }));
      expectEnd(run, "decrypt_error");
      expect(run.ofType("watermark")).toEqual([]);
    });

    test("sends no first-contact data", () => {
      const run = duel(SCK.contact, "client", { endpoint: { clock: "untrusted" } });
      expectEnd(run, "closed", SERVED.client);
      expect(Object.keys(run.link.received[0].extensions)).toEqual(["supported_versions", "identity_share"]);
    });
  });
});

describe("a server", () => {
  const SECOND = "SecondClientHello";

  test.each([
    ["random", withFields(SECOND, { random: Buffer.alloc(32) })],
    ["session id", withFields(SECOND, { sessionId: Buffer.alloc(32) })],
    ["suites", withFields(SECOND, { suites: [0x1301, 0x1303] })],
    ["versions", withExtensions(SECOND, { supported_versions: [0x0304, 0x0303] })],
    ["name", withShare(SECOND, { name: "sensor-18" })],
    ["scheme", withShare(SECOND, { scheme: 2 })],
    ["ALPN", withExtensions(SECOND, { alpn: ["mqtt"] })],
    [
      "mind about early data",
      withExtensions(SECOND, { early_data: EMPTY, early_key: { time: TIME, ticket: EMPTY } }),
    ],
  ])("refuses a second hello that changes its %s", (_, plan) => {
    expectEnd(duel(SCK.retry, "server", plan), "illegal_parameter");
  });

  test("refuses a cookie that it did not send", () => {
    const run = duel(SCK.retry, "server", withExtensions(SECOND, { cookie: { value: join([1]) } }));
    expectEnd(run, ["illegal_parameter", "unsupported_extension"]);
  });

  test("refuses a second hello under another authority than it asked for", () => {
    const plan = all(
      { endpoint: { trust: [paramsOf(VENDOR)] } },
      withShare(SECOND, { authorityId: VENDOR.id, epoch: 0 }),
    );
    expectEnd(duel(SCK.retry, "server", plan), "illegal_parameter");
  });

  test("does not retry twice", () => {
    const run = duel(SCK.retry, "server", withShare(SECOND, { epoch: OLD_EPOCH + 1 }));
    expectEnd(run, ["illegal_parameter", "certificate_expired"]);
    expect(run.link.received).toHaveLength(1);
  });

  test("skips early data that a retry has cancelled", () => {
    const run = duel(SCK.contact, "server", { peer: { epoch: OLD_EPOCH } });
    expectEnd(run, "closed", SERVED.server);
    expect(run.endpoint.handshake).toMatchObject({ mode: "full", earlyData: "declined" });
  });

  test("stops skipping at the second hello", () => {
    const plan = replacing("Finished", (item, link) => [{ ...item, key: link.keyOf("client", "early") }]);
    expectEnd(duel(SCK.contact, "server", all({ peer: { epoch: OLD_EPOCH } }, plan)), "bad_record_mac");
  });

  test.each([
    [-301, EPOCH + 1, "HelloRetryRequest"],
    [-299, EPOCH + 1, "ServerHello"],
    [299, EPOCH, "ServerHello"],
    [301, EPOCH, "HelloRetryRequest"],
  ])("%i s from the turn of the epoch answers epoch %i with a %s", (seconds, epoch, answer) => {
    const run = duel(SCK.full, "server", {
      endpoint: { now: () => (NEXT_EPOCH_TIME + seconds) * 1000 },
      peer: { epoch },
    });
    expectEnd(run, "closed", SERVED.server);
    expect(run.link.received[0].name).toBe(answer);
  });
});
