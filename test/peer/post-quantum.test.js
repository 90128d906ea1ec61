// The protocol's section 16, against a peer that leaves ML-KEM out or misplaces it.
import { describe, expect, test } from "vitest";
import { goodShare } from "./harness/bad-shares.js";
import { duel, ROLES } from "./harness/duel.js";
import { WITH_ML_KEM } from "./harness/modes/post-quantum.js";
import { firstConnection, resuming, wanting } from "./harness/modes/resumption.js";
import { CERTIFICATES, EXTERNAL, HIDDEN, POST_QUANTUM, RESUMED, SCK } from "./harness/modes.js";
import { all, editing, forging, SERVED, varying, withExtensions } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { HYBRID, X25519 } from "./scripted/groups.js";

const REQUIRING = { endpoint: { postQuantum: "require" } };
const PREFERRING = { endpoint: { postQuantum: "prefer" } };
const groupsOf = ({ extensions }) => [
  extensions.supported_groups,
  extensions.key_share?.map(({ group }) => group),
];
const hellosTo = ({ link }) => link.received.filter(({ name }) => name === "ClientHello");

describe.each(ROLES)("as a %s that requires it", (role) => {
  test.each([SCK.full, SCK.ticket, HIDDEN.full, RESUMED.compact, RESUMED.gateway, RESUMED.offload])(
    "$name, which is classical, ends with insufficient_security",
    (mode) => {
      const run = duel(mode, role, REQUIRING);
      expectEnd(run, "insufficient_security");
      expect(run.error.code).toBe("negotiation-failed");
    },
  );

  test.each(["compact", "gateway-offload", "client-offload"])(
    "classical %s state leads to a full handshake",
    (kind) => {
      const classical = resuming(firstConnection(role, kind));
      const run = duel(SCK.full, role, all(wanting[role](kind), classical, WITH_ML_KEM[role], REQUIRING));
      expectEnd(run, "closed", SERVED[role]);
      expect(run.endpoint.handshake).toMatchObject({ mode: "full", postQuantum: true });
    },
  );

  test.each(["compact", "gateway-offload", "client-offload"])(
    "post-quantum %s state is resumed with X25519",
    (kind) => {
      const earlier = resuming(firstConnection(role, kind, WITH_ML_KEM[role]));
      const run = duel(SCK.full, role, all(wanting[role](kind), earlier, WITH_ML_KEM[role], REQUIRING));
      expectEnd(run, "closed", SERVED[role]);
      expect(run.endpoint.handshake).toMatchObject({ mode: "resumed", postQuantum: true });
      expect(run.output.length).toBeLessThan(1088);
    },
  );

  test("a classical ticket carries no early data", () => {
    const run = duel(SCK.ticket, role, all(WITH_ML_KEM[role], REQUIRING));
    expectEnd(run, "closed", SERVED[role]);
    expect(run.endpoint.handshake).toMatchObject({
      mode: "full",
      postQuantum: true,
      earlyDataReason: role === "client" ? "no-ticket" : "unknown-ticket",
    });
  });

  test("a post-quantum ticket does", () => {
    expect(duel(POST_QUANTUM.ticket, role, REQUIRING).endpoint.handshake.earlyData).toBe("accepted");
  });

  test("certificates go with X25519MLKEM768", () => {
    const hybrid = varying(CERTIFICATES, role, "certificates", {
      group: HYBRID,
      groups: [X25519, HYBRID],
      shares: [X25519],
    });
    const run = duel(CERTIFICATES, role, all(hybrid, REQUIRING));
    expectEnd(run, "closed", SERVED[role]);
    expect(run.endpoint.handshake).toMatchObject({ mode: "certificate", postQuantum: true });
  });
});

describe("a server that requires it", () => {
  test.each([CERTIFICATES, EXTERNAL.dhe, EXTERNAL.ke])("refuses $name without the group", (mode) => {
    expectEnd(duel(mode, "server", REQUIRING), "insufficient_security");
  });

  test("refuses a classical hello before any work", () => {
    const questions = duel(HIDDEN.full, "server", REQUIRING).ofType("pause");
    expect(questions).toEqual([]);
  });

  test.each(["supported_groups", "key_share"])("refuses a hello without %s", (extension) => {
    const plan = all(withExtensions("ClientHello", { [extension]: undefined }), REQUIRING);
    expectEnd(duel(POST_QUANTUM.full, "server", plan), "insufficient_security");
  });
});

describe("a client that requires it", () => {
  test("follows no retry for a classical group", () => {
    expectEnd(duel(CERTIFICATES, "client", REQUIRING), "illegal_parameter");
  });

  test("does not fall back on the X25519 share of a resumption", () => {
    const earlier = resuming(firstConnection("client", "compact", WITH_ML_KEM.client));
    const x25519 = varying(CERTIFICATES, "client", "certificates", { group: X25519 });
    const run = duel(CERTIFICATES, "client", all(wanting.client("compact"), earlier, x25519, REQUIRING));
    expect(groupsOf(hellosTo(run)[0])[1]).toEqual([X25519]);
    expectEnd(run, "insufficient_security");
  });
});

describe("a client that prefers it", () => {
  test.each([SCK.full, SCK.ticket, SCK.retry, HIDDEN.contact, HIDDEN.puzzle])(
    "offers it in each hello of $name, and goes on with a server that ignores it or takes it",
    (mode) => {
      for (const postQuantum of [false, true]) {
        const run = duel(mode, "client", all(PREFERRING, { peer: { postQuantum } }));
        expectEnd(run, "closed", SERVED.client);
        expect(run.endpoint.handshake).toMatchObject({ ...mode.handshake, postQuantum });
        expect(hellosTo(run).map(groupsOf)).toEqual(Array(mode.isRetried ? 2 : 1).fill([[HYBRID], [HYBRID]]));
      }
    },
  );

  test("spares a server with an external PSK and X25519 its retry", () => {
    const run = duel(EXTERNAL.dhe, "client", PREFERRING);
    expectEnd(run, "closed", SERVED.client);
    expect(run.endpoint.handshake).toMatchObject({ earlyData: "accepted", postQuantum: false });
    expect(hellosTo(run).map(groupsOf)).toEqual([
      [
        [HYBRID, X25519],
        [HYBRID, X25519],
      ],
    ]);
  });

  test("does not take a classical resumption for a post-quantum one", () => {
    expect(duel(RESUMED.compact, "client", PREFERRING).endpoint.handshake).toMatchObject({
      mode: "resumed",
      postQuantum: false,
    });
  });

  test("does not take a full handshake after lost post-quantum state for a post-quantum one", () => {
    const run = duel(POST_QUANTUM.lost, "client", all(PREFERRING, { peer: { postQuantum: false } }));
    expect(run.endpoint.handshake).toMatchObject({ mode: "full", postQuantum: false });
  });

  test("refuses X25519 beside a name", () => {
    const share = { key_share: { group: X25519, share: goodShare(X25519) } };
    const plan = all(PREFERRING, withExtensions("ServerHello", share));
    expectEnd(duel(POST_QUANTUM.full, "client", plan), "illegal_parameter");
  });

  test("refuses a retry for X25519, which it has not offered beside its name", () => {
    const retry = withExtensions("HelloRetryRequest", { identity_share: undefined, key_share: X25519 });
    expectEnd(duel(SCK.retry, "client", all(PREFERRING, retry)), "illegal_parameter");
  });
});

describe("someone on the path who takes the share out", () => {
  const without = (name) => withExtensions(name, { key_share: undefined });

  test("of the ServerHello gets no classical connection", () => {
    const run = duel(POST_QUANTUM.full, "client", all(PREFERRING, without("ServerHello")));
    expectEnd(run, "bad_record_mac", { keysDiffer: true });
  });

  const changed = editing("ServerHello", ({ extensions }) => {
    extensions.key_share = { group: HYBRID, share: goodShare(HYBRID, "server") };
  });

  test.each([
    ["without the share", without("ServerHello")],
    ["with another ciphertext", changed],
  ])("of a datagram, and sends a ServerHello %s first, does not spend the client's key", (_, plan) => {
    const run = duel(POST_QUANTUM.full, "client", all(PREFERRING, forging(plan), { datagram: true }));
    expectEnd(run, "closed", SERVED.client);
    expect(run.endpoint.handshake.postQuantum).toBe(true);
  });
});

test("a client that has not offered the group refuses it", () => {
  const share = { key_share: { group: HYBRID, share: goodShare(HYBRID, "server") } };
  expectEnd(duel(SCK.full, "client", withExtensions("ServerHello", share)), "unsupported_extension");
});

describe("a stored ticket", () => {
  function ticketOf(plan) {
    const { ofType, link } = duel(SCK.full, "client", plan);
    const { bytes } = link.sent
      .find(({ name }) => name === "NewSessionTicket")
      .fields.find(({ path }) => path.endsWith(".keyExchange"));
    return { state: Buffer.from(ofType("ticket")[0].state), share: bytes };
  }

  test("shows the server's share only if its handshake was classical", () => {
    const shows = ({ state, share }) => state.includes(share);
    expect([{}, WITH_ML_KEM.client].map(ticketOf).map(shows)).toEqual([true, false]);
  });

  test("is not made post-quantum by its version byte", () => {
    const ticket = Buffer.from(SCK.ticket.client().endpoint.ticket);
    ticket[0] = ticketOf(WITH_ML_KEM.client).state[0];
    const run = duel(SCK.ticket, "client", all(WITH_ML_KEM.client, { endpoint: { ticket } }));
    expect(run.endpoint.handshake).toMatchObject({ mode: "full", earlyDataReason: "no-ticket" });
  });
});
