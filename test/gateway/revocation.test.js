import { describe, expect, test } from "vitest";
import { Authority, createGateway, MemoryStore } from "../../ts/node.js";
import { movableClock } from "../fleet/plant.js";
import {
  authority,
  dial,
  EPOCH_MS,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
  storeWithTicket,
} from "../support/fixtures.js";

const SENSOR = { domain: "plant.example", name: "sensor-17" };
const outcome = (url, options) =>
  dial(url, options)
    .then(({ confirmed }) => confirmed.then(() => "in"))
    .catch(({ code }) => code);

test("a revocation ends that name's connections, and no other's", async () => {
  const gateway = await startGateway();
  const [first, second] = [await dial(gateway.url), await dial(gateway.urls[1])];
  const other = await dial(gateway.url, {
    credential: await authority.issue("sensor-18", { validFor: "1d" }),
  });
  await Promise.all([first, second, other].map(({ confirmed }) => confirmed));
  await gateway.revoke(SENSOR);
  for (const { closed } of [first, second]) {
    expect((await closed).error).toMatchObject({
      code: "revoked",
      retryable: false,
      alert: "certificate_revoked",
    });
  }
  await other.send("still here");
  expect((await other.receive()).data).toBe("still here");
});

test.each([
  ["a ticket", {}, {}],
  ["a stateless ticket", { tickets: { stateless: true } }, {}],
  ["resumption state", {}, { resumption: true }],
])(
  "it voids %s, and neither authorize nor the handler hears of the early data",
  async (_, gatewayOptions, options) => {
    let heard = 0;
    const gateway = await startGateway({ ...gatewayOptions, authorize: () => ++heard }, () => heard++);
    const store = await storeWithTicket(gateway.url, options);
    await gateway.revoke(sensorKey);
    expect(await outcome(gateway.url, { ...options, store, earlyData: { data: "open the valve" } })).toBe(
      "revoked",
    );
    expect(heard).toBe(2);
  },
);

test("it overtakes an authorize hook that is still deciding", async () => {
  const gateway = await startGateway({ authorize: () => gateway.revoke(SENSOR).then(() => true) }, () =>
    expect.unreachable(),
  );
  expect(await outcome(gateway.url)).toBe("revoked");
});

test("it covers a range of epochs, after which the name returns", async () => {
  const now = movableClock();
  const gateway = await startGateway({
    credential: await authority.issue("gateway", { role: "server", validFor: "90d" }),
    now,
  });
  await gateway.revoke({ ...SENSOR, firstEpoch: now.epoch() + 1, lastEpoch: now.epoch() + 1 });
  const outcomes = [];
  for (let epoch = 0; epoch < 3; epoch++) {
    outcomes.push(await outcome(gateway.url, { now, onWarning() {} }));
    now.advance(EPOCH_MS);
  }
  expect(outcomes).toEqual(["in", "revoked", "in"]);
});

test("it is for one domain, and if it says so for one authority", async () => {
  const office = await Authority.create({ domain: "office.example" });
  const next = await authority.rotate({ overlap: 0 });
  const trust = [office.params, { authority: next.params, successorOf: authority.params }];
  const gateway = await startGateway({
    credential: [gatewayKey, await next.issue("gateway", { role: "server" })],
    trust,
  });
  await gateway.revoke({ ...SENSOR, authority: authority.params });
  const issue = (issuer) => issuer.issue("sensor-17", { validFor: "1d" });
  expect([
    await outcome(gateway.url),
    await outcome(gateway.url, { credential: await issue(next) }),
    await outcome(gateway.url, {
      credential: await issue(office),
      peer: { name: "gateway", authority: authority.params },
    }),
  ]).toEqual(["revoked", "in", "in"]);
});

test("it reaches every gateway on the store, and one that starts later", async () => {
  const store = new MemoryStore();
  const [first, second] = [await startGateway({ store }), await startGateway({ store })];
  const connection = await dial(second.url);
  await first.revoke(SENSOR);
  expect((await connection.closed).error.code).toBe("revoked");
  expect(await outcome((await startGateway({ store })).url)).toBe("revoked");
});

describe("with its source down", () => {
  function flakySource() {
    const store = new MemoryStore();
    const unlessDown = (action) => (source.isDown ? Promise.reject(new Error("unreachable")) : action());
    const source = {
      isDown: false,
      addRevocations: (list) => unlessDown(() => store.addRevocations(list)),
      readRevocations: (cursor) => unlessDown(() => store.readRevocations(cursor)),
    };
    return source;
  }

  test("a gateway keeps to the last known revocations, and warns once", async () => {
    const [revocations, warnings] = [flakySource(), []];
    await revocations.addRevocations([{ ...SENSOR, name: "sensor-18" }]);
    const gateway = await startGateway({ revocations, onWarning: ({ code }) => warnings.push(code) });
    revocations.isDown = true;
    await expect.poll(() => warnings).toEqual(["revocations-stale"]);
    expect(await outcome(gateway.url)).toBe("in");
    expect(
      await outcome(gateway.url, { credential: await authority.issue("sensor-18", { validFor: "90d" }) }),
    ).toBe("revoked");
    expect((await failure(gateway.revoke(SENSOR))).message).toContain("revoked here");
    expect(await outcome(gateway.url)).toBe("revoked");
    expect(warnings).toHaveLength(1);
  });

  test("one that has never loaded them refuses everyone, until it has", async () => {
    const revocations = Object.assign(flakySource(), { isDown: true });
    const errors = [];
    const gateway = await startGateway({
      revocations,
      onWarning() {},
      onError: (error) => errors.push(error),
    });
    expect(await failure(dial(gateway.url).then(({ confirmed }) => confirmed))).toMatchObject({
      retryable: true,
    });
    await expect.poll(() => errors[0]?.message).toContain("No revocations have been loaded");
    revocations.isDown = false;
    await expect.poll(() => outcome(gateway.url), { timeout: 10_000 }).toBe("in");
  });
});

test.each([
  [{ name: "sensor-17" }, "domain"],
  [{ ...SENSOR, firstEpoch: 5, lastEpoch: 4 }, "lastEpoch"],
  [{ ...SENSOR, untilEpoch: 4 }, "no option"],
  [{ ...SENSOR, domain: "office.example", authority: authority.params }, "params of an authority"],
  ["sensor-17", "object"],
])("a revocation that could be misread is refused: %#", async (revocation, words) => {
  const gateway = await startGateway();
  expect((await failure(gateway.revoke(revocation))).message).toContain(words);
});

test("a list of revocations is not taken for a source of them", () => {
  expect(() => createGateway({ credential: gatewayKey, revocations: [SENSOR] }, () => {})).toThrow(
    "call revoke",
  );
});

test.each(["maxTicketsPerIdentity", "maxSpentPerIdentity"])(
  "a gateway with a bad %s starts no polling",
  (option) => {
    let reads = 0;
    const revocations = { addRevocations() {}, readRevocations: () => reads++ };
    expect(() => createGateway({ credential: gatewayKey, revocations, [option]: 0 }, () => {})).toThrow(
      option,
    );
    expect(reads).toBe(0);
  },
);
