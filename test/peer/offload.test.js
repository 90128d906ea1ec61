// Client offload, in the protocol's section 9.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import {
  CLOSING_FIRST,
  firstConnection,
  offload,
  resuming,
  SEALED,
  wanting,
} from "./harness/modes/resumption.js";
import { RESUMED, SCK } from "./harness/modes.js";
import {
  all,
  replacing,
  SERVED,
  saying,
  varying,
  withClaim,
  withExtensions,
  withFields,
} from "./harness/plans.js";
import { PLANT, VENDOR } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { EPOCH, issue, paramsOf } from "./harness/world.js";
import { EMPTY, flipped, join } from "./scripted/bytes.js";
import { KINDS, offloaded, pskOfTicket } from "./scripted/psk.js";

const KIND = "client-offload";
const SECOND = "SecondClientHello";
const NEIGHBOUR = await issue(PLANT, "sensor-18", "client", EPOCH, EPOCH);

function expectMode(run, mode) {
  expectEnd(run, "closed", SERVED[run.endpoint.role]);
  const { handshake } = run.endpoint;
  expect([handshake.mode, handshake.resumption !== undefined]).toEqual([mode, mode === "resumed"]);
}

describe("a client", () => {
  const run = (plan) => duel(RESUMED.offload, "client", plan);
  const state = RESUMED.offload.client().peer.offloaded;

  test("fetches with its name, and then claims none", () => {
    const [first, second] = run().link.received.map(({ extensions }) => extensions);
    expect([first.resumption.claim.name, second.resumption.claim.name]).toEqual(["sensor-17", ""]);
    expect(first).not.toHaveProperty("pre_shared_key");
  });

  test("offloads neither its PSK nor PSK' in the clear", () => {
    const { link } = firstConnection("client", KIND);
    const { issued } = link;
    expect(state.length).toBeLessThanOrEqual(1024);
    expect([issued, offloaded(link, issued)].map(({ key }) => state.includes(key))).toEqual([false, false]);
  });

  test("resumes with the PSK itself when the close is lost", () => {
    const cut = firstConnection("client", KIND, { peer: { talk: () => {} } });
    expect([cut.outcome, cut.link.last("NewSessionTicket").name]).toEqual([
      "close_notify",
      "NewSessionTicket",
    ]);
    const result = duel(SCK.full, "client", all(wanting.client(KIND), resuming(cut)));
    expectMode(result, "resumed");
    expect(result.link.hasSent("HelloRetryRequest")).toBe(false);
  });

  test("offloads nothing under another kind", () => {
    const { link } = firstConnection("client", "compact", CLOSING_FIRST);
    expect([link.alert, link.last("NewSessionTicket")]).toEqual(["close_notify", undefined]);
  });

  const stateOf = (plan) => firstConnection("client", KIND, plan).link.last("NewSessionTicket").ticket;

  test.each([
    ["missing", () => undefined],
    ["forged", () => Buffer.alloc(state.length, 1)],
    ["of one byte", () => join([1])],
    ["far too large", () => Buffer.alloc(16_000, 1)],
    ["altered at its start", () => flipped(state, 0)],
    ["altered at its end", () => flipped(state, state.length - 1)],
    ["cut short", () => state.subarray(0, -1)],
    ["extended", () => join(state, [0])],
    ["its own compact state", () => Buffer.from(RESUMED.compact.client().endpoint.ticket)],
    ["the copy that it kept", () => Buffer.from(firstConnection("client", KIND).ofType("ticket")[0].state)],
    ["sealed under another key", () => stateOf({ endpoint: { sealingKeys: [Buffer.alloc(36, 1)] } })],
    ["another client's, under the same sealing key", () => stateOf({ endpoint: { credential: NEIGHBOUR } })],
    ["for another gateway", () => stateOf({ endpoint: { peer: "gateway-2" }, peer: { name: "gateway-2" } })],
    ["for another scheme", () => stateOf({ endpoint: { scheme: "yuan-li" } })],
  ])("makes a full handshake when the state is %s", (_, make) => {
    const result = run({ peer: { offloaded: make() } });
    expectMode(result, "full");
    expect(result.link.received[1].extensions).not.toHaveProperty("pre_shared_key");
  });

  test("makes a full handshake when the retry's suite has another hash than the state's", () => {
    expectMode(run({ peer: { suite: 0x1302 } }), "full");
  });

  test("refuses empty state", () => {
    expectEnd(run({ peer: { offloaded: EMPTY } }), "decode_error");
  });

  test("refuses a server that has the PSK and not PSK'", () => {
    const psk = firstConnection("client", KIND).link.issued;
    expectEnd(run({ peer: { psk } }), "bad_record_mac", { keysDiffer: true });
  });

  test.each([
    ["offered no resumption", SCK.retry, ["unsupported_extension", "illegal_parameter"]],
    ["presented a ticket", RESUMED.lost, "illegal_parameter"],
  ])("refuses offloaded state when it %s", (_, mode, outcome) => {
    expectEnd(duel(mode, "client", withExtensions("HelloRetryRequest", { resumption: { state } })), outcome);
  });
});

describe("a server", () => {
  const run = (...plans) => duel(RESUMED.offload, "server", all(...plans));
  const presenting = (psk) => varying(RESUMED.offload, "server", "fetch", { psk });
  const first = firstConnection("server", KIND);
  const original = pskOfTicket(first.link, first.link.last("NewSessionTicket"));

  test("gives the state up once", () => {
    const { store, link } = run({ wire: (bytes, flight) => (flight === 0 ? [bytes] : []) });
    expect(link.received[0].extensions.resumption.state).toEqual(SEALED);
    const again = duel(SCK.full, "server", { ...RESUMED.offload.server(), store });
    expectMode(again, "full");
    expect(again.link.received[0].extensions).not.toHaveProperty("resumption");
  });

  test.each([
    ["name", { name: "sensor-18" }],
    ["scheme", { scheme: "yuan-li" }],
  ])("has no state for another %s", (_, peer) => {
    const result = run({ peer });
    expectMode(result, "full");
    expect(result.link.received[0].extensions).not.toHaveProperty("resumption");
  });

  test("makes a full handshake with a client that cannot open its state", () => {
    expectMode(run(varying(RESUMED.offload, "server", "fetch", { state: join("other") })), "full");
  });

  test("resumes with the PSK itself if nothing was offloaded", () => {
    const cut = firstConnection(
      "server",
      KIND,
      replacing("ClientTicket", () => []),
    );
    expectMode(duel(SCK.full, "server", all(wanting.server(KIND), resuming(cut))), "resumed");
  });

  test("does not resume both with the PSK and with PSK'", () => {
    const { store, spent } = run();
    const again = duel(
      SCK.full,
      "server",
      all(wanting.server(KIND), { store, spent, peer: { psk: original }, seed: "again" }),
    );
    expectMode(again, "full");
  });

  test.each([
    ["another scheme", { scheme: 2 }],
    ["another epoch", { epoch: EPOCH - 1 }],
    ["another authority", { authorityId: VENDOR.id, epoch: 0 }],
  ])("refuses a second hello that claims %s", (_, fields) => {
    const result = run({ endpoint: { trust: [paramsOf(VENDOR)] } }, withClaim(SECOND, fields));
    expectEnd(result, ["illegal_parameter", "certificate_expired"]);
  });

  test("takes the peer's name from the state, whatever the second hello claims", () => {
    const result = run(withClaim(SECOND, { name: "sensor-18" }));
    expectMode(result, "resumed");
    expect(result.endpoint.peer.name).toBe("sensor-17");
  });

  test("does not give the fetched name to a client that goes on under its own", () => {
    const fetching = withClaim("ClientHello", { name: "sensor-17" });
    const unopened = varying(RESUMED.offload, "server", "fetch", { state: join("other") });
    const result = run(fetching, unopened, { peer: { name: "sensor-18" } });
    expectMode(result, "full");
    expect(result.link.received[0].extensions.resumption.state).toEqual(SEALED);
    expect(result.endpoint.peer.name).toBe("sensor-18");
  });

  test("refuses a second hello under the PSK in place of PSK'", () => {
    expectEnd(run(presenting(original)), "decrypt_error");
  });

  test.each([
    ["PSK", (_link, psk) => psk],
    ["PSK'", offloaded],
  ])("does not give the fetched name to another client's ticket and %s", (_, derive) => {
    const other = firstConnection("server", KIND, { peer: { name: "sensor-18" }, seed: "another client" });
    const psk = derive(other.link, pskOfTicket(other.link, other.link.last("NewSessionTicket")));
    expectEnd(run({ store: other.store }, presenting(psk)), ["illegal_parameter", "decrypt_error"]);
  });

  test("refuses early data in the second hello", () => {
    expectEnd(run(withExtensions(SECOND, { early_data: EMPTY })), "illegal_parameter");
  });

  describe("given a client's NewSessionTicket", () => {
    const sending = (kinds, ...states) =>
      duel(
        SCK.full,
        "server",
        all(
          { peer: { kinds } },
          saying((link) => {
            for (const state of states) {
              offload(link, state);
            }
          }),
        ),
      );
    const OPENED = { authenticated: true };

    test.each(["compact", "gateway-offload"])("refuses it under %s", (kind) => {
      expectEnd(sending([KINDS[kind]], SEALED), "unexpected_message", OPENED);
    });

    test("refuses it a second time", () => {
      expectEnd(sending([KINDS[KIND]], SEALED, SEALED), "unexpected_message", OPENED);
    });

    test("keeps 1,024 bytes", () => {
      const state = Buffer.alloc(1024, 1);
      const { store } = sending([KINDS[KIND]], state);
      const { link } = duel(SCK.full, "server", { ...RESUMED.offload.server(), store });
      expect(link.received[0].extensions.resumption.state).toEqual(state);
    });

    test.each([
      [1025, "illegal_parameter"],
      [0, "decode_error"],
    ])("refuses %i bytes", (size, outcome) => {
      const result = sending([KINDS[KIND]], Buffer.alloc(size));
      expectEnd(result, outcome, OPENED);
      expect(result.ofType("ticket")).toHaveLength(1);
    });

    test("ignores its other fields", () => {
      const fields = {
        lifetime: 2 ** 32 - 1,
        ageAdd: 7,
        nonce: join("nonce"),
        extensions: { unknown: EMPTY },
      };
      const result = firstConnection("server", KIND, withFields("ClientTicket", fields));
      expectEnd(result, "closed", SERVED.server);
      expect(result.ofType("ticket").map(({ lifetimeSeconds }) => lifetimeSeconds)).toEqual([86_400, 86_400]);
    });
  });
});
