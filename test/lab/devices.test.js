import { expect, test } from "vitest";
import { advise, DEVICES, record } from "../../ts/lab/index.js";
import { CHACHA, knownCosts } from "./known-costs.js";

const clientDevice = "cortex-m4";
const { instructions, clockMHz, cyclesPerInstruction } = DEVICES[clientDevice];
const countedMs = (kind) => (instructions[kind] * 1e6 * cyclesPerInstruction) / (clockMHz * 1000);

const handshakes = ["tls-p256", "itls-full", "itls-resumed", "one-pass"];
const costs = await knownCosts({ handshakes, suites: [CHACHA] });
const cpuOf = (id, situation) =>
  advise(costs, { needs: [], ...situation }).candidates.find(({ handshake }) => handshake === id).cpuMs;

test("advice takes a counted handshake's time from the device, and leaves the server's", () => {
  const [here, there] = [cpuOf("itls-full"), cpuOf("itls-full", { clientDevice })];
  // The run's full handshake takes 10 ms, and the rest is one record.
  expect(there.client).toBeCloseTo(countedMs("full") * (here.client / 10));
  expect(there.server).toBe(here.server);
  const resumed = cpuOf("itls-resumed", { clientDevice, connectionsPerDay: 1e6 }).client;
  expect(resumed / countedMs("resumed")).toBeCloseTo(1, 1);
});

test("other handshakes are slowed as the full one is, and a slow-down still applies", () => {
  const slower = cpuOf("tls-p256", { clientDevice, clientSlowdown: 2 }).client / cpuOf("tls-p256").client;
  expect(slower).toBeCloseTo((2 * countedMs("full")) / 10);
});

test("one-pass messages are slowed as their pairing is", () => {
  const oneWay = { delivery: "one-way" };
  const slower = cpuOf("one-pass", { ...oneWay, clientDevice }).client / cpuOf("one-pass", oneWay).client;
  expect(slower).toBeCloseTo(countedMs("one-pass") / 2);
});

test("the advice says that it is an estimate", () => {
  expect(advise(costs, { clientDevice }).choice.cautions.at(-1)).toMatch(/estimate .* instruction counts/);
  expect(advise(costs).choice.cautions.join()).not.toContain("estimate");
});

test("an unknown device, and a run that cannot be compared with one, are refused", () => {
  expect(() => advise(costs, { clientDevice: "z80" })).toThrow(/clientDevice.*cortex-m4/);
  const without = { ...costs, handshakes: costs.handshakes.filter(({ id }) => id === "tls-p256") };
  expect(() => advise(without, { clientDevice })).toThrow("needs a run that includes itls-full");
});

test.each([
  ["itls-full", "clear full"],
  ["itls-ticket", "clear ticket"],
  ["itls-hidden", "full"],
  ["itls-resumed", "resumed"],
])("a recording of %s gives the client the device's time", async (contender, kind) => {
  const { steps } = await record(contender, { clientDevice, runs: 1 });
  const clientMs = steps.reduce((sum, { side, cpuMs }) => sum + (side === "client" ? cpuMs : 0), 0);
  expect(clientMs).toBeCloseTo(countedMs(kind));
});
