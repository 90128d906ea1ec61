// The module's memory is capped for this file, so that it really runs out.
import { setFlagsFromString } from "node:v8";
import { expect, test } from "vitest";

const PAGES = 96;
setFlagsFromString(`--wasm-max-mem-pages=${PAGES}`);

const { loadEngine } = await import("../../ts/engine/load.js");
const { Endpoint, MemoryStore } = await import("../../ts/node.js");
const { echoed } = await import("../support/datagram-cases.js");
const { pair } = await import("../support/endpoints.js");
const { dial, failure, gatewayKey, startGateway } = await import("../support/fixtures.js");

const engine = await loadEngine();
const memorySize = () => engine.view(0, 0).buffer.byteLength;

/** A handshake that holds `size` bytes of a hello, or undefined if there was no room. */
function hoarder(size) {
  const record = Buffer.alloc(5 + size);
  record.set([22, 3, 3, size >> 8, size & 255, 1, 0, 0xff, 0xff]);
  try {
    const endpoint = Endpoint.server({ credential: gatewayKey });
    endpoint.receive(record);
    const [event] = endpoint.takeEvents();
    if (event === undefined) return endpoint;
    throw event.error;
  } catch (error) {
    expect(error).toMatchObject({ code: "overloaded", retryable: true });
    return undefined;
  }
}

function exhaust() {
  const hoarders = [];
  for (const size of [8000, 100]) {
    for (let next = hoarder(size); next !== undefined; next = hoarder(size)) hoarders.push(next);
  }
  return hoarders;
}

test("what was handed out survives growth, also growth in the middle of a call", () => {
  const link = pair().run();
  const payload = Uint8Array.from({ length: 50_000 }, (_, index) => index % 251);
  link.client.send(payload);
  link.run().client.send(payload);
  const [[delivered], output] = [link.delivered("server"), link.client.takeOutput()];
  // The server is left inside a record, and inside a message.
  link.server.receive(output.subarray(0, 20_000));

  const [before, pairs] = [memorySize(), []];
  // Nothing but handshakes and their records makes it grow, so it does so while the core is calling out.
  for (let growths = 0; growths < 2; ) {
    const size = memorySize();
    const next = pair().run();
    next.client.send(payload);
    const record = next.client.takeOutput();
    next.server.receive(record.subarray(0, 16_000));
    pairs.push([next, record.subarray(16_000)]);
    growths += Number(memorySize() > size);
  }
  for (const [each, rest] of [[link, output.subarray(20_000)], ...pairs]) {
    each.server.receive(rest);
    expect(Buffer.compare(each.run().delivered("server").at(-1), payload)).toBe(0);
    each.client.destroy();
    each.server.destroy();
  }
  expect([memorySize() > before, Buffer.compare(delivered, payload)]).toEqual([true, 0]);
});

test("when it runs out, each connection that needs more fails alone, and the others go on", async () => {
  const errors = [];
  const gateway = await startGateway({
    udp: { port: 0 },
    puzzles: false,
    onError: ({ code }) => errors.push(code),
  });
  const bystanders = await Promise.all(gateway.urls.map((url) => dial(url)));
  await Promise.all(bystanders.map((each) => echoed(each, "before")));
  const before = engine.liveBlocks;
  const hoarders = exhaust();
  expect(memorySize()).toBeGreaterThan((PAGES - 2) * 65_536);
  expect(await failure(dial(gateway.url))).toMatchObject({ code: "overloaded", retryable: true });

  // With a little more room each time, it runs out at one point of the handshake after another.
  const store = new MemoryStore();
  let connection;
  while (connection === undefined) {
    hoarders.pop().destroy();
    try {
      const attempt = await dial(gateway.urls[1], { store });
      await attempt.confirmed;
      connection = attempt;
    } catch (error) {
      expect(error).toMatchObject({ retryable: true });
    }
  }
  await connection.close();
  for (const each of hoarders) each.destroy();
  await Promise.all(bystanders.map((each) => echoed(each, "after")));
  await expect.poll(() => engine.liveBlocks).toBeLessThanOrEqual(before);
  expect(errors).not.toContain("internal");
});
