// The advice's code is pasted into a real client and gateway, which then meet over the link that it was advised for.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { HANDSHAKES } from "../../ts/lab/costs/handshakes.js";
import { advise, HANDSHAKE_IDS, LINK_PRESETS, USUAL_SERVICES } from "../../ts/lab/index.js";
import { LAB_KEYS } from "../../ts/lab/keys.js";
import { connect, createGateway, MemoryStore } from "../../ts/node.js";
import { echo } from "../support/fixtures.js";
import { tcpCarriers, udpCarriers } from "./emulated-carriers.js";
import { CHACHA, knownCosts } from "./known-costs.js";
import { paste, REQUEST } from "./pasted-advice.js";

const costs = await knownCosts({ suites: [CHACHA] });
const LORA = LINK_PRESETS.lora.link;

beforeEach(() => {
  const toFake = ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "performance", "Date"];
  vi.useFakeTimers({ toFake, now: LAB_KEYS.timeMs });
});
afterEach(() => vi.useRealTimers());

/** Moves virtual time on until the work is done. A turn of the event loop takes none of it. */
async function finish(work) {
  let isSettled = false;
  const settle = () => {
    isSettled = true;
  };
  work.then(settle, settle);
  while (!isSettled) {
    await new Promise(setImmediate);
    if (!isSettled) await vi.advanceTimersToNextTimerAsync();
  }
  return work;
}

/** Connects once for each seed, as one client would, and lists the codes of the failures. */
async function failuresOf(choice, link, seeds, change = (options) => options) {
  const { gatewayOptions, clientOptions } = paste(choice);
  const { tcp: _tcp, udp: { port: _port, ...tuning } = {}, ...portless } = gatewayOptions;
  const isStream = HANDSHAKES[choice.handshake].delivery === "stream";
  const gateway = await createGateway(change({ ...portless, onError() {} }), echo);
  // It loads a module, and virtual time would run on while it did.
  await gateway.ready;
  const store = new MemoryStore();

  async function visit(seed) {
    const ends = isStream
      ? tcpCarriers(link, seed)
      : udpCarriers(link, seed, clientOptions.datagrams, tuning);
    ends.accepted.then((carrier) => gateway.accept(carrier)).catch(() => {});
    const connection = await connect(() => ends.client, change({ ...clientOptions, store }));
    // Nothing repeats a lost datagram message, so there the handshake is all that is promised.
    if (!isStream) return connection.confirmed.finally(() => connection.abort());
    if (clientOptions.earlyData === undefined) await connection.send(REQUEST);
    expect((await connection.receive()).text()).toBe(REQUEST);
    await connection.close();
  }

  const failures = [];
  for (let seed = 1; seed <= seeds; seed++) {
    // These are not the seeds from which the advice was made.
    await finish(visit(1000 + seed)).catch((error) => failures.push(error.code ?? error));
  }
  await finish(gateway.close());
  return failures;
}

test("the advice for a hidden client on LoRa connects 30 times in 30, and needs its timeouts to", async () => {
  const handshakes = HANDSHAKE_IDS.filter((id) => HANDSHAKES[id].certificates);
  const { choice } = advise(costs, { needs: [...USUAL_SERVICES, "hidden-client"], link: LORA, handshakes });
  expect(await failuresOf(choice, LORA, 30)).toEqual([]);
  const withDefaults = ({ handshakeTimeoutMs: _handshake, closeTimeoutMs: _close, ...rest }) => rest;
  expect(await failuresOf(choice, LORA, 30, withDefaults)).toContain("timeout");
}, 120_000);

test.for(HANDSHAKE_IDS)("the options for %s connect over LoRa", { timeout: 120_000 }, async (id) => {
  const { choice } = advise(costs, {
    needs: [],
    delivery: HANDSHAKES[id].delivery,
    link: LORA,
    handshakes: [id],
  });
  expect(await failuresOf(choice, LORA, 2)).toEqual([]);
});

test.for(Object.keys(LINK_PRESETS))(
  "the usual advice for %s connects over it",
  { timeout: 120_000 },
  async (id) => {
    const { link } = LINK_PRESETS[id];
    for (const delivery of ["stream", "datagrams"]) {
      expect(await failuresOf(advise(costs, { delivery, link }).choice, link, 3)).toEqual([]);
    }
  },
);

test("a fast link keeps the default timeouts, unless a side computes slowly", () => {
  const situation = { link: LINK_PRESETS.lan.link, handshakes: ["itls-full"] };
  expect(advise(costs, situation).choice.code).not.toContain("TimeoutMs");
  expect(advise(costs, { ...situation, clientSlowdown: 2000 }).choice.code).toContain(
    "handshakeTimeoutMs: 45000",
  );
});
