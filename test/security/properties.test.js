// The properties in section IV of the iTLS paper, each under its name there. A test is no proof: each tries the
// attack that the paper describes, beside a control that has the missing secret and succeeds.
import { describe, expect, test } from "vitest";
import { Endpoint } from "../../ts/node.js";
import { duel } from "../peer/harness/duel.js";
import { SCK, YUAN_LI } from "../peer/harness/modes.js";
import { PLANT } from "../peer/harness/vectors.js";
import { EPOCH } from "../peer/harness/world.js";
import { join } from "../peer/scripted/bytes.js";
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
} from "../peer/scripted/curve.js";
import { clientAgreement, SCHEMES, serverAgreement } from "../peer/scripted/schemes.js";
import { pair } from "../support/endpoints.js";
import { gatewayKey } from "../support/fixtures.js";

const sensor = { ...publicClient(PLANT, EPOCH, "sensor-17"), ...clientKey(PLANT, EPOCH, "sensor-17") };
const gateway = { ...publicServer(PLANT, EPOCH, "gateway"), ...serverKey(PLANT, EPOCH, "gateway") };
const own = 0x5eedn;

describe.each([
  ["sck", SCK],
  ["yuan-li", YUAN_LI],
])("%s", (scheme, modes) => {
  const formulas = SCHEMES[scheme];
  /** Whether a scripted peer with this key agreement gets through a handshake with the real `role`. */
  const deceives = (role, agreement) => duel(modes.full, role, { peer: { agreement } }).outcome === "closed";
  const asGateway = (sk) => serverAgreement(formulas, { sk }, sensor, own);
  const asSensor = (key) => clientAgreement(formulas, key, gateway, own);
  const bytesOf = ({ flights }) => Buffer.concat(flights.map(({ bytes }) => bytes));

  /** An eavesdropper who has worked out K, with each thing that it could put in place of Z, and last with Z. */
  function guessesOfZ(kOf) {
    const Y = times(own, P1);
    const guesses = [
      () => [],
      () => Buffer.alloc(48),
      encode,
      () => encode(Y),
      (X) => encode(X.add(Y)),
      (X) => encode(times(PLANT.s, X)),
    ];
    return [...guesses, (X) => encode(times(own, X))].map((zOf) =>
      deceives("client", {
        keyExchange: formulas.serverShare(own),
        sharedSecret: (share) => join(zOf(decode(share)), kOf(decode(share), Y, times(own, P2))),
      }),
    );
  }

  function withTicket(options) {
    const first = pair({ scheme }).run();
    const ticket = first.of("client", "ticket")[0].state;
    return pair({ scheme, ticket, earlyData: { data: "open the valve" }, ...options }, {}, first.tickets);
  }

  test("end-to-end security: a relay can neither read nor change a message", () => {
    const link = withTicket().run();
    link.server.send("the valve is open");
    expect(link.run().delivered("server")).toEqual(["open the valve"]);
    expect(bytesOf(link).includes("valve")).toBe(false);
    link.client.send("close it");
    const record = link.client.takeOutput();
    record[7] ^= 1;
    link.server.receive(record);
    expect([link.run().error("server").alert, link.delivered("server")]).toEqual([
      "bad_record_mac",
      ["open the valve"],
    ]);
  });

  test("mutual authentication: another name's key passes for neither end", () => {
    expect([deceives("client", asGateway(gateway.sk)), deceives("server", asSensor(sensor))]).toEqual([
      true,
      true,
    ]);
    expect(deceives("client", asGateway(serverKey(PLANT, EPOCH, "gateway-2").sk))).toBe(false);
    expect(deceives("server", asSensor(clientKey(PLANT, EPOCH, "sensor-18")))).toBe(false);
  });

  test("perfect forward secrecy: both private keys give K, but not the session's keys", () => {
    const { C1, c1, c2 } = sensor;
    // Under yuan-li the thief is even given s*X, which the two keys do not yield.
    const kOf = (X, Y, Y2) =>
      scheme === "sck"
        ? pairing([X, gateway.sk], [Y, c2])
        : pairing([times(PLANT.s, X).add(c1), Y2], [X.add(C1), gateway.sk]);
    expect(guessesOfZ(kOf)).toEqual([false, false, false, false, false, false, true]);
  });

  test("perfect forward secrecy: once its ticket is used, the gateway's own key does not open early data", () => {
    const link = withTicket().run();
    const again = pair({}, {}, link.tickets);
    again.client.takeOutput();
    again.server.receive(link.flights[0].bytes);
    expect([link.delivered("server"), again.run().delivered("server")]).toEqual([["open the valve"], []]);
  });

  test("uniqueness of the session keys: no secret comes twice, within a connection or between them", () => {
    const secrets = [1, 2, 3].flatMap(() =>
      withTicket({ keyLog: true })
        .run()
        .of("client", "keylog")
        .map(({ line }) => line.split(" ")[2]),
    );
    expect(secrets.length).toBeGreaterThanOrEqual(3 * 6);
    expect(new Set(secrets).size).toBe(secrets.length);
  });

  test("key compromise impersonation resistance: a stolen key does not pass for its owner's peer", () => {
    expect(deceives("client", asGateway(sensor.c2))).toBe(false);
    expect(deceives("server", asSensor({ c1: times(own, P1), c2: gateway.sk }))).toBe(false);
    // Each thief can work out one of the two pairings whole.
    const half = (K) => (share) => join(encode(times(own, decode(share.subarray(0, 48)))), K);
    expect(
      deceives("client", {
        ...asGateway(sensor.c2),
        sharedSecret: half(pairing([times(own, P1), sensor.c2])),
      }),
    ).toBe(false);
    expect(
      deceives("server", { ...asSensor(sensor), sharedSecret: half(pairing([times(own, P1), gateway.sk])) }),
    ).toBe(false);
  });

  test("no PKG escrow: the master secret gives K, but not the session's keys", () => {
    const { s } = PLANT;
    const kOf = (X, Y, Y2) =>
      scheme === "sck"
        ? pairing([times(s, X), gateway.S], [times(s, Y), sensor.C2])
        : pairing([times(s, X.add(sensor.C1)), Y2.add(gateway.S)]);
    expect(guessesOfZ(kOf)).toEqual([false, false, false, false, false, false, true]);
  });

  test("resistance to man-in-the-middle attack: replaced shares end the handshake", () => {
    // After a hidden X come the length and the 80 bytes of the sealed name.
    for (const [hideName, bytesAfter, alert] of [
      [false, 0, "bad_record_mac"],
      [true, 82, "decrypt_error"],
    ]) {
      const link = pair({ scheme, hideName });
      const hello = link.client.takeOutput();
      hello.set(encode(times(own, P1)), hello.length - bytesAfter - 48);
      link.server.receive(hello);
      expect([link.run().error("client").alert, link.client.peer, link.server.peer]).toEqual([
        alert,
        undefined,
        undefined,
      ]);
    }
    // The paper's second attempt, X = x*P1 - C1, gives K under yuan-li, and no Z.
    const forged = times(own, P1).subtract(sensor.C1);
    const sharedSecret = (share) => {
      const Y2 = scheme === "sck" ? P2 : decode(share.subarray(48));
      return join(
        encode(times(own, decode(share.subarray(0, 48)))),
        pairing([times(own, PLANT.ppub1), Y2.add(gateway.S)]),
      );
    };
    expect(deceives("server", { keyExchange: encode(forged), sharedSecret })).toBe(false);
  });

  test("resistance to replay attack: a recorded connection delivers nothing a second time", () => {
    const link = withTicket().run();
    link.client.send("and again");
    link.run();
    const server = Endpoint.server({ credential: gatewayKey });
    const events = [];
    for (const { bytes } of link.flights.filter(({ from }) => from === "client")) {
      server.receive(bytes);
      while (server.paused) server.proceed();
      events.push(...server.takeEvents().map(({ type }) => type));
    }
    expect(link.delivered("server")).toHaveLength(2);
    expect(events.filter((type) => ["open", "message"].includes(type))).toEqual([]);

    link.server.receive(link.flights.at(-1).bytes);
    expect([link.run().error("server").alert, link.delivered("server").length]).toEqual([
      "bad_record_mac",
      2,
    ]);
  });
});
