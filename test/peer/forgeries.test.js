// The three shortcuts of the protocol's section 3. Each test first shows that its forger, who has public values
// only, gets the very secret that an honest party with the shortcut would; and then that the Endpoint refuses it.
import { x25519 } from "@noble/curves/ed25519.js";
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { SCK, YUAN_LI } from "./harness/modes.js";
import { all, withExtensions, withShare } from "./harness/plans.js";
import { PLANT } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { EPOCH } from "./harness/world.js";
import { join } from "./scripted/bytes.js";
import {
  clientKey,
  decode,
  encode,
  P1,
  P2,
  pairing,
  publicClient,
  publicServer,
  serverKey,
  times,
} from "./scripted/curve.js";
import { SCHEMES } from "./scripted/schemes.js";

const client = publicClient(PLANT, EPOCH, "sensor-17");
const server = publicServer(PLANT, EPOCH, "gateway");
const { C1, ppub1, ppub2 } = client;
const { S } = server;

// The forgers, with scalars of their own.
const z = 0x5eedn;
const w = 0xbeefn;
const forgedX = times(z, P1).subtract(C1);
const forgedY2 = times(z, P2).subtract(S);
const forgedShare = join(encode(times(w, P1)), encode(forgedY2));
const kOfFalseServer = (X) => pairing([X.add(C1), times(z, ppub2)]);
const kOfFalseClient = (Y2) => pairing([times(z, ppub1), Y2.add(S)]);

// Their victims. Only these use private keys.
const x = 0x1111n;
const y = 0x2222n;
const sensorKey = clientKey(PLANT, EPOCH, "sensor-17");
const gatewayKey = serverKey(PLANT, EPOCH, "gateway");
const yuanLi = SCHEMES["yuan-li"];

describe("without the check that Y and Y2 share a scalar", () => {
  const agreement = {
    keyExchange: forgedShare,
    sharedSecret: (X) => join(encode(times(w, decode(X))), kOfFalseServer(decode(X))),
  };

  test("anyone could be the server", () => {
    const Y = times(w, P1);
    const victim = join(encode(times(x, Y)), yuanLi.clientK(sensorKey, server, x, Y, forgedY2));
    expect(agreement.sharedSecret(encode(times(x, P1)))).toEqual(victim);

    expectEnd(duel(YUAN_LI.full, "client", { peer: { agreement } }), "illegal_parameter");
  });

  test("a ticket with that share is refused too", () => {
    const run = duel(YUAN_LI.full, "client", withShare("NewSessionTicket", { keyExchange: forgedShare }));
    expectEnd(run, "illegal_parameter", { delivered: ["hello"] });
    expect(run.ofType("ticket")).toEqual([]);
  });
});

describe("with Z from a separate X25519 exchange", () => {
  const [forgerSecret, victimSecret] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
  const forgerZ = x25519.getSharedSecret(forgerSecret, x25519.getPublicKey(victimSecret));
  const victimZ = x25519.getSharedSecret(victimSecret, x25519.getPublicKey(forgerSecret));
  const entry = join([0, 29, 0, 32], x25519.getPublicKey(forgerSecret));

  test("anyone could be the client", () => {
    const victim = join(victimZ, yuanLi.serverK(gatewayKey, client, y, forgedX));
    expect(join(forgerZ, kOfFalseClient(times(y, P2)))).toEqual(victim);

    // It has the Endpoint's K as well. The real Z is z*Y - y*C1, and it knows only the first term.
    const agreement = {
      keyExchange: encode(forgedX),
      sharedSecret: (share) =>
        join(encode(times(z, decode(share.subarray(0, 48)))), kOfFalseClient(decode(share.subarray(48)))),
    };
    const offer = { supported_groups: join([0, 2, 0, 29]), key_share: join([0, entry.length], entry) };
    const run = duel(
      YUAN_LI.full,
      "server",
      all({ peer: { agreement } }, withExtensions("ClientHello", offer)),
    );
    expectEnd(run, "bad_record_mac", { keysDiffer: true });
    expect(Object.keys(run.link.received[0].extensions)).not.toContain("key_share");
  });

  test("anyone could be the server", () => {
    const victim = join(victimZ, yuanLi.clientK(sensorKey, server, x, undefined, forgedY2));
    expect(join(forgerZ, kOfFalseServer(times(x, P1)))).toEqual(victim);

    const agreement = {
      keyExchange: forgedShare,
      sharedSecret: (X) => join(forgerZ, kOfFalseServer(decode(X))),
    };
    const plan = all({ peer: { agreement } }, withExtensions("ServerHello", { key_share: entry }));
    expectEnd(duel(YUAN_LI.full, "client", plan), "illegal_parameter");
  });
});

describe("with the two pairings of the sck first-contact key merged", () => {
  test("anyone could send early data as the client", () => {
    const agreement = {
      keyExchange: encode(forgedX),
      contactKey: () => pairing([times(z, ppub1), S]),
      sharedSecret: () => Buffer.alloc(624),
    };
    expect(agreement.contactKey()).toEqual(pairing([forgedX.add(C1), gatewayKey.sk]));

    const run = duel(SCK.contact, "server", { peer: { agreement } });
    expectEnd(run, "bad_record_mac", { keysDiffer: true });
    // The refusal is of the key: the server was willing to take early data.
    expect(run.link.received[0].extensions.identity_share.earlyKey).toBe(1);
  });
});
