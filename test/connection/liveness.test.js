import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Liveness } from "../../ts/connection/liveness.js";
import { createGateway } from "../../ts/node.js";
import { dial, echo, gatewayKey, streamPair } from "../support/fixtures.js";

beforeEach(() => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => vi.useRealTimers());

/** A connection with default times, whose bytes can be held up on their way to the client. */
async function joined(handler = echo, clientOptions = {}) {
  const gateway = createGateway({ credential: gatewayKey }, handler);
  const [near, far] = streamPair();
  const path = { blocked: undefined, toClient: 0 };
  const gate = new TransformStream({
    async transform(chunk, controller) {
      path.toClient++;
      await path.blocked;
      controller.enqueue(chunk);
    },
  });
  const accepted = gateway.accept(far);
  const client = await dial(
    { readable: near.readable.pipeThrough(gate), writable: near.writable },
    clientOptions,
  );
  await client.confirmed;
  return { client, server: await accepted, path };
}

test("a silent client with no timers of its own stays connected, on the gateway's pings", async () => {
  const { client, server, path } = await joined(echo, { liveness: false });
  const before = path.toClient;
  await vi.advanceTimersByTimeAsync(10 * 25_000 + 1000);
  expect(path.toClient - before).toBe(10);
  expect([client.canSend, server.canSend]).toEqual([true, true]);
});

test("a client that is frozen whole for a minute survives", async () => {
  const { client, path } = await joined(echo, { liveness: false });
  await vi.advanceTimersByTimeAsync(24_000);
  path.blocked = new Promise((resolve) => setTimeout(resolve, 61_000));
  await vi.advanceTimersByTimeAsync(200_000);
  await client.send("awake");
  expect((await client.receive()).data).toBe("awake");
});

test("each side finds that the other has vanished", async () => {
  const { client, server, path } = await joined();
  path.blocked = new Promise(() => {});
  await vi.advanceTimersByTimeAsync(89_000);
  expect(client.canSend).toBe(true);
  await vi.advanceTimersByTimeAsync(2000);
  expect((await client.closed).error).toMatchObject({ code: "timeout", retryable: true });

  const silent = await joined(echo, { liveness: false });
  silent.path.blocked = new Promise(() => {});
  await vi.advanceTimersByTimeAsync(101_000);
  expect((await silent.server.closed).error.code).toBe("timeout");
  expect(server.canSend).toBe(false);
});

test("a side that has stopped reading is not taken for dead, nor takes its peer for it", async () => {
  const { client, server } = await joined(() => {});
  await client.send(new Uint8Array(2 ** 20));
  await vi.advanceTimersByTimeAsync(600_000);
  expect([client.canSend, server.canSend]).toEqual([true, true]);
});

describe("when timers stall", () => {
  function stalled() {
    const subject = { ping: vi.fn(), isDeaf: () => false, giveUp: vi.fn() };
    const liveness = new Liveness({ intervalMs: 100, timeoutMs: 100 }, subject);
    const stall = (ms) => {
      const now = performance.now.bind(performance);
      vi.spyOn(performance, "now").mockImplementation(() => now() + ms);
    };
    return { subject, liveness, stall };
  }

  test("a long silence leads to a ping, not a verdict", () => {
    const { subject, stall } = stalled();
    stall(600_000);
    vi.advanceTimersByTime(100);
    expect([subject.ping.mock.calls.length, subject.giveUp.mock.calls.length]).toEqual([1, 0]);
  });

  test("an answer that waited beside the timer still counts", () => {
    const { subject, liveness, stall } = stalled();
    vi.advanceTimersByTime(100);
    stall(60_000);
    vi.advanceTimersByTime(100);
    liveness.heard();
    vi.advanceTimersByTime(1000);
    expect(subject.giveUp).not.toHaveBeenCalled();
  });
});
