// The client and gateway behind the Delivery view, in virtual time. live.test.js has the view itself.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { summaryOf } from "../../playground/delivery/reading-words.ts";
import { DeliveryRun } from "../../playground/delivery/run.ts";
import { Endpoint } from "../../ts/index.js";

// A gateway loads this module, and virtual time would run on while it did.
await Endpoint.load({ postQuantum: true });

const TIMES = { latencyMs: 600, downMs: 1500, silenceMs: 2500 };

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "performance"] });
});
afterEach(() => vi.useRealTimers());

async function startRun() {
  const ignore = () => {};
  const run = await DeliveryRun.start({ ...TIMES, onChange: ignore, onTransmission: ignore });
  async function until(isReached) {
    while (!isReached()) {
      await new Promise(setImmediate);
      await vi.advanceTimersByTimeAsync(50);
    }
  }
  const settled = () => until(() => run.readings.every(({ isAcknowledged }) => isAcknowledged));
  run.takeReading();
  await settled();
  const fates = () =>
    run.readings
      .slice(1)
      .map(({ sends, deliveries }) => [sends, deliveries.map(({ redelivered }) => redelivered)]);
  return { run, until, settled, fates };
}

describe("a run", () => {
  test("sends again what a cut has lost, and nothing else", async () => {
    const { run, until, settled, fates } = await startRun();
    run.takeReading();
    await until(() => run.readings[1].deliveries.length > 0);
    run.takeReading();
    run.takeReading();
    await until(() => run.readings[3].sends > 0);
    run.link.cut();
    await until(() => run.client.state !== "connected");
    run.takeReading();
    await settled();
    expect(fates()).toEqual([
      [1, [false]],
      [2, [false]],
      [2, [false]],
      [1, [false]],
    ]);
    expect(summaryOf(run.readings)).toBe(
      "5 readings: 5 acknowledged, 2 sent again, 0 delivered again, 0 lost.",
    );
  });

  test.for([
    ["client", [2, [false]]],
    ["server", [1, [false]]],
  ])("finds out that the %s's bytes are dropped, and delivers once", async ([from, fate]) => {
    const { run, until, settled, fates } = await startRun();
    run.link.setDropping(from, true);
    run.takeReading();
    await until(() => run.client.state !== "connected");
    expect(run.readings[1].isAcknowledged).toBe(false);
    run.link.setDropping(from, false);
    await settled();
    expect(fates()).toEqual([fate]);
  });

  test.for([
    ["gracefully", [1, [false]]],
    ["crash", [2, [false, true]]],
  ])("goes on with the next gateway after a restart: %s", async ([how, fate]) => {
    const { run, until, settled, fates } = await startRun();
    run.takeReading();
    await until(() => run.readings[1].deliveries.length > 0);
    run.restartGateway(how);
    await until(() => run.gatewayState === "down" && run.client.state !== "connected");
    run.takeReading();
    await settled();
    expect(fates()).toEqual([fate, [1, [false]]]);
    expect(new Set(run.readings[1].deliveries.map(({ id }) => id)).size).toBe(1);
  });
});
