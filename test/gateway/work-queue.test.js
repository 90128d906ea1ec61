import { afterEach, expect, test, vi } from "vitest";
import { WorkQueue } from "../../ts/gateway/work-queue.js";

const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

afterEach(() => vi.useRealTimers());

test("the queue runs one job a turn, best lane first, and sheds the worst when full", async () => {
  const queue = new WorkQueue(3, nextTurn);
  const log = [];
  for (const [lane, name] of [
    ["admitted", "running"],
    ["unpaid", "u1"],
    ["unpaid", "u2"],
    ["admitted", "a"],
    ["earned", "e"],
    ["unpaid", "u3"],
  ]) {
    queue.add(lane, { run: () => log.push(name), refuse: () => log.push(`no ${name}`) });
  }
  expect(log).toEqual(["running", "no u2", "no u3"]);
  await nextTurn();
  expect(log.length).toBeLessThanOrEqual(4);
  await expect.poll(() => log.slice(3)).toEqual(["e", "a", "u1"]);
});

test("those who were asked for no puzzle get one turn in four once they have waited a second", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  const queue = new WorkQueue(100, nextTurn);
  const log = [];
  for (const lane of ["earned", "admitted", "admitted", ...Array(10).fill("earned")]) {
    queue.add(lane, { run: () => log.push(lane[0]) === 5 && vi.advanceTimersByTime(1000) });
  }
  while (log.length < 13) await nextTurn();
  expect(log.join("")).toBe("eeeeeaeeeaeee");
});

test("the rest after a job lasts while sockets keep arriving, up to four times the job", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  const queue = new WorkQueue(3, nextTurn);
  const startedAt = [];
  const run = () => {
    startedAt.push(performance.now());
    vi.advanceTimersByTime(10);
  };
  queue.add("earned", { run });
  queue.add("earned", { run });
  while (startedAt.length < 2) {
    queue.noteArrival();
    vi.advanceTimersByTime(1);
    await nextTurn();
  }
  expect(startedAt[1] - startedAt[0]).toBe(50);
});

test("it runs as many jobs at a time as it is wide, but only one that is unpaid", async () => {
  const queue = new WorkQueue(100, nextTurn, () => 3);
  const running = new Map();
  for (const [lane, name] of [
    ["unpaid", "u1"],
    ["unpaid", "u2"],
    ["admitted", "a1"],
    ["admitted", "a2"],
    ["admitted", "a3"],
  ]) {
    queue.add(lane, { run: () => new Promise((finish) => running.set(name, finish)) });
  }
  expect([...running.keys()]).toEqual(["u1", "a1", "a2"]);
  running.get("a1")();
  running.get("u1")();
  await vi.waitFor(() => expect([...running.keys()].slice(3)).toEqual(["a3", "u2"]), 10_000);
});
