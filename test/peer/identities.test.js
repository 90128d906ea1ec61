// Who the peer says it is: the protocol's section 4 and its table of refusals.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { SCK, YUAN_LI } from "./harness/modes.js";
import { all, SERVED, withShare } from "./harness/plans.js";
import { PLANT, VENDOR } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { EPOCH, paramsOf } from "./harness/world.js";
import { join } from "./scripted/bytes.js";
import { clientKey, publicClient, publicServer, serverKey } from "./scripted/curve.js";
import { clientAgreement, SCHEMES, serverAgreement } from "./scripted/schemes.js";

describe("a client", () => {
  describe.each([
    ["ServerHello", []],
    ["NewSessionTicket", ["hello"]],
  ])("refuses a %s", (message, delivered) => {
    test.each([
      ["another name", { name: "gateway-2" }, "bad_certificate"],
      ["a prefix of the name", { name: "gate" }, "bad_certificate"],
      ["the name in another case", { name: "Gateway" }, "bad_certificate"],
      ["the epoch before", { epoch: EPOCH - 1 }, "certificate_expired"],
      ["the epoch after", { epoch: EPOCH + 1 }, "certificate_expired"],
      ["another authority, though a trusted one", { authorityId: VENDOR.id }, "unknown_ca"],
      [
        "the other scheme",
        { scheme: 2, keyExchange: SCHEMES["yuan-li"].serverShare(7n) },
        "illegal_parameter",
      ],
      ["an unknown scheme", { scheme: 3 }, ["illegal_parameter", "handshake_failure"]],
    ])("with %s", (_, fields, outcome) => {
      const run = duel(
        SCK.full,
        "client",
        all({ endpoint: { trust: [paramsOf(VENDOR)] } }, withShare(message, fields)),
      );
      expectEnd(run, outcome, { delivered });
      expect(run.ofType("ticket")).toEqual([]);
    });
  });

  test("refuses another server, though it holds a real key", () => {
    const run = duel(SCK.full, "client", { peer: { name: "other" } });
    expectEnd(run, "bad_certificate");
    expect(run.error.code).toBe("wrong-name");
  });

  test("refuses the same name under another authority", () => {
    expectEnd(duel(SCK.full, "client", { peer: { authority: VENDOR } }), "unknown_ca");
  });

  test.each([-1, 1])("refuses a server of another authority that is %i epochs from its clock", (offset) => {
    const run = duel(SCK.twoAuthorities, "client", withShare("ServerHello", { epoch: EPOCH + offset }));
    expectEnd(run, "certificate_expired");
  });

  describe.each([SCK.full, YUAN_LI.full])("in $name, does not take for the server's key", (mode) => {
    test.each([
      ["another server's", serverKey(PLANT, EPOCH, "other")],
      ["last epoch's", serverKey(PLANT, EPOCH - 1, "gateway")],
      ["a client key of that name", { sk: clientKey(PLANT, EPOCH, "gateway").c2 }],
    ])("%s", (_, key) => {
      const client = publicClient(PLANT, EPOCH, "sensor-17");
      const agreement = serverAgreement(SCHEMES[mode.handshake.scheme], key, client, 7n);
      expectEnd(duel(mode, "client", { peer: { agreement } }), "bad_record_mac", { keysDiffer: true });
    });
  });
});

describe("a server", () => {
  test.each([
    ["an authority that it does not trust", { authorityId: VENDOR.id, epoch: 0 }, "unknown_ca"],
    ["an unknown scheme", { scheme: 3 }, "handshake_failure"],
    ["an empty name", { name: "" }, "decode_error"],
    ["a name with a line feed", { name: "sensor\n17" }, "illegal_parameter"],
    ["a name with a C1 control character", { name: "sensor\u008517" }, "illegal_parameter"],
    ["a name that is overlong UTF-8", { name: join([0xc1, 0x81]) }, "illegal_parameter"],
    ["a name with a surrogate", { name: join([0xed, 0xa0, 0x80]) }, "illegal_parameter"],
  ])("refuses %s", (_, fields, outcome) => {
    expectEnd(duel(SCK.full, "server", withShare("ClientHello", fields)), outcome);
  });

  test("refuses yuan-li between two authorities", () => {
    expectEnd(
      duel(SCK.twoAuthorities, "server", withShare("ClientHello", { scheme: 2 })),
      "handshake_failure",
    );
  });

  test.each([
    ["of 255 bytes", "n".repeat(255)],
    ["that is not in NFC", "e\u0301"],
  ])("takes a name %s as it is", (_, name) => {
    const run = duel(SCK.full, "server", { peer: { name } });
    expectEnd(run, "closed", SERVED.server);
    expect(run.endpoint.peer.name).toBe(name);
  });

  test.each([SCK.full, YUAN_LI.full])("in $name, does not take another client's key", (mode) => {
    const [key, server] = [clientKey(PLANT, EPOCH, "sensor-18"), publicServer(PLANT, EPOCH, "gateway")];
    const agreement = clientAgreement(SCHEMES[mode.handshake.scheme], key, server, 7n);
    expectEnd(duel(mode, "server", { peer: { agreement } }), "bad_record_mac", { keysDiffer: true });
  });

  describe.each([SCK.full, SCK.ticket, SCK.contact])("in $name, delivers nothing from a client", (mode) => {
    test.each([
      ["access-denied", "access_denied"],
      ["revoked", "certificate_revoked"],
    ])("that is refused as %s", (why, alert) => {
      const run = duel(mode, "server", { answers: { authorize: (endpoint) => endpoint.refuse(why) } });
      expectEnd(run, alert, { authenticated: true });
      expect(run.link.heard.at(-1).level).toBe("application");
      expect([...run.ofType("open"), ...run.ofType("ticket")]).toEqual([]);
    });
  });

  test("asks for admission before it looks at a point", () => {
    const answers = { admit: (endpoint) => endpoint.refuse() };
    const run = duel(
      SCK.full,
      "server",
      all({ answers }, withShare("ClientHello", { keyExchange: Buffer.alloc(48) })),
    );
    expectEnd(run, "access_denied");
  });
});
