// Bad X25519, P-256 and X25519MLKEM768 shares, wherever a mode uses one.
import { describe, test } from "vitest";
import { badShares, goodShare } from "./harness/bad-shares.js";
import { duel, ROLES } from "./harness/duel.js";
import { CERTIFICATES, EARLY_TEXT, EXTERNAL, POST_QUANTUM, RESUMED } from "./harness/modes.js";
import { all, editing, varying } from "./harness/plans.js";
import { expectEnd } from "./harness/verdict.js";
import { EMPTY } from "./scripted/bytes.js";
import { HYBRID, P256, X25519 } from "./scripted/groups.js";

const PLACES = ROLES.flatMap((role) => {
  const hello = (mode) =>
    role === "client" ? "ServerHello" : mode.isRetried ? "SecondClientHello" : "ClientHello";
  const place = (mode, group, title = mode.name, plan = {}) => [
    `${title}, as ${role}`,
    { mode, role, group, plan, name: hello(mode) },
  ];
  const overX25519 = varying(CERTIFICATES, role, "certificates", { group: X25519, groups: [X25519] });
  return [
    ...[EXTERNAL.dhe, RESUMED.compact, RESUMED.gateway, RESUMED.offload].map((mode) => place(mode, X25519)),
    place(CERTIFICATES, X25519, "certificates over X25519", overX25519),
    place(CERTIFICATES, P256, "certificates over P-256"),
    place(POST_QUANTUM.full, HYBRID),
  ];
});

const ON_DATAGRAMS = PLACES.map(([title, place]) => [`${title} on datagrams`, { ...place, datagram: true }]);

describe.each([...PLACES, ...ON_DATAGRAMS])("%s", (_, { mode, role, group, plan, name, datagram }) => {
  const sender = role === "client" ? "server" : "client";
  function run(share) {
    const edit = ({ extensions }) => Object.assign([extensions.key_share].flat()[0], { share });
    return duel(mode, role, all(plan, { datagram }, editing(name, edit)));
  }

  test.each(Object.entries(badShares(group, sender)))("%s", (_, share) => {
    expectEnd(run(share), "illegal_parameter");
  });

  test("no share at all", () => {
    expectEnd(run(EMPTY), datagram ? "stall" : "decode_error");
  });

  test("the share that the bad ones are made from passes as a share", () => {
    // Early data is under the PSK alone.
    const early = role === "server" && mode.handshake.earlyData === "accepted";
    const result = run(goodShare(group, sender));
    expectEnd(result, datagram ? "stall" : "bad_record_mac", {
      keysDiffer: true,
      delivered: early ? [EARLY_TEXT] : [],
    });
  });
});
