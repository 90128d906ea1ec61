// The protocol's section 5.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { EARLY_TEXT, SCK, YUAN_LI } from "./harness/modes.js";
import { all, SERVED, withExtensions, withFields, withShare } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { OLD_EPOCH, TIME } from "./harness/world.js";
import { chunks, EMPTY, join } from "./scripted/bytes.js";
import { frame, prefix } from "./scripted/framing.js";
import { CONTENT } from "./scripted/records.js";

const LIMIT = 16_384;
const ACCEPTED = { delivered: [EARLY_TEXT, "ping"] };

/** A text whose message, with its prefix of four bytes, has this size. */
const textOf = (size) => "e".repeat(size - 4);

describe("a client", () => {
  test.each([
    ["early_key 1 when it offered none", SCK.full, withShare("ServerHello", { earlyKey: 1 })],
    ["early_key 2", SCK.ticket, withShare("ServerHello", { earlyKey: 2 })],
    [
      "early_key 1 without early_data",
      SCK.ticket,
      withExtensions("EncryptedExtensions", { early_data: undefined }),
    ],
    [
      "early_data after early_key 0",
      SCK.declined,
      withExtensions("EncryptedExtensions", { early_data: EMPTY }),
    ],
    [
      "early_key 1 with another suite than its first",
      SCK.ticket,
      withFields("ServerHello", { suite: 0x1301 }),
    ],
    [
      "early_key 1 with another protocol than its first",
      SCK.contact,
      { endpoint: { alpn: ["mqtt", "coap"] }, peer: { alpn: "coap" } },
    ],
  ])("refuses %s", (_, mode, plan) => {
    expectEnd(duel(mode, "client", plan), "illegal_parameter");
  });

  test.each([
    [true, [EARLY_TEXT, "hello"]],
    [false, ["hello"]],
  ])("with idempotent %s, after a decline sends %j", (idempotent, sent) => {
    const run = duel(SCK.declined, "client", { endpoint: { earlyData: { data: EARLY_TEXT, idempotent } } });
    expectEnd(run, "closed", SERVED.client);
    expect(run.link.messages().map(({ payload }) => String(payload))).toEqual([...sent, "ping"]);
  });

  test.each([
    ["a ticket's age", SCK.ticket, 100],
    ["the time of a first contact", SCK.contact, TIME + 100],
  ])("states %s in seconds", (_, mode, time) => {
    const run = duel(mode, "client", { endpoint: { now: () => (TIME + 100) * 1000 } });
    expect(run.link.received[0].extensions.early_key.time).toBe(time);
  });

  describe.each([SCK.ticket, SCK.contact])("in $name", (mode) => {
    test.each([
      [LIMIT, "early"],
      [LIMIT + 1, "application"],
    ])("sends a message of %i bytes as %s data", (size, level) => {
      const run = duel(mode, "client", { endpoint: { earlyData: { data: textOf(size) } } });
      expectEnd(run, "closed", SERVED.client);
      expect(String(run.link.messages(level)[0].payload)).toBe(textOf(size));
    });
  });
});

describe("a server", () => {
  const offering = (mode, change) => ({ peer: { early: { ...mode.server().peer.early, ...change } } });
  const sending = (mode, bytes, recordSize = LIMIT) =>
    offering(mode, {
      send(link) {
        for (const piece of chunks(bytes, recordSize)) {
          link.sendBytes(piece);
        }
      },
    });
  const sendingSize = (mode, size, recordSize) => sending(mode, frame("text", textOf(size)), recordSize);

  function expectDeclined(run) {
    expectEnd(run, "closed", SERVED.server);
    expect(
      run.link.received.find(({ name }) => name === "ServerHello").extensions.identity_share.earlyKey,
    ).toBe(0);
    expect(run.endpoint.handshake).toMatchObject({ mode: "full", earlyData: "declined" });
  }

  describe.each([SCK.ticket, SCK.contact])("in $name", (mode) => {
    test("accepts exactly 16,384 bytes", () => {
      expectEnd(duel(mode, "server", sendingSize(mode, LIMIT)), "closed", {
        delivered: [textOf(LIMIT), "ping"],
      });
    });

    test("refuses one more", () => {
      const run = duel(mode, "server", sendingSize(mode, LIMIT + 1));
      expectEnd(run, "unexpected_message", { authenticated: true });
    });

    test("does not count padding", () => {
      const bytes = frame("text", EARLY_TEXT);
      const send = (link) => {
        for (const piece of chunks(bytes, 2)) {
          link.push({ type: CONTENT.data, bytes: piece, padding: 16_000 });
        }
      };
      expectEnd(duel(mode, "server", offering(mode, { send })), "closed", ACCEPTED);
    });

    test("accepts an offer with no data", () => {
      const run = duel(mode, "server", sending(mode, EMPTY));
      expectEnd(run, "closed", SERVED.server);
      expect(run.endpoint.handshake.earlyData).toBe("accepted");
    });

    test.each([
      ["a payload", join(prefix("text", 9), "half")],
      ["a prefix", prefix("text", 100).subarray(0, 1)],
    ])("refuses early data that ends inside %s", (_, half) => {
      const run = duel(mode, "server", sending(mode, join(frame("text", "whole"), half)));
      expectEnd(run, ["decode_error", "unexpected_message"], { delivered: ["whole"] });
    });

    test("answers before the client's Finished", () => {
      const run = duel(mode, "server", { wire: (bytes, flight) => (flight === 0 ? [bytes] : []) });
      expectEnd(run, "stall", { delivered: [EARLY_TEXT] });
      expect(run.link.messages()).toEqual([{ kind: "text", payload: join(EARLY_TEXT) }]);
      expect([...run.ofType("confirmed"), ...run.ofType("ticket")]).toEqual([]);
    });

    test.each([-30, 30])("accepts a time that is %i s off", (seconds) => {
      const time = mode.server().peer.early.time + 100 + seconds;
      const plan = all({ endpoint: { now: () => (TIME + 100) * 1000 } }, offering(mode, { time }));
      expectEnd(duel(mode, "server", plan), "closed", ACCEPTED);
    });

    test.each([-31, 31, 2 ** 31])("declines a time that is %i s off", (seconds) => {
      const time = mode.server().peer.early.time + 100 + seconds;
      expectDeclined(
        duel(mode, "server", all({ endpoint: { now: () => (TIME + 100) * 1000 } }, offering(mode, { time }))),
      );
    });
  });

  test.each([
    ["from another client", { peer: { name: "sensor-18" } }],
    ["under another suite", { peer: { suites: [0x1303] } }],
    ["under another protocol", { endpoint: { alpn: "mqtt" }, peer: { alpn: ["mqtt"] } }],
    ["sealed under a key that it has dropped", { endpoint: { sealingKeys: [Buffer.alloc(36, 1)] } }],
  ])("declines a ticket %s", (_, plan) => {
    expectDeclined(duel(SCK.ticket, "server", plan));
  });

  test("declines a ticket under another scheme", () => {
    expectDeclined(duel(YUAN_LI.ticket, "server", { peer: { scheme: "sck" } }));
  });

  test("declines a ticket that has expired", () => {
    const endpoint = { now: () => (TIME + 86_401) * 1000 };
    expectDeclined(duel(SCK.ticket, "server", all({ endpoint }, offering(SCK.ticket, { time: 86_401 }))));
  });

  test("takes a ticket from its store even when it retries", () => {
    const run = duel(SCK.ticket, "server", { peer: { epoch: OLD_EPOCH } });
    expectDeclined(run);
    expect(run.ofType("pause").map(({ question }) => question)).toContain("take-ticket");
  });

  test.each([
    ["when it is turned off", SCK.contact, { endpoint: { firstContact: false } }],
    [
      "that is in the replay record",
      SCK.contact,
      { answers: { "check-replay": (endpoint) => endpoint.refuse() } },
    ],
    [
      "from another authority",
      SCK.twoAuthorities,
      all({ endpoint: { firstContact: true } }, offering(SCK.contact)),
    ],
    [
      "when it does not select the first suite",
      SCK.contact,
      { endpoint: { suites: ["TLS_AES_256_GCM_SHA384"] }, peer: { suites: [0x1301, 0x1302] } },
    ],
    [
      "when it does not select the first protocol",
      SCK.contact,
      { endpoint: { alpn: "coap" }, peer: { alpn: ["mqtt", "coap"] } },
    ],
  ])("declines a first contact %s", (_, mode, plan) => {
    expectDeclined(duel(mode, "server", plan));
  });

  test("looks up X and the time in the replay record", () => {
    const run = duel(SCK.contact, "server", offering(SCK.contact, { time: TIME - 5 }));
    const X = run.link.sent[0].fields.find(({ path }) => path.endsWith(".keyExchange")).bytes;
    const { share, time } = run.ofType("pause").find(({ question }) => question === "check-replay");
    expect([Buffer.from(share), time]).toEqual([X, TIME - 5]);
  });

  describe.each([
    ["after a decline", {}],
    ["with 0-RTT turned off", { endpoint: { tickets: false } }],
    ["under a suite with a short tag", { peer: { suites: [0x1305] } }],
    [
      "under another suite than the early data's",
      { endpoint: { suites: ["TLS_AES_128_CCM_8_SHA256"] }, peer: { suites: [0x1301, 0x1305] } },
    ],
    ["after a retry", { peer: { epoch: OLD_EPOCH } }],
  ])("%s", (_, plan) => {
    test.each([LIMIT, 16])("skips exactly 16,384 bytes in records of %i", (recordSize) => {
      expectDeclined(duel(SCK.declined, "server", all(plan, sendingSize(SCK.declined, LIMIT, recordSize))));
    });

    test("does not skip for ever", () => {
      const run = duel(SCK.declined, "server", all(plan, sendingSize(SCK.declined, 3 * LIMIT)));
      expectEnd(run, ["unexpected_message", "bad_record_mac"]);
    });
  });

  test("skips exactly 16,384 bytes in records of one", () => {
    expectDeclined(duel(SCK.declined, "server", sendingSize(SCK.declined, LIMIT, 1)));
  });

  test("skips as much as its tickets allow", () => {
    const endpoint = { tickets: { maxEarlyData: 100_000 } };
    expectDeclined(duel(SCK.declined, "server", all({ endpoint }, sendingSize(SCK.declined, 100_000))));
  });

  test("does not skip empty records for ever", () => {
    const send = (link) => {
      for (let i = 0; i < 2 * LIMIT; i++) {
        link.push({ type: CONTENT.data, bytes: EMPTY, key: { seal: () => join([23, 3, 3, 0, 0]) } });
      }
    };
    const run = duel(SCK.declined, "server", offering(SCK.declined, { send }));
    expectEnd(run, ["unexpected_message", "bad_record_mac"]);
  });
});
