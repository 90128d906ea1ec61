// The three strategies in the emulator.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { castFor } from "../../ts/lab/contenders.js";
import { runDatagramHandshake } from "../../ts/lab/datagram-run.js";
import { BAD_LINK, scene } from "./scene.js";

const cast = await castFor("itls-full", {});
const DISORDER = { reorder: 0.2, duplicate: 0.1 };
const runs = (count, options) =>
  Array.from({ length: count }, (_, at) => runDatagramHandshake(cast, { ...options, seed: at + 1 }));
const medianMs = (list) => list.map(({ timeMs }) => timeMs).sort((a, b) => a - b)[list.length >> 1];

test("seeds 1 to 1,000 confirm at 30% loss, with reordering and duplication", { timeout: 300_000 }, () => {
  expect(runs(1000, { loss: 0.3, ...DISORDER }).findIndex(({ confirmed }) => !confirmed)).toBe(-1);
});

test.each([
  [750, 750],
  [3000, 3000],
  [0, 3000],
  [3000, 0],
])("a client that computes for %i ms and a server for %i cost no retransmission", (client, server) => {
  const options = { clientComputeMs: client, serverComputeMs: server };
  expect(runDatagramHandshake(cast, options)).toMatchObject({
    timeMs: 400 + client + server,
    retransmissions: 0,
  });
  expect(runDatagramHandshake(cast, { ...options, retransmission: "aggressive" }).needless).toBeGreaterThan(
    10,
  );
  const doubling = runDatagramHandshake(cast, { ...options, retransmission: "doubling" });
  expect(doubling.needless > 0).toBe(Math.max(client, server) > 1000);
});

test("a fast peer leaves the ACK out", () => {
  const datagrams = (options) => runDatagramHandshake(cast, options).datagrams;
  expect(datagrams({})).toBe(datagrams({ retransmission: "doubling" }));
  expect(datagrams({ serverComputeMs: 750 })).toBe(datagrams({}) + 1);
});

// At 10% nearly half of the handshakes lose nothing, and are alike, so the median needs many.
test.each([
  [0.1, 401],
  [0.2, 41],
  [0.3, 41],
])("at a loss of %f the median is below that of DTLS's timer", { timeout: 300_000 }, (loss, count) => {
  const median = (retransmission) => medianMs(runs(count, { loss, retransmission, ...DISORDER }));
  expect(median("adaptive")).toBeLessThan(median("doubling"));
});

test.each([
  ["adaptive", [0, 400, 800, 1200, 2000, 2800, 3600, 5200]],
  ["aggressive", [0, 100, 200, 300, 400, 500, 600, 700]],
  ["doubling", [0, 1000, 3000, 7000, 15_000, 31_000, 63_000, 123_000]],
])("%s repeats an unanswered hello at %j", (retransmission, times) => {
  const link = scene({ client: { datagram: { retransmission } }, tamper: () => [] }).run(124_000);
  expect(link.sent.slice(0, 8).map(({ atMs }) => atMs)).toEqual(times);
});

test("a client does not repeat its hello while the reply trickles in", () => {
  const reply = [];
  const link = scene({
    mtu: 64,
    tamper: (from, bytes) => (from === "client" ? [bytes] : reply.push(bytes) && []),
  });
  link.run(250).server.destroy();
  for (const datagram of reply) {
    link.run(90).client.receive(datagram);
  }
  expect([link.clock.nowMs > 250 + 400, link.client.canSend, link.client.datagram.retransmissions]).toEqual([
    true,
    true,
    0,
  ]);
});

test("a long flight on a thin link is not sent many times over", async () => {
  const certificates = await castFor("tls-rsa", {});
  const link = scene({ ...certificates, mtu: 194, bitsPerSecond: 5470 }).run();
  const repeated = link.sent.filter(({ isRetransmission }) => isRetransmission);
  expect(link.isConfirmed()).toBe(true);
  expect(repeated.length).toBeLessThan(link.sent.filter(({ pieces }) => pieces !== 0).length / 2);
});

test("a server whose work has to queue says so", () => {
  const link = scene({ answer: ({ question }) => question === "work" }).run(3000);
  link.server.proceed();
  expect([link.run().isConfirmed(), link.client.datagram.retransmissions]).toEqual([true, 0]);
});

test("only the fragment that was lost is sent again", () => {
  let count = 0;
  const tamper = (from, bytes) => (from === "server" && ++count === 2 ? [] : [bytes]);
  const link = scene({ mtu: 64, tamper }).run();
  const repeated = link.sent.filter(({ isRetransmission }) => isRetransmission).map(({ pieces }) => pieces);
  expect([link.isConfirmed(), repeated.includes(1), repeated.includes(2)]).toEqual([true, false, true]);
});

test("a process that was slow in its last handshake announces its work in the next", () => {
  let [nowMs, stepMs] = [0, 300];
  const clock = vi.spyOn(performance, "now").mockImplementation(() => {
    nowMs += stepMs;
    return nowMs;
  });
  onTestFinished(() => clock.mockRestore());
  const pauses = () =>
    scene({ client: { datagram: { clock: undefined } } })
      .run(250)
      .of("client", "pause").length;
  const first = pauses();
  stepMs = 0;
  expect([first, pauses(), pauses()]).toEqual([0, 1, 0]);
});

describe.each(["adaptive", "aggressive", "doubling"])("on a slow link, %s", (retransmission) => {
  test.each([2500, 3000, 6000, 10_000])("falls silent at a round trip of %i ms", (rttMs) => {
    for (const link of [{}, { mtu: 99 }, { ...BAD_LINK, seed: 1 }, { ...BAD_LINK, seed: 2 }]) {
      const side = { datagram: { retransmission } };
      const slow = scene({ ...link, rttMs, client: side, server: side }).run(300_000);
      slow.client.updateKeys();
      slow.run(300_000);
      expect([slow.isConfirmed(), slow.errors()]).toEqual([true, []]);
      expect([slow.client, slow.server].map(({ datagram }) => datagram.timeoutMs)).toEqual([
        undefined,
        undefined,
      ]);
    }
  });
});

test.each([127, 1280])("a round trip of 3 s costs under 6 kB at an MTU of %i", (mtu) => {
  expect(runDatagramHandshake(cast, { rttMs: 3000, mtu }).bytes).toBeLessThan(6000);
});
