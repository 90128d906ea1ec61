import { describe, expect, test } from "vitest";
import { fitLine } from "../../ts/lab/costs/fit.js";
import { splitOf } from "../../ts/lab/costs/parts.js";
import { Stopwatch, typical } from "../../ts/lab/costs/stopwatch.js";
import { checkCosts, HANDSHAKE_IDS, measureCosts } from "../../ts/lab/index.js";
import { nodeAead } from "../../ts/node-aead.js";
import { SUITES } from "../../ts/options/algorithms.js";
import { CCM_8, CHACHA, GCM, workClock } from "./known-costs.js";

const SIDES = ["client", "server"];
const partsOf = ({ totalMs: _total, ...parts }) => Object.values(parts);
const sum = (values) => values.reduce((total, value) => total + value, 0);

describe("a measurement, on a clock that counts curve operations", async () => {
  const progress = [];
  const onProgress = (each) => progress.push(each);
  const costs = await measureCosts({ runs: 1, suites: [CHACHA], clock: workClock(), onProgress });
  const costOf = (id) => costs.handshakes.find((each) => each.id === id);

  test("covers every handshake, in parts that add up", () => {
    expect(costs.handshakes.map(({ id }) => id)).toEqual(HANDSHAKE_IDS);
    for (const split of costs.handshakes.flatMap((each) => SIDES.map((side) => each[side]))) {
      expect(sum(partsOf(split)) / split.totalMs).toBeCloseTo(1, 2);
      expect(Math.min(...partsOf(split))).toBeGreaterThanOrEqual(0);
    }
    expect(checkCosts(JSON.parse(JSON.stringify(costs)))).toEqual(costs);
    expect(progress.map(({ done }) => done)).toEqual([...Array(progress[0].total).keys()]);
  });

  test.each(SIDES)("charges the %s's pairings, Diffie-Hellman and tickets to their parts", (side) => {
    const [psk, full, ticket] = ["tls-psk", "itls-full", "itls-ticket"].map((id) => costOf(id)[side]);
    expect(partsOf(psk)).toEqual([psk.totalMs, 0, 0, 0]);
    expect(Math.min(full.authenticationMs, full.forwardSecrecyMs)).toBeGreaterThan(90);
    expect(full.restMs).toBeCloseTo(0);
    expect(ticket).toMatchObject({ overheadMs: full.overheadMs, forwardSecrecyMs: full.forwardSecrecyMs });
    // A client pairs once more for its early key. A gateway has kept a value in the ticket's state, and pairs less.
    const difference = side === "server" ? full.authenticationMs - ticket.authenticationMs : ticket.restMs;
    expect(difference).toBeGreaterThan(90);
    // The full handshake that began the chain is not counted.
    expect(costOf("itls-resumed")[side].totalMs).toBeLessThan(100);
  });

  test("runs the datagram handshakes in DTLS, where certificates first wait for a cookie", () => {
    const flightsOf = (id) => costOf(id).suites[0].flightsToReply;
    expect(["idtls-ticket", "idtls-full", "dtls-p256"].map(flightsOf)).toEqual([2, 4, 6]);
    expect(costOf("idtls-full").suites[0].flights[0]).toBeGreaterThan(
      costOf("itls-full").suites[0].flights[0],
    );
    expect(costs.ciphers.map(({ delivery }) => delivery)).toEqual(["stream", "datagrams"]);
  });

  test.each(SIDES)("finds where one-pass messages cost the %s a pairing", (side) => {
    const line = side === "client" ? "seal" : "open";
    const pays = (kind) =>
      [kind.pairingMs[side], kind.streamMs[side], kind[line].perRecordUs / 1000].map((ms) => ms > 50);
    expect(Object.fromEntries(costs.onePass.map((kind) => [kind.id, pays(kind)]))).toEqual({
      "one-pass": [true, false, false],
      "one-pass.ephemeral": [true, false, true],
      "one-pass-segments": [true, false, false],
      "one-pass-segments.ephemeral": [true, true, false],
    });
  });

  test("counts each flight, and those before the reply", () => {
    const shapeOf = (id) => costOf(id).suites[0];
    const ids = ["tls-psk-0rtt", "itls-ticket", "itls-full", "tls-p256", "itls-resumed.client-offload"];
    expect(ids.map((id) => shapeOf(id).flightsToReply)).toEqual([2, 2, 4, 4, 6]);
    const sizes = ["p256", "p384", "rsa2048", "rsa3072", "rsa4096"].map((key) =>
      sum(shapeOf(`tls-${key}`).flights),
    );
    expect(sizes).toEqual([...new Set(sizes)].sort((a, b) => a - b));
  });
});

test("measures each suite, fits the host's cipher apart, and finds where records cost a handshake", async () => {
  // The host's cipher takes 5 us a record and 2 ns a byte to seal, and twice that to open.
  let ms = 0;
  const charged =
    (action, factor) =>
    (...args) => {
      ms += factor * (5e-3 + 2e-6 * args[3].length);
      return action(...args);
    };
  const aead = { fromSize: 256, seal: charged(nodeAead.seal, 1), open: charged(nodeAead.open, 2) };
  const readings = workClock();
  const clock = () => ms + readings();
  const { handshakes, ciphers } = await measureCosts({ handshakes: ["tls-psk"], runs: 1, aead, clock });
  const [{ client, server, suites }] = handshakes;
  expect(suites.map(({ suite }) => suite)).toEqual(SUITES);
  const lines = ciphers.filter(({ suite }) => suite === GCM || suite === CCM_8);
  expect(lines).toMatchObject([
    { suite: GCM, fromSize: 0, overheadBytes: 22, seal: { perByteNs: 0 } },
    { suite: GCM, fromSize: 256, seal: { perByteNs: 2, r2: 1 }, open: { perByteNs: 4, r2: 1 } },
    { suite: CCM_8, fromSize: 0, overheadBytes: 14 },
  ]);
  const [own, { seal, open }] = lines;
  expect(seal.perRecordUs - own.seal.perRecordUs).toBeCloseTo(5, 1);
  const msFor = (bytes, { perRecordUs, perByteNs }) =>
    ((bytes / 16_384) * perRecordUs) / 1e3 + (bytes * perByteNs) / 1e6;
  expect(msFor(suites[0].breakEvenBytes.client, seal)).toBeCloseTo(client.totalMs, 3);
  expect(msFor(suites[0].breakEvenBytes.server, open)).toBeCloseTo(server.totalMs, 3);
});

describe("the stopwatch", () => {
  test("repeats short work until a coarse clock's rounding cancels", async () => {
    let ms = 0;
    const stopwatch = new Stopwatch(() => {
      ms += 0.001;
      return Math.floor(ms);
    });
    const spend = (amount) => () => {
      ms += amount;
    };
    const { client, server } = await stopwatch.sample((timed) => {
      timed("client", spend(0.031));
      timed("server", spend(0.117));
    });
    expect(stopwatch.tickMs).toBe(1);
    expect(client).toBeCloseTo(0.031, 1);
    expect(server).toBeCloseTo(0.117, 1);
    expect(server).toBeGreaterThan(2 * client);
  });

  test("is not moved by samples that were interrupted", () => {
    const samples = [90, 1, 50, 1.1, 70, 1.2, 60, 80].map((ms) => ({ client: ms, server: 2 * ms }));
    expect(typical(samples)).toEqual({ client: 1.1, server: 2.2 });
  });
});

test("a fit recovers a line, despite noise in the largest record, and has no negative term", () => {
  const points = (msAt) => [16, 256, 4096, 16_384].map((size) => ({ size, ms: msAt(size) }));
  expect(fitLine(points((size) => 0.003 + 20e-6 * size))).toEqual({ perRecordUs: 3, perByteNs: 20, r2: 1 });
  const noisy = fitLine(points((size) => (0.003 + 20e-6 * size) * (size > 5000 ? 1.2 : 1)));
  expect(noisy.perRecordUs).toBeCloseTo(3, 0);
  expect(noisy.r2).toBeLessThan(1);
  expect(fitLine(points((size) => 1 - size / 1e5)).perByteNs).toBe(0);
  expect(fitLine(points((size) => size / 1e4 - 0.001)).perRecordUs).toBe(0);
});

test("parts that noise has made too large still add up", () => {
  expect(partsOf(splitOf(10, 1, -0.1, 12))).toEqual([1, 9, 0, 0]);
});

test.each([
  [{ run: 1 }, /no option "run"/],
  [{ runs: 0 }, /runs must be/],
  [{ suites: [] }, /at least one/],
  [{ handshakes: ["tls-1.2"] }, /Each of handshakes/],
  [{ deliveries: ["datagrams"], suites: [CCM_8] }, /None of these/],
  [{ clock: () => 5 }, /stands still/],
])("refuses %o", async (options, message) => {
  await expect(measureCosts(options)).rejects.toThrow(message);
});

test("adds the full handshake that resumption needs first", async () => {
  const options = { handshakes: ["itls-resumed"], suites: [GCM], runs: 1, clock: workClock() };
  expect((await measureCosts(options)).handshakes.map(({ id }) => id)).toEqual(["itls-full", "itls-resumed"]);
});
