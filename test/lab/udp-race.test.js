import { describe, expect, test } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import {
  bytesOf,
  DATAGRAM_CONTENDERS,
  datagramScriptFor,
  RETRANSMISSIONS,
  raceDatagrams,
  record,
  SWEEP_LOSSES,
  sweepLoss,
  withCpuTimes,
} from "../../ts/lab/index.js";

const recorded = (id) => record(DATAGRAM_CONTENDERS[id], { runs: 0 });
const scriptOf = async (id) => datagramScriptFor(await recorded(id));
const titlesOf = ({ recording }) => recording.records.map(({ title }) => title);
const NARROW = { latencyMs: 100, mtu: 127 };

describe("a race on UDP", () => {
  test.each([
    ["idtls-full", "full", 2],
    ["idtls-first-contact", "first-contact", 1],
    ["idtls-ticket", "ticket", 1],
    ["idtls-resumed", "resumed", 1],
    ["idtls-hidden-ticket", "ticket", 1],
    ["dtls-p256", "certificate", 3],
    ["dtls-rsa", "certificate", 3],
    ["dtls-psk", "psk", 2],
    ["dtls-psk-0rtt", "psk", 1],
  ])("of %s is in the mode %s, and takes %d round trips", async (id, mode, trips) => {
    const { firstReplyMs, carrierOpenMs, packets, recording } = raceDatagrams(await scriptOf(id), {
      link: NARROW,
    });
    expect([recording.handshake.mode, carrierOpenMs, firstReplyMs]).toEqual([mode, 0, 200 * trips]);
    expect(packets.filter(({ retransmission, size }) => retransmission || size > 127)).toEqual([]);
    const payloads = packets.reduce((total, { payloadSize }) => total + payloadSize, 0);
    expect(bytesOf(recording)).toBeLessThanOrEqual(payloads);
    expect(bytesOf(recording)).toBeGreaterThan(0.8 * payloads);
  });

  test("under loss gets its reply, names each record once, repeats exactly and leaks nothing", async () => {
    const [engine, script] = [await loadEngine(), await scriptOf("idtls-ticket")];
    const clean = raceDatagrams(script, { link: NARROW });
    const blocks = engine.liveBlocks;
    const raceAt = (seed) => raceDatagrams(script, { link: { ...NARROW, loss: 0.3 }, seed });
    const races = Array.from({ length: 12 }, (_, seed) => raceAt(seed));
    for (const race of races) {
      expect(race.firstReplyMs).toBeLessThan(Infinity);
      expect(titlesOf(race).sort()).toEqual(titlesOf(clean).sort());
      expect(bytesOf(race.recording)).toBe(bytesOf(clean.recording));
    }
    const askedAgain = ({ from, part, sentMs }) => from === "client" && part === "data" && sentMs >= 2000;
    expect(races.some(({ packets }) => packets.some(askedAgain))).toBe(true);
    expect(raceAt(3)).toEqual(races[3]);
    expect(engine.liveBlocks).toBe(blocks);
  });

  test("spends the recording's CPU time, and a slow server says so first", async () => {
    const recording = await recorded("idtls-full");
    const times = recording.steps.map(({ output }) => (output.length > 0 ? 1 : 0));
    const script = await datagramScriptFor(withCpuTimes(recording, times));
    const options = { link: NARROW, clientSlowdown: 10, serverSlowdown: 0 };
    expect(raceDatagrams(script, options).firstReplyMs).toBe(400 + 2 * 10);
    const resent = (retransmission) =>
      raceDatagrams(script, { ...options, serverSlowdown: 1500, retransmission }).packets.filter(
        ({ retransmission, titles }) => retransmission && titles.includes("ClientHello"),
      ).length;
    expect(resent("adaptive")).toBe(0);
    expect(resent("doubling")).toBeGreaterThan(0);
    expect(resent("aggressive")).toBeGreaterThan(20);
  });

  test("ends when a timer outruns the link", async () => {
    const link = { latencyMs: 20_000, bitsPerSecond: 100, mtu: 127 };
    const race = raceDatagrams(await scriptOf("dtls-psk"), { link, retransmission: "aggressive" });
    expect(race.packets.length).toBeLessThan(3100);
  });

  test("refuses what it does not know", async () => {
    const script = await scriptOf("dtls-psk");
    expect(() => raceDatagrams(script, { retransmission: "eager" })).toThrow(/retransmission must be/);
    expect(() => raceDatagrams(script, { carrier: "ws" })).toThrow(/no option "carrier"/);
  });
});

test("the sweep has each strategy at each loss, and shows what each wastes on a slow peer", async () => {
  const points = [];
  for await (const point of sweepLoss({ seeds: 2, computeMs: 3000 })) points.push(point);
  expect(points.map(({ loss, retransmission }) => [loss, retransmission])).toEqual(
    SWEEP_LOSSES.flatMap((loss) => RETRANSMISSIONS.map((strategy) => [loss, strategy])),
  );
  const [adaptive, aggressive, doubling] = points;
  expect(adaptive).toMatchObject({ needless: 0, timeMs: { median: 400 + 2 * 3000, unfinished: 0 } });
  expect(doubling.needless).toBeGreaterThan(0);
  expect(aggressive.bytes.median).toBeGreaterThan(5 * doubling.bytes.median);
  await expect(sweepLoss({ strategies: ["eager"] }).next()).rejects.toThrow(/Each of strategies/);
});
