import { describe, expect, test, vi } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { SpentRecord } from "../../ts/gateway/spent-record.js";
import { createClient, Endpoint, MemoryStore } from "../../ts/node.js";
import {
  dial,
  EPOCH_MS,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
  storeWithTicket,
} from "../support/fixtures.js";

const engine = await loadEngine();
const ALWAYS = { threshold: 0, difficulty: 8 };

/** Connects, and says how many bits were demanded, if any. */
async function demanded(url, options) {
  let bits;
  const trace = ({ name, bytes, fields }) => {
    const cookie = name === "HelloRetryRequest" && fields.findLast((field) => field.name === "cookie");
    bits = cookie ? bytes[cookie.offset + 2 + "itls1 puzzle".length] : bits;
  };
  const connection = await dial(url, { trace, ...options });
  await connection.close();
  return { bits, ...connection.handshake };
}

test("past the threshold a client solves a puzzle and gets in", async () => {
  const { url } = await startGateway({ puzzles: { threshold: 2, windowMs: 60_000, difficulty: 9 } });
  const bits = [];
  for (let i = 0; i < 5; i++) {
    bits.push((await demanded(url)).bits);
  }
  expect(bits).toEqual([undefined, undefined, 9, 10, 11]);
});

test.each([
  ["ranges", ["127.0.0.0/8"], 4],
  ["other ranges", ["192.0.2.0/24"], 8],
  ["a function", (address) => address === "127.0.0.1", 4],
])("a network trusted by %s gets its own difficulty", async (_name, trusted, bits) => {
  const { url } = await startGateway({ puzzles: { ...ALWAYS, trustedDifficulty: 4, trusted } });
  expect((await demanded(url)).bits).toBe(bits);
});

test("one retry carries both the puzzle and the epoch", async () => {
  const { url } = await startGateway({ puzzles: ALWAYS, now: () => Date.now() + EPOCH_MS, onWarning() {} });
  expect(await demanded(url, { clock: "untrusted" })).toMatchObject({ bits: 8, mode: "full" });
});

describe("valid state skips the puzzle, and other state does not", () => {
  test.each([
    ["a ticket", {}, "ticket"],
    ["compact state", { resumption: true }, "resumed"],
    ["the gateway's offloaded state", { resumption: { kinds: ["gateway-offload"] } }, "resumed"],
    ["the client's offloaded state", { resumption: { kinds: ["client-offload"] } }, "resumed"],
  ])("%s", async (_name, client, mode) => {
    const [home, other] = [await startGateway({ puzzles: ALWAYS }), await startGateway({ puzzles: ALWAYS })];
    const options = { ...client, store: await storeWithTicket(home.url, client), earlyData: { data: "x" } };
    expect(await demanded(home.url, options)).toMatchObject({ bits: undefined, mode });
    expect(await demanded(other.url, options)).toMatchObject({ bits: 8, mode: "full" });
  });
});

test("a client drops a puzzle that is too hard, and its probe gets in once the load has passed", async () => {
  const { url } = await startGateway({ puzzles: { threshold: 1, windowMs: 3000, difficulty: 30 } });
  await demanded(url);
  const client = createClient(url, {
    credential: sensorKey,
    peer: "gateway",
    store: new MemoryStore(),
    backoff: { minMs: 200, maxMs: 200 },
  });
  const errors = [];
  await new Promise((resolve) =>
    client.on("state", ({ state, error }) =>
      state === "connected" ? resolve() : error && errors.push(error),
    ),
  );
  await client.close();
  expect(errors[0]).toMatchObject({ code: "puzzle-too-hard", retryable: true });
});

test("solving leaves the event loop turning, and stops at the signal", async () => {
  const { url } = await startGateway({ puzzles: { threshold: 0, difficulty: 40 } });
  const stop = new AbortController();
  const trace = ({ name }) => name === "HelloRetryRequest" && setTimeout(() => stop.abort(), 50);
  expect((await failure(dial(url, { maxPuzzleDifficulty: 40, signal: stop.signal, trace }))).code).toBe(
    "aborted",
  );
});

describe("the cookie", () => {
  const sealingKeys = [new Uint8Array(36).fill(7)];
  const start = Date.now();

  /** A client that has answered a puzzle from a server which has since been destroyed. */
  function challenged() {
    const client = Endpoint.client({ credential: sensorKey, peer: "gateway" });
    const hello = client.takeOutput();
    const server = Endpoint.server({ credential: gatewayKey, sealingKeys, now: () => start });
    server.receive(hello);
    server.challenge(16);
    client.receive(server.takeOutput());
    server.destroy();
    while (client.paused) {
      client.proceed();
    }
    return { client, hello: Buffer.from(client.takeOutput()) };
  }

  function serve(hello, options = {}, spent = new SpentRecord()) {
    const server = Endpoint.server({ credential: gatewayKey, sealingKeys, now: () => start, ...options });
    const seen = {};
    server.receive(hello);
    for (let [event] = server.takeEvents(); event !== undefined; [event] = server.takeEvents()) {
      Object.assign(seen, event);
      if (event.question === "spend" && !spent.spend(event.id, event.count, event.lifetimeSeconds)) {
        server.refuse();
      } else if (event.type === "pause") {
        server.proceed();
      }
    }
    return { server, ...seen };
  }

  test("is sent before any point is decoded", () => {
    const hello = Endpoint.client({ credential: sensorKey, peer: "gateway" }).takeOutput();
    serve(hello);
    const before = engine.curveOperations;
    const server = Endpoint.server({ credential: gatewayKey, sealingKeys });
    server.receive(hello.fill(0xff, hello.length - 48));
    server.challenge(8);
    expect([server.takeOutput()[0], engine.curveOperations]).toEqual([22, before]);
  });

  test("lets a server that never saw the first hello finish the handshake", () => {
    const { client, hello } = challenged();
    const { server, proof, canChallenge } = serve(hello);
    client.receive(server.takeOutput());
    server.receive(client.takeOutput());
    expect([proof, canChallenge, server.peer.name]).toEqual(["ticket-or-puzzle", false, "sensor-17"]);
  });

  test("is good once, for a minute, under its own key, for its own hello, with its own solution", () => {
    const { hello } = challenged();
    const spent = new SpentRecord();
    const flipped = (at) => hello.map((byte, i) => (i === at ? byte ^ 1 : byte));
    const RANDOM_AT = 5 + 4 + 2;
    const difficultyAt = hello.indexOf("itls1 puzzle") + 12;
    const errors = [
      serve(hello, { now: () => start + 59_000 }, spent),
      serve(hello, {}, spent),
      serve(hello, { now: () => start + 61_000 }),
      serve(hello, { sealingKeys: [new Uint8Array(36).fill(7).fill(8, 4)] }),
      serve(flipped(difficultyAt)),
      serve(flipped(RANDOM_AT)),
      serve(flipped(hello.length - 8)),
    ].map(({ error }) => /\((.*)\)/.exec(error?.message)?.[1]);
    expect(errors).toEqual([
      undefined,
      "solution reused",
      "bad cookie",
      "bad cookie",
      "bad cookie",
      "hello changed",
      "bad solution",
    ]);
  });
});

test("a trusted hook that rejects is reported, and trusts nobody", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const { url } = await startGateway({
    puzzles: { ...ALWAYS, trustedDifficulty: 4, trusted: () => Promise.reject(new Error("no")) },
  });
  expect((await demanded(url)).bits).toBe(8);
  expect(logged.mock.calls[0][1].message).toBe("no");
  logged.mockRestore();
});
