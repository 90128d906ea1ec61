import { describe, expect, test } from "vitest";
import { paperScript } from "../../scripts/check-tcp/paper.mjs";
import { PAPER_SIZES, race, VirtualClock } from "../../ts/lab/index.js";
import { TCP_HEADERS, TcpSocket } from "../../ts/lab/tcp.js";

const MSS = 100;
const LATENCY_MS = 100;

/**
 * The client sends `segments` once connected, which is at 200 ms if nothing is lost. `lose` lists each side's
 * packets by number: the client's 0 is its SYN, and its 1 the acknowledgement that ends the set-up.
 */
function transfer(segments, lose = {}, later = () => {}) {
  const clock = new VirtualClock();
  const packets = [];
  const result = { packets, arrivedMs: Infinity };
  const [client, server] = ["client", "server"].map((side) => {
    let count = 0;
    const send = (_size, deliver) => {
      const lost = lose[side]?.includes(count++) ?? false;
      if (!lost) clock.at(clock.nowMs + LATENCY_MS, deliver);
      return { sentMs: clock.nowMs, arrivesMs: clock.nowMs + LATENCY_MS, lost };
    };
    return new TcpSocket(side, clock, { send }, MSS + TCP_HEADERS, {
      connected: () => side === "client" && client.write(segments * MSS),
      received: (upTo) => {
        if (upTo === segments * MSS) result.arrivedMs = clock.nowMs;
      },
      sent: (packet) => packets.push(packet),
    });
  });
  client.peer = server;
  server.peer = client;
  client.connect();
  later(clock, client);
  clock.run(600_000);
  return result;
}

const timesOf = ({ packets }, kind) =>
  packets.filter((each) => each.kind === kind).map((each) => each.sentMs);
const repeatsOf = ({ packets }) =>
  packets
    .filter(({ kind, retransmission }) => kind === "data" && retransmission)
    .map(({ offset, sentMs }) => ({ segment: offset / MSS, sentMs }));
/** How many segments left at each moment. */
function burstsOf(result) {
  const times = timesOf(result, "data");
  return [...new Set(times)].map((atMs) => times.filter((each) => each === atMs).length);
}

describe("without loss", () => {
  test("the set-up takes a round trip, and headers are counted", () => {
    const { packets } = transfer(1);
    expect(packets.map(({ from, kind, size, sentMs }) => [from, kind, size, sentMs])).toEqual([
      ["client", "syn", 60, 0],
      ["server", "syn-ack", 60, 100],
      ["client", "ack", 52, 200],
      ["client", "data", 152, 200],
      ["server", "ack", 52, 300],
    ]);
  });

  test("slow start begins at ten segments and doubles", () => {
    expect(burstsOf(transfer(150))).toEqual([10, 20, 40, 80]);
  });

  test("sixteen segments are acknowledged at once, then every second, and a last odd one after 40 ms", () => {
    expect(timesOf(transfer(21), "ack").slice(1)).toEqual([
      ...Array(10).fill(300),
      ...Array(8).fill(500),
      540,
    ]);
  });

  test.for([
    { atMs: 700, bursts: [40] },
    { atMs: 5000, bursts: [10, 20, 10] },
  ])("a write at $atMs ms, after the window has grown, goes as $bursts", ({ atMs, bursts }) => {
    const result = transfer(30, {}, (clock, client) => clock.at(atMs, () => client.write(40 * MSS)));
    expect(burstsOf(result)).toEqual([10, 20, ...bursts]);
  });
});

describe("a lost segment", () => {
  test("is sent again as soon as three later ones are acknowledged", () => {
    const result = transfer(6, { client: [3] });
    expect(repeatsOf(result)).toEqual([{ segment: 1, sentMs: 400 }]);
    expect(result.arrivedMs).toBe(500);
  });

  test("waits a quarter of a round trip more if only one has overtaken it", () => {
    expect(repeatsOf(transfer(2, { client: [2] }))).toEqual([{ segment: 0, sentMs: 450 }]);
  });

  test("ends slow start, at half the window, which then grows by one a round", () => {
    const rounds = timesOf(transfer(60, { client: [2] }), "data").map((atMs) => Math.floor(atMs / 200));
    const sentIn = (round) => rounds.filter((each) => each === round).length;
    expect([1, 2, 3, 4, 5].map(sentIn)).toEqual([10, 5, 5, 6, 7]);
  });

  test("at the tail is found by a probe, after two round trips", () => {
    expect(repeatsOf(transfer(3, { client: [2, 3, 4] }))).toEqual([
      { segment: 2, sentMs: 602 },
      { segment: 0, sentMs: 802 },
      { segment: 1, sentMs: 1002 },
    ]);
  });

  test("is sent on a timeout that doubles, once the probe is lost too", () => {
    const result = transfer(1, { client: [2, 3, 4, 5] });
    // The first timeout is three round trips.
    expect(timesOf(result, "data")).toEqual([200, 800, 1400, 2600, 5000]);
    expect(result.arrivedMs).toBe(5100);
  });

  test("is never waited for longer than two minutes", () => {
    const times = timesOf(transfer(1, { client: Array.from({ length: 30 }, (_, i) => i + 2) }), "data");
    expect(times.at(-1) - times.at(-2)).toBe(120_000);
  });
});

test("a lost acknowledgement costs nothing if a later one arrives", () => {
  expect(repeatsOf(transfer(5, { server: [1, 2, 3, 4] }))).toEqual([]);
});

describe("the set-up", () => {
  test("repeats a SYN each second five times, and then backs off", () => {
    const result = transfer(1, { client: [0, 1, 2, 3, 4, 5, 6] });
    expect(timesOf(result, "syn")).toEqual([0, 1000, 2000, 3000, 4000, 5000, 7000, 11_000]);
    expect(result.arrivedMs).toBe(11_300);
  });

  test("leaves a window of one after two lost SYNs, but not after one", () => {
    expect(burstsOf(transfer(7, { client: [0] }))).toEqual([7]);
    expect(burstsOf(transfer(7, { client: [0, 1] }))).toEqual([1, 2, 4]);
  });

  test("survives a lost SYN-ACK, and a lost last acknowledgement", () => {
    expect(transfer(1, { server: [0] }).arrivedMs).toBe(1300);
    expect(transfer(1, { client: [1] }).arrivedMs).toBe(300);
  });
});

describe("at high loss", () => {
  const script = paperScript("tls-p256", PAPER_SIZES["tls-p256"]);
  const races = (link) => Array.from({ length: 200 }, (_, seed) => race(script, { link, seed }));

  test("every seed finishes at 15%", () => {
    const all = races({ latencyMs: 20, jitterMs: 10, loss: 0.15, mtu: 127 });
    expect(all.filter(({ serverHandshakeMs }) => !Number.isFinite(serverHandshakeMs))).toEqual([]);
  });

  test.for([{ loss: 0.5 }, { loss: 0.3, burst: 10, latencyMs: 200, jitterMs: 200, bitsPerSecond: 5000 }])(
    "on %o a seed finishes, or is still trying when its time is up",
    (link) => {
      const unfinished = races({ ...link, mtu: 127 }).filter(
        (each) => !Number.isFinite(each.serverHandshakeMs),
      );
      expect(unfinished.length).toBeGreaterThan(0);
      expect(unfinished.length).toBeLessThan(200);
      for (const { serverHandshakeMs, packets } of unfinished) {
        expect(serverHandshakeMs).toBe(Infinity);
        expect(packets.at(-1).sentMs).toBeGreaterThanOrEqual(600_000 - 120_000);
      }
    },
  );
});
