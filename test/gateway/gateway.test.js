import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { Duplex, PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { createGateway, ItlsError } from "../../ts/node.js";
import {
  authority,
  collect,
  DAY_MS,
  dial,
  echo,
  failure,
  gatewayKey,
  startGateway,
  storeWithTicket,
  streamPair,
} from "../support/fixtures.js";

function silentSocket(gateway) {
  return connectTcp(Number(new URL(gateway.urls[1]).port), "127.0.0.1")
    .on("error", () => {})
    .resume();
}

describe("authorize", () => {
  test("sees the proved peer, and its result is the context", async () => {
    const authorize = vi.fn(async () => ({ tenant: 7 }));
    const gateway = await startGateway({ authorize }, (connection) =>
      connection.send(JSON.stringify(connection.context)),
    );
    expect((await (await dial(gateway.url)).receive()).data).toBe('{"tenant":7}');
    expect(authorize.mock.calls).toEqual([
      [
        { kind: "identity", name: "sensor-17", generation: 0, domain: "plant.example" },
        {
          remoteAddress: "127.0.0.1",
          alpn: undefined,
          mode: "full",
          reliable: true,
          signal: expect.any(AbortSignal),
        },
      ],
    ]);
  });

  test.each([
    ["false", () => false, "access-denied", false],
    ["a throw", () => Promise.reject(new Error("no")), "access-denied", false],
    [
      "a failed lookup",
      () => Promise.reject(Object.assign(new Error("down"), { code: "ECONNREFUSED" })),
      "peer-error",
      true,
    ],
    ["a bug", () => Promise.reject(new TypeError("oops")), "peer-error", true],
    ["a revoked error", () => Promise.reject(new ItlsError("revoked", "gone")), "revoked", false],
    [
      "a retryable error",
      () => Promise.reject(new ItlsError("store-failed", "down", { retryable: true })),
      "peer-error",
      true,
    ],
  ])("%s refuses, and nothing is delivered, early or late", async (_name, refuse, code, retryable) => {
    let verdict = () => true;
    const handler = vi.fn();
    const gateway = await startGateway({ authorize: () => verdict(), onError() {} }, handler);
    const store = await storeWithTicket(gateway.url);
    verdict = refuse;
    for (const mode of ["ticket", "full"]) {
      const connection = await dial(gateway.url, { store, earlyData: { data: "secret" } });
      expect(connection.handshake.mode).toBe(mode);
      expect(await failure(connection.confirmed)).toMatchObject({ code, retryable });
      expect((await failure(connection.close())).code).toBe(code);
    }
    expect(handler).toHaveBeenCalledTimes(1);
  });

  test("holds back a client that floods while it decides", async () => {
    const gateway = await startGateway({ authorize: () => sleep(300, true) });
    const connection = await dial(gateway.url);
    connection.send(new Uint8Array(8 * 2 ** 20));
    expect((await connection.receive()).bytes.length).toBe(8 * 2 ** 20);
  });

  test("that never answers meets the handshake deadline", async () => {
    const onError = vi.fn();
    const gateway = await startGateway({
      authorize: () => new Promise(() => {}),
      handshakeTimeoutMs: 1000,
      onError,
    });
    expect((await failure(dial(gateway.url).then((connection) => connection.confirmed))).code).toBe(
      "peer-error",
    );
    expect(onError.mock.calls[0][0].code).toBe("timeout");
  });

  test("misspelt, it is refused and not ignored", async () => {
    expect((await failure(startGateway({ authorise: () => false }))).message).toMatch(
      /no option "authorise"/,
    );
  });
});

test("a handler's error ends its own connection only, and is reported once", async () => {
  const onError = vi.fn();
  const gateway = await startGateway({ onError }, async (connection) => {
    for await (const { data } of connection) {
      await connection.send(JSON.stringify(JSON.parse(data)));
    }
  });
  const [good, bad] = [await dial(gateway.url), await dial(gateway.url)];
  await bad.send("{");
  expect(await failure(bad.receive())).toMatchObject({ code: "peer-error", retryable: true });
  await good.send("[1]");
  expect((await good.receive()).data).toBe("[1]");
  expect(onError.mock.calls).toEqual([
    [
      expect.objectContaining({ code: "internal", cause: expect.any(SyntaxError) }),
      expect.objectContaining({ source: "handler" }),
    ],
  ]);
  expect(gateway.connections.size).toBe(1);
});

test("pending handshakes are limited, and silent ones time out", async () => {
  const codes = [];
  const onError = (error) => codes.push(error.code);
  const gateway = await startGateway({ maxPendingHandshakes: 2, handshakeTimeoutMs: 1500, onError });
  await Promise.all([1, 2, 3].map(() => once(silentSocket(gateway), "close")));
  expect(codes).toEqual(["overloaded", "timeout", "timeout"]);
  await (await dial(gateway.url)).confirmed;
});

test("silent sockets do not shut an honest client out", async () => {
  const onError = vi.fn();
  const gateway = await startGateway({ maxPendingHandshakes: 2, onError });
  await Promise.all([1, 2].map(() => once(silentSocket(gateway), "connect")));
  await (await dial(gateway.urls[1])).confirmed;
  expect(onError.mock.calls.map(([{ code }]) => code)).toEqual(["overloaded"]);
});

describe("close", () => {
  test("lets a reply in progress out, says why, and drops strangers", async () => {
    let started;
    const working = new Promise((resolve) => {
      started = resolve;
    });
    const gateway = await startGateway({}, async (connection) => {
      for await (const { data } of connection) {
        started();
        await sleep(100);
        await connection.send(data);
      }
    });
    const stranger = once(silentSocket(gateway), "close");
    const connection = await dial(gateway.url, { earlyData: { data: "in flight" } });
    await working;
    await Promise.all([gateway.close(), stranger]);
    expect(await collect(connection)).toEqual(["in flight"]);
    expect((await connection.closed).code).toBe(1001);
    expect(gateway.connections.size).toBe(0);
    expect((await failure(dial(gateway.url))).code).toBe("connect-failed");
  });

  test("aborts a peer that does not answer", async () => {
    const gateway = createGateway({ credential: gatewayKey }, echo);
    const [near, far] = streamPair();
    let isDeaf = false;
    const gate = new TransformStream({ transform: (chunk, out) => void (isDeaf || out.enqueue(chunk)) });
    const accepted = gateway.accept(far);
    await (await dial({ ...near, readable: near.readable.pipeThrough(gate) })).confirmed;
    isDeaf = true;
    await gateway.close({ timeoutMs: 50 });
    expect((await (await accepted).closed).error.code).toBe("timeout");
    expect(await gateway.accept(streamPair()[0])).toBeUndefined();
  });
});

describe("accept", () => {
  function duplexPair() {
    const [there, back] = [new PassThrough(), new PassThrough()];
    return [
      Duplex.from({ readable: back, writable: there }),
      Duplex.from({ readable: there, writable: back }),
    ];
  }

  test.each([
    ["Web Streams", streamPair],
    ["Node Duplexes", duplexPair],
  ])("serves a pair of %s in memory", async (_name, makePair) => {
    const gateway = createGateway({ credential: gatewayKey }, echo);
    const [near, far] = makePair();
    const accepted = gateway.accept(far, { remoteAddress: "serial 3" });
    const connection = await dial(near);
    await connection.send(new Uint8Array(3_000_000).fill(7));
    expect((await connection.receive()).bytes.at(-1)).toBe(7);
    await connection.close({ code: 7 });
    expect(await (await accepted).closed).toEqual({ code: 7, reason: "" });
    expect((await accepted).remoteAddress).toBe("serial 3");
    await gateway.close();
  });

  test("says what a stream is", async () => {
    expect(() => createGateway({ credential: gatewayKey }, echo).accept({})).toThrow(
      /Web Streams, a Node Duplex/,
    );
  });
});

test("a gateway and a client warn, once, well before their last key ends", async () => {
  const [onGateway, onClient] = [vi.fn(), vi.fn()];
  const [credential, sensor] = [
    await authority.issue("gateway", { role: "server" }),
    await authority.issue("s", { validFor: "30d" }),
  ];
  await dial((await startGateway({ credential, onWarning: onGateway })).url, {
    credential: sensor,
    onWarning: onClient,
  });
  expect([onGateway.mock.calls, onClient.mock.calls]).toEqual([[], []]);

  const now = () => credential.expiresAt.getTime() - 14 * DAY_MS;
  const { url } = await startGateway({ credential, now, onWarning: onGateway });
  await dial(url, { credential: sensor, now, onWarning: onClient });
  await dial(url, { credential: sensor, now, onWarning: onClient });
  const warning = {
    code: "credential-expiring",
    message: expect.stringContaining(credential.expiresAt.toISOString()),
  };
  expect([onGateway.mock.calls, onClient.mock.calls]).toEqual([[[warning]], [[warning]]]);
});
