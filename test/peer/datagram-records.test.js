// The rules that only DTLS has: the protocol's section 11.
import { describe, expect, test } from "vitest";
import { ackOf } from "../datagram/records.js";
import { bodySize, inFragments } from "./harness/datagram-faults.js";
import { duel, ROLES } from "./harness/duel.js";
import { SCK } from "./harness/modes.js";
import {
  all,
  editing,
  forging,
  replacing,
  SERVED,
  saying,
  withExtensions,
  withFields,
} from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { bigEndian, flipped, join } from "./scripted/bytes.js";
import { frame } from "./scripted/framing.js";
import { TLS_1_3 } from "./scripted/messages.js";
import { CONTENT, PLAINTEXT } from "./scripted/records.js";

const OPENED = { authenticated: true };
const PINGED = { delivered: ["ping"] };
const [REQUEST_CONNECTION_ID, NEW_CONNECTION_ID] = [9, 10];

const onDatagrams = (mode, role, ...plans) => duel(mode, role, all({ datagram: true }, ...plans));
const ahead = (name, make) => replacing(name, (item, link) => [make(item, link), item]);
const sending = (item) => saying((link) => link.push(item));
const message = (type, body) => ({
  type: CONTENT.handshake,
  bytes: join([type], bigEndian(body.length, 3), body),
});

describe.each(ROLES)("as %s", (role) => {
  const run = (...plans) => onDatagrams(SCK.full, role, ...plans);
  const hello = role === "client" ? "ServerHello" : "ClientHello";

  describe("a hello that would be refused does no harm", () => {
    // Its last byte is in the share, or says that early data is accepted.
    const refused = (item) => ({ ...item, bytes: flipped(item.bytes, item.bytes.length - 1) });
    const expectUnread = (result) => expectEnd(result, "closed", SERVED[role]);

    test("from a plaintext record of another epoch", () => {
      const wire = (flight, n) => (n === 0 ? flight.with(0, flipped(flight[0], 4)) : flight);
      expectUnread(
        run(
          { wire },
          ahead(hello, (item) => ({ ...refused(item), forged: true })),
        ),
      );
    });

    test("if its number is not the next", () => {
      expectUnread(run(ahead(hello, (item) => ({ ...refused(item), forged: true, ahead: 2 }))));
    });
  });

  test("a hello of more than 8,192 bytes is dropped", () => {
    const result = run(withExtensions(hello, { unknown: Buffer.alloc(8192) }));
    expectEnd(result, "stall");
    expect(result.error.code).toBe("connection-lost");
  });

  test("TLS's version is refused", () => {
    const versions = role === "client" ? TLS_1_3 : [TLS_1_3];
    const result = run(withExtensions(hello, { supported_versions: versions }));
    expectEnd(result, role === "client" ? "illegal_parameter" : "protocol_version");
  });

  test("close_notify before the Finished is not a close", () => {
    const result = run(ahead("Finished", ({ key }) => ({ key, type: CONTENT.alert, bytes: join([1, 0]) })));
    expectEnd(result, "silent");
    expect(result.ofType("close")).toEqual([]);
  });

  test("a KeyUpdate before the Finished is refused", () => {
    const result = run(ahead("Finished", (_, link) => link.message("KeyUpdate", { request: 0 })));
    expectEnd(result, "unexpected_message");
  });

  test("a Finished whose end is under a later key is never whole", () => {
    function split(item) {
      const [start, end] = inFragments(item, [
        [0, 16],
        [16, bodySize(item)],
      ]);
      return [start, { ...end, key: item.key.updated() }];
    }
    expectEnd(run(replacing("Finished", split)), "stall");
  });

  test("a message may not span a KeyUpdate", () => {
    function say(link) {
      const old = link.writeKey;
      link.updateKeys(0);
      const ticket = message(4, Buffer.alloc(20));
      for (const part of inFragments(ticket, [
        [0, 10, { key: old }],
        [10, 20],
      ])) {
        link.push(part);
      }
    }
    const result = run(saying(say));
    expectEnd(result, "illegal_parameter", OPENED);
  });

  test("a second KeyUpdate under the same key is refused", () => {
    function say(link) {
      link.send("KeyUpdate", { request: 0 });
      link.updateKeys(0);
    }
    expectEnd(run(saying(say)), "illegal_parameter", OPENED);
  });

  test.each([
    ["an alert of three bytes", { type: CONTENT.alert, bytes: join([1, 0, 0]) }, "decode_error"],
    ["an ACK with a trailing byte", { type: CONTENT.ack, bytes: join(ackOf([3, 0]), [0]) }, "decode_error"],
    ["a ChangeCipherSpec", { type: CONTENT.changeCipherSpec, bytes: join([1]) }, "unexpected_message"],
    ["an EndOfEarlyData", message(5, []), "unexpected_message"],
    ["a KeyUpdate with a request of 2", message(24, [2]), "illegal_parameter"],
  ])("%s is refused", (_, item, outcome) => {
    expectEnd(run(sending(item)), outcome, OPENED);
  });

  test.each([
    ["a fatal alert", { type: CONTENT.alert, bytes: join([2, 40]) }],
    ["close_notify", { type: CONTENT.alert, bytes: join([1, 0]) }],
    ["data", { type: CONTENT.data, bytes: frame("text", "forged") }],
    ["a KeyUpdate", { ...message(24, [0]), forged: true }],
  ])("%s in plaintext is ignored after the handshake", (_, item) => {
    expectEnd(run(sending({ ...item, key: PLAINTEXT })), "closed", PINGED);
  });

  describe("with connection IDs", () => {
    const ID = join("own");
    const asking = (id) =>
      editing(hello, (value, link) => {
        value.extensions.connection_id = join([id.length], id);
        link.idSize = id.length;
      });
    const withIds = (plan) => run({ datagram: { connectionId: ID, mtu: 250 } }, asking(join("its")), plan);

    test("an authentic record is read only under this side's", () => {
      function say(link) {
        link.push({ type: CONTENT.data, bytes: frame("text", "right"), id: ID });
        link.push({ type: CONTENT.data, bytes: frame("text", "wrong"), id: flipped(ID, 0) });
      }
      expectEnd(withIds(saying(say)), "closed", { delivered: ["right", "ping"] });
    });

    test.each([
      ["a new one with a trailing byte", NEW_CONNECTION_ID, [0, 2, 1, 7, 0, 0], "decode_error"],
      [
        "a new one that leaves no room",
        NEW_CONNECTION_ID,
        join([0, 241, 240], Buffer.alloc(240), [0]),
        "illegal_parameter",
      ],
      ["a request with a trailing byte", REQUEST_CONNECTION_ID, [1, 0], "decode_error"],
    ])("%s is refused", (_, type, body, outcome) => {
      expectEnd(withIds(sending(message(type, body))), outcome, OPENED);
    });

    test("one in the hello that leaves no room is not used", () => {
      const tooLong = withExtensions(hello, { connection_id: join([240], Buffer.alloc(240)) });
      const result = run({ datagram: { connectionId: ID, mtu: 250 } }, tooLong);
      expectEnd(result, ...(role === "client" ? ["illegal_parameter"] : ["closed", PINGED]));
    });
  });
});

describe("a server", () => {
  test.each([
    ["a legacy cookie", SCK.full, withFields("ClientHello", { legacyCookie: join([7]), suites: [0xc02f] })],
    ["a cookie in a first hello", SCK.full, withExtensions("ClientHello", { cookie: { value: join([7]) } })],
    [
      "another random in a second hello",
      SCK.retry,
      withFields("SecondClientHello", { random: Buffer.alloc(32) }),
    ],
  ])("drops %s", (_, mode, plan) => {
    expectEnd(onDatagrams(mode, "server", forging(plan)), "closed", PINGED);
  });

  test("does not take the suite with a short tag", () => {
    expectEnd(onDatagrams(SCK.full, "server", { peer: { suites: [0x1305] } }), "handshake_failure");
  });

  test.each([
    ["a handshake message", { ...message(24, [0]), forged: true, ahead: 1 }],
    ["an ACK", { type: CONTENT.ack, bytes: ackOf() }],
  ])("refuses %s as early data", (_, item) => {
    const result = onDatagrams(
      SCK.contact,
      "server",
      ahead("data", ({ key }) => ({ ...item, key })),
    );
    expectEnd(result, "unexpected_message");
  });
});
