// A client that is away comes back as soon as it can, and leaves nothing running.
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { createClient as createPageClient } from "../../ts/index.js";
import { connect, createClient, listen, MemoryStore } from "../../ts/node.js";
import { closedPort, dial, gatewayKey, sensorKey, startGateway } from "../support/fixtures.js";
import { recorder, startClient } from "./support.js";

const HOUR_MS = 3_600_000;
const NEVER_RETRIES = { minMs: HOUR_MS, maxMs: HOUR_MS };

/** A target that is down at the first attempt only. */
async function downOnce() {
  const urls = [`ws://127.0.0.1:${await closedPort()}`];
  const { url } = await startGateway();
  return () => urls.pop() ?? url;
}

test.each([
  ["online", ({ page }) => page.dispatchEvent(new Event("online"))],
  ["visible", ({ document }) => document.dispatchEvent(new Event("visibilitychange"))],
])("a page's client stops waiting when it is %s again", async (_, signal) => {
  const [page, document] = [new EventTarget(), new EventTarget()];
  vi.stubGlobal("addEventListener", page.addEventListener.bind(page));
  vi.stubGlobal("document", document);
  vi.stubGlobal("WebSocket", WebSocket);
  onTestFinished(() => vi.unstubAllGlobals());
  const options = {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    backoff: NEVER_RETRIES,
  };
  const client = createPageClient(await downOnce(), options);
  await new Promise((resolve) => client.on("state", ({ state }) => state === "waiting" && resolve()));
  signal({ page, document });
  await client.send("back");
  expect((await client.receive()).data).toBe("back");
  await client.close();
});

test("a client stops waiting when the machine has slept", async () => {
  const client = startClient(await downOnce(), { backoff: NEVER_RETRIES });
  await client.reaches("waiting");
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 60_000);
  onTestFinished(() => clock.mockRestore());
  await client.send("awake");
  expect((await client.receive()).data).toBe("awake");
  await client.close();
});

test("a store that hangs costs a ticket, and not the connection", async () => {
  const hang = () => new Promise(() => {});
  const onWarning = vi.fn();
  const store = { put: hang, peek: hang, take: hang, add: hang };
  const connection = await dial((await startGateway({}, recorder())).url, {
    store,
    onWarning,
    earlyData: { data: "4.1 C" },
  });
  expect((await connection.request("hello")).data).toBe("re: hello");
  expect(onWarning.mock.calls[0][0].code).toBe("store-failed");
});

test("no timer outlives the close of a connection, a client and their gateway", async () => {
  vi.useFakeTimers({
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"],
    shouldAdvanceTime: true,
  });
  onTestFinished(() => vi.useRealTimers());
  const gateway = await listen({ credential: gatewayKey, tcp: { port: 0 } }, recorder());
  const options = { credential: sensorKey, peer: "gateway", store: new MemoryStore() };
  for (const peer of [await connect(gateway.url, options), createClient(gateway.url, options)]) {
    await peer.request("hello");
    await peer.close();
  }
  expect(vi.getTimerCount()).toBeGreaterThan(0);
  await gateway.close();
  options.store.clear();
  // A socket's last timer goes with the socket, some turns later.
  for (let turns = 0; turns < 1000 && vi.getTimerCount() > 0; turns++) await new Promise(setImmediate);
  expect(vi.getTimerCount()).toBe(0);
});
