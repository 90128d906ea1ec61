// The record layer, alerts and KeyUpdate: RFC 8446, sections 4.6.3, 5 and 6, and appendix D.4.
import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { EARLY_TEXT, SCK } from "./harness/modes.js";
import { all, replacing, SERVED, saying } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { frame } from "./scripted/framing.js";
import { ALERTS, CONTENT, header, MAX_CONTENT, PLAINTEXT } from "./scripted/records.js";

const OPENED = { authenticated: true };
const PINGED = { delivered: ["ping"] };
const STORM = 2000;
const HELLO = { client: "ServerHello", server: "ClientHello" };
const CHANGE_CIPHER_SPEC = { type: CONTENT.changeCipherSpec, bytes: join([1]), key: PLAINTEXT };

const alert = (name, level = 2) => ({ type: CONTENT.alert, bytes: join([level, ALERTS[name]]) });
const raw = (bytes) => ({ key: { level: "plaintext", seal: () => bytes }, bytes: EMPTY });
const before = (name, ...items) =>
  replacing(name, (item) => [...items.map((each) => ({ key: item.key, ...each })), { ...item, alone: true }]);

function pushing(...items) {
  return saying((link) => {
    for (const item of items) {
      link.push({ alone: true, ...item });
    }
  });
}

describe("ChangeCipherSpec", () => {
  const sessionId = Buffer.alloc(32, 7);

  test.each([SCK.full, SCK.retry, SCK.contact])("in $name, a session id is echoed and gets one", (mode) => {
    const run = duel(mode, "server", { peer: { sessionId } });
    expectEnd(run, "closed", { delivered: mode === SCK.contact ? [EARLY_TEXT, "ping"] : ["ping"] });
    const hellos = run.link.received.filter((message) => "sessionId" in message);
    expect(hellos.map((hello) => hello.sessionId)).toEqual(Array(mode === SCK.retry ? 2 : 1).fill(sessionId));
    const isChange = ({ type }) => type === CONTENT.changeCipherSpec;
    expect(run.link.heard.filter(isChange)).toEqual([run.link.heard[1]]);
    expect(run.link.heard[1].content).toEqual(join([1]));
  });

  test.each([
    ["client", "ServerHello", SCK.full],
    ["client", "ServerHello", SCK.retry],
    ["client", "EncryptedExtensions", SCK.full],
    ["client", "Finished", SCK.full],
    ["server", "SecondClientHello", SCK.retry],
    ["server", "Finished", SCK.full],
    ["server", "Finished", SCK.declined],
  ])("a %s drops one before the %s (%#)", (role, name, mode) => {
    expectEnd(duel(mode, role, before(name, CHANGE_CIPHER_SPEC)), "closed", SERVED[role]);
  });

  test.each([SCK.ticket, SCK.declined])("in $name, a server drops one before the early data", (mode) => {
    const run = duel(
      mode,
      "server",
      replacing("ClientHello", (item) => [item, CHANGE_CIPHER_SPEC]),
    );
    expectEnd(run, "closed", { delivered: mode === SCK.ticket ? [EARLY_TEXT, "ping"] : ["ping"] });
  });

  test("a server refuses one before the ClientHello", () => {
    expectEnd(duel(SCK.full, "server", before("ClientHello", CHANGE_CIPHER_SPEC)), "unexpected_message");
  });

  describe.each(ROLES)("a %s refuses", (role) => {
    test.each([
      ["another value", [{ ...CHANGE_CIPHER_SPEC, bytes: join([2]) }]],
      ["two bytes", [{ ...CHANGE_CIPHER_SPEC, bytes: join([1, 1]) }]],
      ["an empty one", [{ ...CHANGE_CIPHER_SPEC, bytes: EMPTY }]],
      ["an encrypted one", [{ type: CONTENT.changeCipherSpec, bytes: join([1]) }]],
      ["a storm of them", Array(STORM).fill(CHANGE_CIPHER_SPEC)],
    ])("%s", (_, items) => {
      expectEnd(duel(SCK.full, role, before("Finished", ...items)), "unexpected_message");
    });

    test("one after the Finished", () => {
      expectEnd(duel(SCK.full, role, pushing(CHANGE_CIPHER_SPEC)), "unexpected_message", OPENED);
    });
  });
});

describe.each(ROLES)("as %s", (role) => {
  const run = (plan, mode = SCK.full) => duel(mode, role, plan);
  const data = (bytes, padding) => ({ type: CONTENT.data, bytes, padding });

  describe("records", () => {
    const longest = "r".repeat(MAX_CONTENT - 4);

    test("may be padded at every level", () => {
      const tamper = (item) => [{ ...item, padding: 200 }];
      const delivered = [role === "server" ? EARLY_TEXT : "hello", "ping"];
      expectEnd(run({ peer: { tamper } }, SCK.ticket), "closed", { delivered });
    });

    test.each([
      ["of 16,384 bytes", [data(frame("text", longest))], longest],
      ["padded to 16,384 bytes", [data(frame("text", "a"), MAX_CONTENT - 2)], "a"],
      ["whose content ends in zeros", [data(frame("text", "a\0\0"), 3)], "a\0\0"],
      ["that are empty", [data(EMPTY), data(EMPTY, 9), data(frame("text", "a"))], "a"],
    ])("%s are read", (_, items, text) => {
      expectEnd(run(pushing(...items)), "closed", { delivered: [text, "ping"] });
    });

    test.each([
      ["of 16,385 bytes", [data(frame("text", `${longest}r`))], "record_overflow"],
      ["padded to 16,385 bytes", [data(frame("text", "a"), MAX_CONTENT - 1)], "record_overflow"],
      ["whose header alone is too long", [raw(header(CONTENT.data, MAX_CONTENT + 257))], "record_overflow"],
      ["of nothing but padding", [{ type: 0, bytes: EMPTY, padding: 9 }], "unexpected_message"],
      ["shorter than a tag", [raw(join(header(CONTENT.data, 3), "abc"))], "bad_record_mac"],
      ["with no ciphertext", [raw(header(CONTENT.data, 0))], ["bad_record_mac", "decode_error"]],
      ["of an unknown inner type", [{ type: 24, bytes: join([1]) }], "unexpected_message"],
      ["of an unknown outer type", [{ type: 24, bytes: join([1]), key: PLAINTEXT }], "unexpected_message"],
      ["with an empty handshake fragment", [{ type: CONTENT.handshake, bytes: EMPTY }], "unexpected_message"],
      ["that are empty, without end", Array(STORM).fill(data(EMPTY)), "unexpected_message"],
    ])("%s are refused", (_, items, outcome) => {
      expectEnd(run(pushing(...items)), outcome, OPENED);
    });

    test.each([
      ["of 16,385 bytes", raw(header(CONTENT.handshake, MAX_CONTENT + 1)), "record_overflow"],
      ["that are empty", { type: CONTENT.handshake, bytes: EMPTY }, ["unexpected_message", "decode_error"]],
      [
        "that are HTTP",
        raw(join("HTTP/1.1 400 Bad Request\r\n\r\n")),
        ["unexpected_message", "record_overflow"],
      ],
    ])("in plaintext %s are refused", (_, item, outcome) => {
      expectEnd(run(before(HELLO[role], item)), outcome);
    });

    test.each([
      ["replayed", ([a, b]) => [a, a, b], ["a"]],
      ["swapped", ([a, b]) => [b, a], []],
    ])("that are %s do not decrypt", (_, arrange, delivered) => {
      const plan = saying((link) => {
        const records = () => ["a", "b"].map((text) => link.writeKey.seal(CONTENT.data, frame("text", text)));
        link.push({ bytes: EMPTY, key: { seal: () => join(...arrange(records())) } });
      });
      expectEnd(run(plan), "bad_record_mac", { delivered, ...OPENED });
    });
  });

  describe("a handshake message", () => {
    const halves = (item) => [
      { ...item, bytes: item.bytes.subarray(0, 2) },
      { ...item, bytes: item.bytes.subarray(2), alone: true },
    ];

    test("may not be interleaved with data", () => {
      const plan = saying((link) => {
        const [start, end] = halves(link.message("KeyUpdate", { request: 0 }));
        for (const item of [start, data(frame("text", "between")), end]) {
          link.push(item);
        }
      });
      expectEnd(run(plan), "unexpected_message", OPENED);
    });

    test("may not be cut short by close_notify", () => {
      const plan = saying((link) => {
        link.push(halves(link.message("KeyUpdate", { request: 0 }))[0]);
        link.sendAlert("close_notify");
      });
      expectEnd(run(plan), "unexpected_message", OPENED);
    });

    test("may not span the change to the handshake key", () => {
      const [name, delivered] = role === "client" ? ["EncryptedExtensions", []] : ["Finished", [EARLY_TEXT]];
      let earlier;
      const tamper = (item) => {
        const [start, end] = halves(item);
        const items = item.name === name ? [{ ...start, key: earlier }, end] : [item];
        earlier = item.key;
        return items;
      };
      expectEnd(run({ peer: { tamper } }, SCK.ticket), "unexpected_message", { delivered });
    });

    test("may not span a KeyUpdate", () => {
      const plan = saying((link) => {
        const update = link.message("KeyUpdate", { request: 0 });
        const [start, end] = halves(update);
        link.writeKey = link.writeKey.updated();
        for (const item of [update, start, { ...end, key: link.writeKey }]) {
          link.push(item);
        }
      });
      expectEnd(run(plan), "unexpected_message", OPENED);
    });

    test("of 16 MiB is refused at its header", () => {
      const plan = replacing(HELLO[role], (item) => [
        { ...item, bytes: join([item.bytes[0], 0xff, 0xff, 0xff]) },
      ]);
      expectEnd(run(plan), ["illegal_parameter", "decode_error"]);
    });
  });

  describe("KeyUpdate", () => {
    const updatesHeard = ({ link }) =>
      link.received.filter(({ name }) => name === "KeyUpdate").map(({ request }) => request);
    const echoes = ({ link }) => link.messages().map(({ payload }) => String(payload));

    test.each([
      [0, []],
      [1, [0]],
    ])("with request %i is answered by %j", (request, answers) => {
      const result = run(saying((link) => link.updateKeys(request)));
      expectEnd(result, "closed", PINGED);
      expect(updatesHeard(result)).toEqual(answers);
      expect(echoes(result)).toEqual(["ping"]);
    });

    test("may come inside an application message", () => {
      const plan = saying((link) => {
        for (const byte of frame("text", "u".repeat(200))) {
          link.sendBytes([byte]);
          link.updateKeys(0);
        }
      });
      expectEnd(run(plan), "closed", { delivered: ["u".repeat(200), "ping"] });
    });

    test.each([
      ["a request of 2", { request: 2 }, "illegal_parameter"],
      ["no body", EMPTY, "decode_error"],
      ["a body of two bytes", join([0, 0]), "decode_error"],
    ])("with %s is refused", (_, body, outcome) => {
      expectEnd(run(saying((link) => link.send("KeyUpdate", body))), outcome, OPENED);
    });

    test("retires the old key", () => {
      expectEnd(run(saying((link) => link.send("KeyUpdate", { request: 0 }))), "bad_record_mac", OPENED);
    });

    test("is refused before the Finished", () => {
      const plan = replacing("Finished", (item, link) => [link.message("KeyUpdate", { request: 0 }), item]);
      expectEnd(run(plan), "unexpected_message");
    });

    test.each([0, 1])("with request %i, in a storm, is cut off", (request) => {
      const result = run(
        saying((link) => {
          for (let i = 0; i < STORM; i++) {
            link.updateKeys(request);
          }
        }),
      );
      expectEnd(result, "unexpected_message", OPENED);
      expect(updatesHeard(result).length).toBeLessThan(STORM / 10);
    });

    test.each([
      [true, 1],
      [false, 0],
    ])("is sent with askPeer %s", (askPeer, request) => {
      const result = run(
        all(
          saying(() => {}),
          { onOpen: (endpoint) => endpoint.updateKeys({ askPeer }) },
        ),
      );
      expectEnd(result, "closed", PINGED);
      expect(updatesHeard(result)).toEqual([request]);
      expect(echoes(result)).toEqual(["ping"]);
    });

    test("is answered at most 32 times with no data between, and once more before the next data", () => {
      const plan = saying((link) => {
        for (const byte of frame("text", "u".repeat(200))) {
          link.sendBytes([byte]);
          link.updateKeys(1);
        }
      });
      const result = run(plan);
      expectEnd(result, "closed", { delivered: ["u".repeat(200), "ping"] });
      expect(updatesHeard(result).length).toBeOneOf([33, 34]);
    });

    test("is sent unasked when a key has had its share of records", () => {
      const texts = [..."abcdefghij"];
      const plan = pushing(...texts.map((text) => data(frame("text", text))));
      const result = run(all(plan, { endpoint: { keyUpdateAfterRecords: 3 } }));
      expect(echoes(result)).toEqual([...texts, "ping"]);
      expect(updatesHeard(result).length).toBeGreaterThanOrEqual(3);
    });
  });

  describe("alerts", () => {
    test.each(["access_denied", "certificate_revoked", "unknown_ca", "handshake_failure", "close_notify"])(
      "%s in plaintext could be anyone's, and is retryable",
      (name) => {
        const result = run(before(HELLO[role], alert(name)));
        expectEnd(result, "silent");
        expect(result.error).toMatchObject({ retryable: true, alert: name });
      },
    );

    test.each([
      ["access_denied", "access-denied"],
      ["certificate_revoked", "revoked"],
    ])("%s under the encryption is final", (name, code) => {
      const result = run(pushing(alert(name)));
      expectEnd(result, "silent", OPENED);
      expect(result.error).toMatchObject({ retryable: false, alert: name, code });
    });

    test.each(["access_denied", "close_notify"])(
      "%s in plaintext after the handshake is not believed",
      (name) => {
        const result = run(pushing({ ...alert(name), key: PLAINTEXT }));
        expectEnd(result, "unexpected_message", OPENED);
        expect(result.error).toMatchObject({ retryable: true, code: "protocol-error" });
        expect(result.ofType("close")).toEqual([]);
      },
    );

    test("close_notify before the Finished is not a close", () => {
      const result = run(before("Finished", alert("close_notify", 1)));
      expectEnd(result, "silent");
      expect(result.error.code).toBe("connection-lost");
    });

    test.each([
      ["an error at the level of a warning", alert("decode_error", 1)],
      ["an unknown alert", { type: CONTENT.alert, bytes: join([1, 222]) }],
    ])("%s ends the connection", (_, item) => {
      expectEnd(run(pushing(item)), "silent", OPENED);
    });

    test("user_canceled may come before close_notify", () => {
      expectEnd(run(pushing(alert("user_canceled", 1), alert("close_notify", 1))), "closed", OPENED);
    });

    test.each([
      ["half an alert", [1], "decode_error"],
      ["two alerts in a record", [1, 90, 1, 0], "decode_error"],
      ["an empty alert", [], "unexpected_message"],
    ])("%s is refused", (_, bytes, outcome) => {
      expectEnd(run(pushing({ type: CONTENT.alert, bytes: join(bytes) })), outcome, OPENED);
    });
  });
});

test("a server refuses a KeyUpdate in early data", () => {
  const plan = replacing("EndOfEarlyData", (item, link) => [link.message("KeyUpdate", { request: 0 }), item]);
  expectEnd(duel(SCK.ticket, "server", plan), "unexpected_message", { delivered: [EARLY_TEXT] });
});
