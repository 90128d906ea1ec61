// The protocol's section 9, but for client offload.
import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { firstConnection, resuming, wanting } from "./harness/modes/resumption.js";
import { EARLY_TEXT, RESUMED, SCK } from "./harness/modes.js";
import { all, editing, replacing, SERVED, varying, withClaim, withExtensions } from "./harness/plans.js";
import { PLANT, VENDOR } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { EPOCH, paramsOf, TIME } from "./harness/world.js";
import { flipped, join } from "./scripted/bytes.js";
import { decodeMessage } from "./scripted/messages.js";
import { KINDS, PSK_DHE_KE, PSK_KE } from "./scripted/psk.js";

const DAY = 86_400;
const CLAIM = { scheme: 1, authorityId: PLANT.id, epoch: EPOCH, name: "" };
const later = (seconds) => ({ endpoint: { now: () => (TIME + seconds) * 1000 } });

function expectFull(run, role = "server") {
  expectEnd(run, "closed", SERVED[role]);
  expect(run.endpoint.handshake).toMatchObject({ mode: "full", resumption: undefined });
}

describe.each(ROLES)("as %s", (role) => {
  test.each(["compact", "gateway-offload"])("a %s chain goes on, under SHA-384 too", (kind) => {
    const suite = role === "client" ? { peer: { suite: 0x1302 } } : { peer: { suites: [0x1302] } };
    let run = firstConnection(role, kind, suite);
    for (const seed of ["second", "third"]) {
      run = duel(SCK.full, role, all(wanting[role](kind), resuming(run), suite, { seed }));
      expectEnd(run, "closed", SERVED[role]);
      expect(run.endpoint.handshake).toMatchObject({ mode: "resumed", resumption: kind });
    }
  });
});

describe("a client", () => {
  test("resumes with a claim that has no name, and its ticket's age in ms", () => {
    const { extensions } = duel(RESUMED.gateway, "client", later(100)).link.received[0];
    const { ageAdd } = RESUMED.gateway.client().peer.psk;
    expect(extensions).not.toHaveProperty("identity_share");
    expect(extensions.resumption).toEqual({ kinds: [KINDS["gateway-offload"]], claim: CLAIM });
    expect(extensions.psk_key_exchange_modes).toEqual([PSK_DHE_KE]);
    expect(extensions.pre_shared_key.identities.map(({ age }) => (age - ageAdd) >>> 0)).toEqual([100_000]);
  });

  test("does not resume after the ticket's lifetime", () => {
    const run = duel(RESUMED.gateway, "client", later(DAY + 1));
    expectFull(run, "client");
    expect(run.link.received[0].extensions).not.toHaveProperty("pre_shared_key");
  });

  test("answers lost state with identity_share, and no claim or pre_shared_key", () => {
    const { extensions } = duel(RESUMED.lost, "client").link.received[1];
    expect(extensions.identity_share.name).toBe("sensor-17");
    expect(extensions.resumption).toEqual({ kinds: [KINDS.compact], claim: undefined });
    expect(extensions).not.toHaveProperty("pre_shared_key");
  });

  test.each([
    [
      "a kind that it did not offer",
      wanting.client("compact"),
      KINDS["gateway-offload"],
      "illegal_parameter",
    ],
    ["an unknown kind", wanting.client("compact"), 9, "illegal_parameter"],
    ["kind 0", wanting.client("compact"), 0, "illegal_parameter"],
    // RFC 8446, section 4.2: the extension itself was not offered.
    ["a kind when it offered none", {}, KINDS.compact, ["illegal_parameter", "unsupported_extension"]],
  ])("refuses a ticket with %s", (_, plan, kind, outcome) => {
    const run = duel(SCK.full, "client", all(plan, { peer: { kind } }));
    expectEnd(run, outcome, { delivered: ["hello"] });
    expect(run.ofType("ticket")).toEqual([]);
  });

  test("uses the first ticket only", () => {
    const twice = replacing("NewSessionTicket", (item, link) => [
      item,
      link.message("NewSessionTicket", { ...decodeMessage(item.bytes), ticket: join("another") }),
    ]);
    const run = duel(
      SCK.full,
      "client",
      all(wanting.client("compact"), resuming(firstConnection("client", "compact", twice))),
    );
    expectEnd(run, "closed", SERVED.client);
    expect(run.endpoint.handshake.mode).toBe("resumed");
  });

  test("refuses identity_share in answer to a claim, without a retry", () => {
    const { identity_share } = decodeMessage(duel(SCK.full, "client").link.sent[0].bytes).extensions;
    const plan = withExtensions("ServerHello", {
      identity_share,
      key_share: undefined,
      pre_shared_key: undefined,
    });
    expectEnd(duel(RESUMED.gateway, "client", plan), ["illegal_parameter", "unsupported_extension"]);
  });
});

describe("a server", () => {
  test.each([
    ["its own first choice", [1, 2, 3], ["gateway-offload", "compact"], 2],
    ["a known kind among unknown ones", [9, 1, 0], undefined, 1],
    ["no kind that was not offered", [9, 2], ["compact"], undefined],
  ])("selects %s", (_, offered, kinds, selected) => {
    const run = duel(SCK.full, "server", { endpoint: { resumption: { kinds } }, peer: { kinds: offered } });
    expectEnd(run, "closed", SERVED.server);
    const { extensions } = run.link.last("NewSessionTicket");
    expect([extensions.resumption, "identity_share" in extensions]).toEqual([
      selected,
      selected === undefined,
    ]);
  });

  test("refuses an empty list of kinds", () => {
    expectEnd(duel(SCK.full, "server", { peer: { kinds: [] } }), "decode_error");
  });

  test.each([
    ["a first hello", SCK.full, "ClientHello"],
    ["a second hello", RESUMED.lost, "SecondClientHello"],
  ])("refuses a claim beside identity_share in %s", (_, mode, name) => {
    const plan = withExtensions(name, {
      resumption: { kinds: [KINDS.compact], claim: { ...CLAIM, name: "sensor-17" } },
    });
    expectEnd(duel(mode, "server", plan), "illegal_parameter");
  });

  test("refuses the same claim again after it has asked for identity_share", () => {
    const plan = withExtensions("SecondClientHello", {
      identity_share: undefined,
      resumption: { kinds: [KINDS.compact], claim: CLAIM },
    });
    expectEnd(duel(RESUMED.lost, "server", plan), ["illegal_parameter", "missing_extension"]);
  });

  test("refuses early data in a second hello", () => {
    const early = { early_data: join(), early_key: { time: TIME, ticket: join() } };
    expectEnd(duel(RESUMED.lost, "server", withExtensions("SecondClientHello", early)), "illegal_parameter");
  });

  describe.each([RESUMED.compact, RESUMED.gateway])("in $name", (mode) => {
    const run = (...plans) => duel(mode, "server", all({ peer: { early: undefined } }, ...plans));
    const { psk } = mode.server().peer;

    test.each(["", "sensor-18"])("takes the peer's name from the state, beside a claim for %j", (name) => {
      const result = run(withClaim("ClientHello", { name }));
      expectEnd(result, "closed", SERVED.server);
      expect(result.endpoint.peer.name).toBe("sensor-17");
    });

    test("resumes once", () => {
      const { store, spent } = run();
      expectFull(
        duel(SCK.full, "server", {
          store,
          spent,
          peer: { ...mode.server().peer, early: undefined },
          seed: "again",
        }),
      );
    });

    test("authorizes the client again", () => {
      const result = run({ answers: { authorize: (endpoint) => endpoint.refuse() } });
      expectEnd(result, "access_denied", { authenticated: true });
      expect(result.link.last("NewSessionTicket")).toBeUndefined();
    });

    test("gives the next ticket the time that is left of the chain", () => {
      expect(run(later(1000)).link.last("NewSessionTicket").lifetime).toBe(DAY - 1000);
    });

    test.each([
      ["a day later", later(DAY + 1)],
      ["under another scheme", { peer: { scheme: "yuan-li" } }],
      ["in another epoch", { peer: { epoch: EPOCH - 1 } }],
      [
        "under another authority",
        { endpoint: { trust: [paramsOf(VENDOR)] }, peer: { authority: VENDOR, epoch: 0 } },
      ],
      [
        "with psk_ke",
        editing("ClientHello", ({ extensions }) =>
          Object.assign(extensions, { psk_key_exchange_modes: [PSK_KE] }),
        ),
      ],
      ["with no suite of its hash", { peer: { suites: [0x1302] } }],
      [
        "with an altered ticket",
        varying(mode, "server", "psk", { identity: flipped(psk.identity, psk.identity.length - 1) }),
      ],
      ["sealed under a key that it has dropped", { endpoint: { sealingKeys: [Buffer.alloc(36, 1)] } }],
      ["once resumption is off", { endpoint: { resumption: false } }],
    ])("asks for a full handshake for state %s", (_, plan) => {
      expectFull(run(plan));
    });

    test("does not take the ticket for an external PSK", () => {
      expectEnd(run(withExtensions("ClientHello", { resumption: undefined })), [
        "missing_extension",
        "handshake_failure",
        "unknown_psk_identity",
      ]);
    });
  });

  test.each([
    [100_000, "accepted"],
    [71_000, "accepted"],
    [129_000, "accepted"],
    [69_000, "declined"],
    [131_000, "declined"],
  ])("after 100 s, early data with an age of %i ms is %s", (age, earlyData) => {
    const run = duel(
      RESUMED.compact,
      "server",
      all(later(100), varying(RESUMED.compact, "server", "psk", { age })),
    );
    expectEnd(run, "closed", { delivered: earlyData === "accepted" ? [EARLY_TEXT, "ping"] : ["ping"] });
    expect(run.endpoint.handshake).toMatchObject({ mode: "resumed", earlyData });
  });

  test.each([
    ["suite", { peer: { suites: [0x1303] } }],
    ["protocol", { endpoint: { alpn: "mqtt" }, peer: { alpn: ["mqtt"] } }],
  ])("declines early data under another %s than the ticket's", (_, plan) => {
    const run = duel(RESUMED.compact, "server", plan);
    expectEnd(run, "closed", SERVED.server);
    expect(run.endpoint.handshake.earlyData).toBe("declined");
  });
});
