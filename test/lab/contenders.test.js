// Recordings, and what is made of them: races, carriers, energy and sweeps.
import { describe, expect, test } from "vitest";
import {
  bytesOf,
  CARRIERS,
  CONTENDER_IDS,
  cpuTimesOf,
  energyOf,
  FIGURES,
  PAPER_METHOD,
  pointsIn,
  race,
  record,
  scriptFor,
  summarize,
  sweep,
  withCpuTimes,
} from "../../ts/lab/index.js";

/** Mode, early data, round trips to the first reply after the carrier's, and the handshake's bytes in docs/lab.md. */
const EXPECTED = {
  "itls-full": ["full", "none", 2, 387],
  "itls-first-contact": ["first-contact", "accepted", 1, 431],
  "itls-ticket": ["ticket", "accepted", 1, 447],
  "itls-resumed": ["resumed", "accepted", 1, 456],
  "itls-hidden": ["full", "none", 2, 437],
  "itls-hidden-ticket": ["ticket", "accepted", 1, 497],
  "itls-pq": ["full", "none", 2, 2799],
  "tls-rsa": ["certificate", "none", 2, 5563],
  "tls-p256": ["certificate", "none", 2, 2333],
  "tls-p256-pq": ["certificate", "none", 2, 4603],
  "tls-psk": ["psk", "none", 2, 304],
  "tls-psk-0rtt": ["psk", "accepted", 1, 338],
};

const recordings = {};
const scripts = {};
for (const id of CONTENDER_IDS) {
  recordings[id] = await record(id, { runs: 0 });
  scripts[id] = await scriptFor(recordings[id]);
}

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const hexOf = ({ steps }) => steps.map(({ output }) => Buffer.from(output).toString("hex"));

describe.for(CONTENDER_IDS)("%s", (id) => {
  const [mode, earlyData, roundTrips, size] = EXPECTED[id];

  test("is the mode that it claims, of the documented size", () => {
    expect(recordings[id].handshake).toMatchObject({ mode, earlyData, postQuantum: id.endsWith("-pq") });
    expect(bytesOf(recordings[id], "handshake")).toBe(size);
  });

  test("has the same bytes every time", async () => {
    expect(hexOf(await record(id, { runs: 0 }))).toEqual(hexOf(recordings[id]));
  });

  test.for([1500, 127])("has packets at MTU %i that add up to its real bytes", (mtu) => {
    const { packets } = race(scripts[id], { link: { mtu, latencyMs: 10, loss: 0.1 }, seed: 3 });
    for (const side of ["client", "server"]) {
      const firsts = packets.filter(({ from, retransmission }) => from === side && !retransmission);
      const written = recordings[id].steps.filter((step) => step.side === side);
      const total = sum(written.map(({ output }) => output.length));
      expect(sum(firsts.map(({ payloadSize }) => payloadSize))).toBe(total);
      expect(bytesOf(recordings[id], undefined, side)).toBe(total);
    }
    expect(packets.filter(({ size }) => size > mtu)).toEqual([]);
    expect(packets.filter(({ payloadSize, titles }) => payloadSize > 0 && titles.length === 0)).toEqual([]);
  });

  test.for(CARRIERS)("over %s waits for the carrier's round trips, and then its own", async (carrier) => {
    const setUpMs = { tcp: 100, ws: 200, wss: 300 }[carrier];
    expect(race(await scriptFor(recordings[id], carrier), { link: { latencyMs: 50 } })).toMatchObject({
      carrierOpenMs: setUpMs,
      clientOpenMs: setUpMs + 100,
      firstReplyMs: setUpMs + 100 * roundTrips,
      serverHandshakeMs: 100,
    });
  });
});

describe("a recording", () => {
  test("follows the scheme, suite and payload sizes", async () => {
    const recording = await record("itls-full", { ...PAPER_METHOD, requestSize: 128, runs: 0 });
    expect(recording.handshake).toMatchObject(PAPER_METHOD);
    expect(bytesOf(recording, "handshake")).toBe(483);
    expect(bytesOf(recording, "data")).toBe(bytesOf(recordings["itls-full"], "data") + 100);
  });

  test("has CPU times only if it is timed", async () => {
    expect(sum(cpuTimesOf(recordings["tls-psk"]))).toBe(0);
    expect(sum(cpuTimesOf(await record("tls-psk", { runs: 1 })))).toBeGreaterThan(0);
  });

  test("refuses an unknown contender, and the wrong number of CPU times", async () => {
    await expect(record("noise")).rejects.toMatchObject({ code: "invalid-argument" });
    expect(() => withCpuTimes(recordings["tls-psk"], [1])).toThrow("one for each step");
  });
});

describe("a race", () => {
  // 3 ms for the client to write its hello, and 5 ms for the server to answer.
  const recording = recordings["tls-psk"];
  const timed = withCpuTimes(
    recording,
    recording.steps.map((_, i) => [3, 5][i] ?? 0),
  );

  test("depends only on its arguments", () => {
    const run = (seed) => race(scripts["tls-rsa"], { link: { loss: 0.2, latencyMs: 9, jitterMs: 4 }, seed });
    expect(run(1)).toEqual(run(1));
    expect(run(1)).not.toEqual(run(2));
  });

  test("multiplies each side's CPU time by its slow-down", async () => {
    const result = race(await scriptFor(timed), { clientSlowdown: 100, serverSlowdown: 2 });
    expect(result).toMatchObject({ firstReplyMs: 310, serverHandshakeMs: 10 });
  });

  test("marks the carrier's packets as its set-up", async () => {
    const { packets } = race(await scriptFor(recording, "ws"), { link: { latencyMs: 50 } });
    const setUp = packets.filter(({ isSetUp, kind }) => isSetUp && kind !== "ack");
    expect(setUp.map(({ kind, titles }) => titles[0] ?? kind)).toEqual([
      "syn",
      "syn-ack",
      "WebSocket upgrade",
      "Switching Protocols",
    ]);
  });

  test("costs the client energy for all it sends, what reaches it, and its own CPU time", () => {
    const packets = [
      { from: "client", size: 100, lost: true },
      { from: "client", size: 25, lost: false },
      { from: "server", size: 250, lost: false },
      { from: "server", size: 999, lost: true },
    ];
    const busy = [
      { side: "client", fromMs: 100, toMs: 600 },
      { side: "server", fromMs: 0, toMs: 9000 },
    ];
    const energy = energyOf({ packets, busy }, 1000, { transmitMw: 30, receiveMw: 20, cpuMw: 8 });
    expect(energy).toEqual({ transmit: 30, receive: 40, cpu: 4 });
  });
});

describe("a sweep", () => {
  const pointsOf = (figure) => [...sweep(figure, scripts, { seeds: 4 })];
  const at = (points, mtu, x) => points.filter((point) => point.mtu === mtu && point.x === x);

  test.for(Object.keys(FIGURES).map(Number))("of figure %i yields as many points as it said", (figure) => {
    expect(pointsOf(figure).map(({ values }) => values.length)).toEqual(Array(pointsIn(figure)).fill(4));
  });

  test("keeps the paper's values apart from its own", () => {
    const points = pointsOf(5);
    expect(at(points, 1500, 256)[0]).toMatchObject({ contender: "itls-full", mean: 512, paper: 527.18 });
    expect(points.filter(({ paper }) => paper !== undefined)).toHaveLength(8);
  });

  test("has each seed's own race", () => {
    const { contender, values } = at(pointsOf(6), 127, 20)[2];
    const link = { mtu: 127, loss: 0.2 };
    expect(values).toEqual(
      [1, 2, 3, 4].map((seed) => race(scripts[contender], { link, seed }).serverHandshakeMs),
    );
  });

  test("counts TCP's round trip in figure 8", () => {
    const [ticket, , rsa] = at(pointsOf(8), 1500, 256);
    expect(ticket.mean).toBeCloseTo(60_000 / (2 * 512));
    expect(rsa.ratio).toBeCloseTo(3 / 2);
  });

  test("names a missing script", () => {
    expect(() => [...sweep(4, {})]).toThrow("needs a script for itls-full");
  });

  test("leaves unfinished runs out of the mean, but not out of the percentiles", () => {
    expect(summarize([30, Infinity, 10, 20])).toEqual({ mean: 20, median: 20, p95: Infinity, unfinished: 1 });
  });
});
