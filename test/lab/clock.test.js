import { expect, test } from "vitest";
import { VirtualClock } from "../../ts/lab/index.js";

function clockWith(appointments) {
  const clock = new VirtualClock();
  const log = [];
  const cancel = Object.entries(appointments).map(([name, atMs]) =>
    clock.at(atMs, () => log.push(`${name}@${clock.nowMs}`)),
  );
  return { clock, log, cancel };
}

test("runs in order of time, and then of scheduling", () => {
  const { clock, log } = clockWith({ a: 30, b: 10, c: 30, d: 10 });
  clock.run(Infinity);
  expect(log).toEqual(["b@10", "d@10", "a@30", "c@30"]);
});

test("neither runs nor advances to what is cancelled", () => {
  const { clock, log, cancel } = clockWith({ a: 10, b: 20 });
  cancel[1]();
  clock.run(100);
  expect([log, clock.nowMs]).toEqual([["a@10"], 10]);
});

test("never goes back", () => {
  const { clock, log } = clockWith({ a: 10 });
  clock.at(10, () => clock.at(3, () => log.push(`late@${clock.nowMs}`)));
  clock.run(100);
  expect(log).toEqual(["a@10", "late@10"]);
});

test("stops at the limit or when told, and can go on", () => {
  const { clock, log } = clockWith({ a: 10, b: 20, c: 30 });
  clock.run(10);
  expect(log).toEqual(["a@10"]);
  clock.run(100, () => log.length === 2);
  expect(log).toEqual(["a@10", "b@20"]);
});
