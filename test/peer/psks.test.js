// RFC 8446, sections 4.2.9 to 4.2.11, for external PSKs and for resumption.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { CERTIFICATES, EARLY_TEXT, EXTERNAL, RESUMED, SCK } from "./harness/modes.js";
import { all, editing, replacing, SERVED, varying, withExtensions, withFields } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { EMPTY, flipped, join } from "./scripted/bytes.js";
import { keyShare, X25519 } from "./scripted/groups.js";
import { SUITES } from "./scripted/key-schedule.js";
import { decodeMessage, TLS_1_3 } from "./scripted/messages.js";
import { PSK_DHE_KE, PSK_KE } from "./scripted/psk.js";

const WITH_X25519 = [EXTERNAL.dhe, RESUMED.compact, RESUMED.gateway, RESUMED.offload];
const NO_PSK = ["handshake_failure", "unknown_psk_identity"];

describe("a client", () => {
  describe.each(WITH_X25519)("in $name", (mode) => {
    const run = (plan) => duel(mode, "client", plan);

    test("refuses a ServerHello that selects index 1", () => {
      expectEnd(run(withExtensions("ServerHello", { pre_shared_key: 1 })), "illegal_parameter");
    });

    test("refuses a suite with the other hash", () => {
      expectEnd(
        run(all({ peer: { early: undefined } }, withFields("ServerHello", { suite: 0x1302 }))),
        "illegal_parameter",
      );
    });

    test("refuses psk_ke, which it did not offer", () => {
      expectEnd(run(varying(mode, "client", "psk", { modes: [PSK_KE] })), [
        "illegal_parameter",
        "missing_extension",
      ]);
    });

    test("refuses a server with another key", () => {
      const plan = varying(mode, "client", "psk", { key: Buffer.alloc(32) });
      expectEnd(run(plan), "bad_record_mac", { keysDiffer: true });
    });
  });

  test.each([
    ["under names", SCK.full],
    ["after its state was lost", RESUMED.lost],
    ["when it allows fallback", CERTIFICATES],
  ])("refuses a PSK that it did not offer, %s", (_, mode) => {
    const plan = withExtensions("ServerHello", { identity_share: undefined, pre_shared_key: 0 });
    expectEnd(duel(mode, "client", plan), ["illegal_parameter", "unsupported_extension"]);
  });

  test("refuses a PSK in answer to a fetch", () => {
    const plan = replacing("HelloRetryRequest", (item, link) => {
      const extensions = { supported_versions: TLS_1_3, pre_shared_key: 0 };
      return [
        link.message("ServerHello", { ...decodeMessage(item.bytes), random: Buffer.alloc(32), extensions }),
      ];
    });
    expectEnd(duel(RESUMED.offload, "client", plan), ["illegal_parameter", "unsupported_extension"]);
  });

  test("refuses a key_share when it offered psk_ke alone", () => {
    const plan = withExtensions("ServerHello", { key_share: keyShare(X25519, Buffer.alloc(32, 1)) });
    expectEnd(duel(EXTERNAL.ke, "client", plan), ["illegal_parameter", "unsupported_extension"]);
  });

  describe.each([EXTERNAL.dhe, RESUMED.compact])("with early data in $name", (mode) => {
    test("goes on under the PSK when the data is declined", () => {
      const run = duel(mode, "client", { peer: { early: undefined } });
      expectEnd(run, "closed", SERVED.client);
      expect(run.endpoint.handshake).toMatchObject({ mode: mode.handshake.mode, earlyData: "declined" });
    });

    test("refuses its acceptance under another suite with the same hash", () => {
      expectEnd(duel(mode, "client", { peer: { suite: 0x1304 } }), "illegal_parameter", { keysDiffer: true });
    });

    test("offers none in a second hello, and binds that to the retry", () => {
      const run = duel(mode, "client", { peer: { puzzle: 1 } });
      expectEnd(run, "closed", SERVED.client);
      expect(run.link.received[1].extensions).not.toHaveProperty("early_data");
      expect(run.endpoint.handshake).toMatchObject({ mode: mode.handshake.mode, earlyData: "declined" });
    });

    test("refuses its acceptance after a retry", () => {
      const plan = all({ peer: { puzzle: 1 } }, withExtensions("EncryptedExtensions", { early_data: EMPTY }));
      expectEnd(duel(mode, "client", plan), ["unsupported_extension", "illegal_parameter"]);
    });
  });
});

describe("a server", () => {
  describe.each([...WITH_X25519, EXTERNAL.ke])("in $name", (mode) => {
    const name = mode.isRetried ? "SecondClientHello" : "ClientHello";
    const run = (plan) => duel(mode, "server", plan);
    const offering = (edit) => editing(name, ({ extensions }) => edit(extensions.pre_shared_key));

    test("refuses a wrong binder", () => {
      const plan = replacing(name, (item) => [
        { ...item, bytes: flipped(item.bytes, item.bytes.length - 1) },
      ]);
      expectEnd(run(plan), "decrypt_error");
    });

    test("refuses a binder under the other label", () => {
      const { psk, fetch } = mode.server().peer;
      const kind = mode.handshake.mode === "psk" ? 1 : undefined;
      const plan = psk
        ? varying(mode, "server", "psk", { kind })
        : varying(mode, "server", "fetch", { psk: { ...fetch.psk, kind } });
      expectEnd(run(plan), "decrypt_error");
    });

    test("refuses pre_shared_key that is not last", () => {
      const plan = editing(name, ({ extensions }) => Object.assign(extensions, { unknown: EMPTY }));
      expectEnd(run(plan), "illegal_parameter");
    });

    test("refuses pre_shared_key without psk_key_exchange_modes", () => {
      expectEnd(run(withExtensions(name, { psk_key_exchange_modes: undefined })), "missing_extension");
    });

    test.each([
      ["no binder", (offer) => offer.binders.pop(), "decode_error"],
      ["no identity", (offer) => offer.identities.pop(), "decode_error"],
      [
        "more binders than identities",
        (offer) => offer.binders.push(Buffer.alloc(32)),
        ["illegal_parameter", "decode_error"],
      ],
      [
        "more identities than binders",
        (offer) => offer.identities.push(offer.identities[0]),
        ["illegal_parameter", "decode_error"],
      ],
    ])("refuses %s", (_, edit, outcome) => {
      expectEnd(run(offering(edit)), outcome);
    });
  });

  // RFC 8446, section 9.2.
  describe.each(WITH_X25519)("in $name, under a good binder", (mode) => {
    test.each(["supported_groups", "key_share"])("refuses a hello without %s", (extension) => {
      const plan = withExtensions(mode.isRetried ? "SecondClientHello" : "ClientHello", {
        [extension]: undefined,
      });
      expectEnd(duel(mode, "server", plan), "missing_extension");
    });
  });

  test.each([
    ["an unknown identity", EXTERNAL.dhe, { identity: join("meter-10") }],
    ["psk_ke for a key that needs psk_dhe_ke", EXTERNAL.dhe, { modes: [PSK_KE] }],
    ["psk_dhe_ke for a key that is for psk_ke", EXTERNAL.ke, { modes: [PSK_DHE_KE] }],
  ])("refuses %s", (_, mode, change) => {
    expectEnd(duel(mode, "server", varying(mode, "server", "psk", change)), NO_PSK);
  });

  test("refuses an external PSK whose hash no offered suite has", () => {
    expectEnd(duel(EXTERNAL.ke, "server", withFields("ClientHello", { suites: [0x1302] })), NO_PSK);
  });

  test("selects a second identity, and declines its early data", () => {
    const plan = editing("ClientHello", ({ extensions: { pre_shared_key: offer } }) => {
      offer.identities.unshift({ identity: join("unknown"), age: 0 });
      offer.binders.unshift(Buffer.alloc(32));
    });
    const run = duel(EXTERNAL.dhe, "server", plan);
    expectEnd(run, "closed", SERVED.server);
    expect(run.link.received[0].extensions.pre_shared_key).toBe(1);
    expect(run.endpoint.peer).toEqual(EXTERNAL.dhe.peer());
  });

  test("takes an external PSK with SHA-384", () => {
    const { psks } = EXTERNAL.dhe.server();
    const [[identity, psk]] = Object.entries(psks);
    const plan = all(varying(EXTERNAL.dhe, "server", "psk", { suite: 0x1302 }), {
      peer: { suites: [0x1301, 0x1302] },
      psks: { [identity]: { ...psk, suite: SUITES.get(0x1302).name } },
    });
    const run = duel(EXTERNAL.dhe, "server", plan);
    expectEnd(run, "closed", { delivered: [EARLY_TEXT, "ping"] });
    expect(run.link.received[0].suite).toBe(0x1302);
  });

  describe("after a retry for an external PSK's key_share", () => {
    const run = (second) =>
      duel(EXTERNAL.dhe, "server", {
        peer: {
          edit: { ...withExtensions("ClientHello", { key_share: [] }).peer.edit, ...second?.peer.edit },
        },
      });

    test("skips the early data", () => {
      const result = run();
      expectEnd(result, "closed", SERVED.server);
      expect(result.link.received[0].extensions.key_share).toBe(X25519);
    });

    test("refuses early data in the second hello", () => {
      expectEnd(run(withExtensions("SecondClientHello", { early_data: EMPTY })), "illegal_parameter");
    });
  });
});
