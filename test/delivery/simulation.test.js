// ITLS_SCHEDULES sets how many seeds run, and ITLS_SEED the first.
import { afterEach, expect, test, vi } from "vitest";
import { Channel } from "../../ts/delivery/channel.js";
import { Inbox } from "../../ts/delivery/inbox.js";
import { Outbox } from "../../ts/delivery/outbox.js";
import { Session } from "../../ts/delivery/session.js";
import { Positions } from "../../ts/gateway/positions.js";
import { checkPromise } from "./simulation/promise.js";
import { FAULTS, simulate } from "./simulation/schedule.js";

const SCHEDULES = Number(process.env.ITLS_SCHEDULES ?? 2000);
const FIRST_SEED = Number(process.env.ITLS_SEED ?? 0);

afterEach(() => vi.restoreAllMocks());

const breachesOf = (seed, logs = []) =>
  simulate(seed).then(
    (log) => logs.push(log) && checkPromise(log),
    (error) => [error.message],
  );

test(`the promise holds in ${SCHEDULES} schedules`, { timeout: 600 * SCHEDULES + 30_000 }, async () => {
  const [logs, breaches] = [[], []];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SCHEDULES && breaches.length < 20; seed++) {
    breaches.push(...(await breachesOf(seed, logs)).map((breach) => `seed ${seed}: ${breach}`));
  }
  expect(breaches).toEqual([]);
  // The schedules must have reached what they are for.
  const deliveries = logs.flatMap((log) => log.deliveries);
  expect(new Set(logs.flatMap(({ faults }) => [...faults]))).toEqual(new Set(FAULTS));
  expect(deliveries.length).toBeGreaterThan(10 * SCHEDULES);
  expect(deliveries.filter(({ redelivered }) => redelivered).length).toBeGreaterThan(SCHEDULES / 20);
});

function replace(prototype, name, make) {
  const original = prototype[name];
  vi.spyOn(prototype, name).mockImplementation(function (...args) {
    return make(original.bind(this), ...args);
  });
}

test.each([
  [
    "a message is acknowledged when it arrives",
    () =>
      vi.spyOn(Inbox.prototype, "handled", "get").mockImplementation(function () {
        return this.received;
      }),
    /was lost|flush resolved/,
  ],
  [
    "nothing is sent again",
    () => replace(Outbox.prototype, "rewind", (rewind) => rewind(() => false)),
    /was lost|never finished/,
  ],
  [
    "the stored position is ignored",
    () => replace(Positions.prototype, "claim", async () => undefined),
    /came twice/,
  ],
  [
    "a gateway does not wait for another that is still delivering",
    () => replace(Positions.prototype, "claim", (claim, session) => claim(session, () => false)),
    /came twice|without being marked/,
  ],
  [
    "a repeat is not marked",
    () =>
      replace(Channel.prototype, "start", (start, numbering) =>
        start(numbering && { ...numbering, inDoubt: 0 }),
      ),
    /without being marked/,
  ],
  ["redeliver: false is ignored", () => replace(Session.prototype, "giveUp", () => {}), /would rather lose/],
  [
    "a gateway drops what it kept in silence",
    () => replace(Session.prototype, "undelivered", () => []),
    /was lost/,
  ],
])("the simulation notices when %s", { timeout: 600_000 }, async (_fault, plant, expected) => {
  plant();
  let breaches = [];
  for (let seed = 0; seed < 1000 && !breaches.some((breach) => expected.test(breach)); seed++) {
    breaches = await breachesOf(seed);
  }
  expect(breaches).toContainEqual(expect.stringMatching(expected));
});
