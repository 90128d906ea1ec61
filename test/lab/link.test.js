import { describe, expect, test } from "vitest";
import { DatagramLink, IDEAL_LINK, LINK_PRESETS, linkModel, VirtualClock } from "../../ts/lab/index.js";
import { Path } from "../../ts/lab/link.js";

function transits(link, count, { seed = 1, from = "client", gapMs = 0 } = {}) {
  const clock = new VirtualClock();
  const path = new Path(linkModel(link), clock, seed, from);
  return Array.from({ length: count }, (_, i) => {
    clock.run(Infinity);
    clock.nowMs = i * gapMs;
    return path.send(125, () => {});
  });
}

const losses = (...args) => transits(...args).map(({ lost }) => lost);

describe("loss", () => {
  test.for([
    { loss: 0.1, burst: 1, run: 1 / 0.9 },
    { loss: 0.05, burst: 4, run: 4 },
    { loss: 0.5, burst: 3, run: 3 },
    // Independent losses this frequent already come five in a row.
    { loss: 0.8, burst: 2, run: 5 },
  ])("of $loss with burst $burst has that rate, and runs of $run", ({ loss, burst, run }) => {
    const lost = losses({ loss, burst }, 100_000);
    const count = lost.filter(Boolean).length;
    const runs = lost.filter((each, i) => each && !lost[i - 1]).length;
    expect(count / lost.length / loss).toBeCloseTo(1, 0.8);
    expect(count / runs / run).toBeCloseTo(1, 0.8);
  });

  test("has its rate from the first packet, across seeds", () => {
    const firsts = Array.from({ length: 5000 }, (_, seed) => losses({ loss: 0.2, burst: 5 }, 1, { seed })[0]);
    expect(firsts.filter(Boolean).length / firsts.length).toBeCloseTo(0.2, 1.4);
  });

  test("depends on the seed and the direction, and not on jitter", () => {
    const usual = losses({ loss: 0.3 }, 100);
    expect(losses({ loss: 0.3, latencyMs: 50, jitterMs: 20 }, 100)).toEqual(usual);
    expect(losses({ loss: 0.3 }, 100, { seed: 2 })).not.toEqual(usual);
    expect(losses({ loss: 0.3 }, 100, { from: "server" })).not.toEqual(usual);
  });
});

describe("delay", () => {
  const delays = (link) => transits(link, 2000, { gapMs: 1000 }).map((each) => each.arrivesMs - each.sentMs);

  test("fills the range that jitter allows", () => {
    const seen = delays({ latencyMs: 50, jitterMs: 20 });
    expect([Math.floor(Math.min(...seen)), Math.ceil(Math.max(...seen))]).toEqual([30, 70]);
  });

  test("is never negative", () => {
    expect(Math.min(...delays({ latencyMs: 5, jitterMs: 50 }))).toBeGreaterThanOrEqual(0);
  });

  test("keeps packets in order", () => {
    const times = transits({ latencyMs: 50, jitterMs: 50 }, 500, { gapMs: 1 }).map((each) => each.arrivesMs);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
  });

  test("includes the wait behind earlier packets", () => {
    expect(transits({ latencyMs: 7, bitsPerSecond: 100_000 }, 3)).toMatchObject([
      { sentMs: 0, arrivesMs: 17 },
      { sentMs: 10, arrivesMs: 27 },
      { sentMs: 20, arrivesMs: 37 },
    ]);
  });
});

describe("a link model", () => {
  test("is ideal in what is left out, and every preset is one", () => {
    expect(linkModel({ mtu: 127 })).toEqual({ ...IDEAL_LINK, mtu: 127 });
    for (const { link } of Object.values(LINK_PRESETS)) expect(linkModel(link)).toEqual(link);
  });

  test.for([
    { mtu: 126 },
    { mtu: 200.5 },
    { loss: 1 },
    { latencyMs: Number.NaN },
    { burst: "2" },
    { lag: 1 },
  ])("refuses %o by name", (link) => {
    expect(() => linkModel(link)).toThrow(Object.keys(link)[0]);
  });
});

describe("a datagram link", () => {
  test("delivers a copy, with the time of its headers, and each direction has the whole bandwidth", () => {
    const clock = new VirtualClock();
    const link = new DatagramLink({ latencyMs: 5, bitsPerSecond: 8000 }, clock, 1);
    const datagram = Uint8Array.of(1, 2);
    const got = [];
    for (const side of ["client", "server"]) {
      link.send(side, datagram, (bytes) => got.push([clock.nowMs, ...bytes]));
    }
    datagram.fill(0);
    clock.run(1000);
    expect(got).toEqual(Array(2).fill([35, 1, 2]));
  });

  test("delivers just those that it does not report lost", () => {
    const clock = new VirtualClock();
    const link = new DatagramLink({ loss: 0.5 }, clock, 1);
    const got = [];
    const kept = [...Array(50).keys()].filter(
      (i) => !link.send("client", Uint8Array.of(i), ([number]) => got.push(number)).lost,
    );
    clock.run(1000);
    expect(got).toEqual(kept);
    expect(kept.length).toBeLessThan(50);
  });

  test("refuses what is over the MTU", () => {
    const link = new DatagramLink({ mtu: 127 }, new VirtualClock(), 1);
    expect(link.maxDatagramSize).toBe(99);
    expect(link.send("client", new Uint8Array(99), () => {}).lost).toBe(false);
    expect(() => link.send("client", new Uint8Array(100), () => {})).toThrow("MTU");
  });
});
