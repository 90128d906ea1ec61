// postQuantum from end to end, on real sockets. test/peer has the protocol's rules.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Endpoint, MemoryStore } from "../../ts/node.js";
import { scratchFolder } from "../scripts/scratch.js";
import {
  dial,
  failure,
  gatewayKey,
  sensorKey,
  startGateway,
  startManualGateway,
  streamPair,
} from "../support/fixtures.js";
import { unpackReleased } from "../support/released.js";

describe("a gateway whose module is not loaded", () => {
  /** Resolves to the size of its reply to a hello that is already waiting. */
  async function replyFromFreshGateway(options, beforeStart = () => {}) {
    await Endpoint.load({ postQuantum: true });
    const client = Endpoint.client({ credential: sensorKey, peer: "gateway", postQuantum: "prefer" });
    const hello = client.takeOutput();
    client.destroy();
    vi.resetModules();
    const fresh = await import("../../ts/node.js");
    const credential = await fresh.ItlsCredential.import(gatewayKey.export());
    expect(() => fresh.Endpoint.server({ credential, postQuantum: "require" })).toThrow(
      "Endpoint.load({ postQuantum: true })",
    );
    beforeStart();
    const gateway = fresh.createGateway({ credential, ...options }, () => {});
    onTestFinished(() => gateway.close({ timeoutMs: 200 }));
    if (options?.onWarning !== undefined) await gateway.ready;
    const [near, far] = streamPair();
    near.writable.getWriter().write(hello);
    gateway.accept(far);
    return (await near.readable.getReader().read()).value.length;
  }

  test("makes a hello wait for it", async () => {
    expect(await replyFromFreshGateway()).toBeGreaterThan(1120);
  });

  test("warns and serves without it, where nothing may be compiled", async () => {
    const onWarning = vi.fn();
    const size = await replyFromFreshGateway({ onWarning }, () => {
      const compile = vi.spyOn(WebAssembly, "compile").mockRejectedValue(new Error("Not allowed"));
      onTestFinished(() => compile.mockRestore());
    });
    expect(size).toBeLessThan(400);
    expect(onWarning.mock.calls).toEqual([
      [{ code: "module-missing", message: expect.stringContaining("post-quantum") }],
    ]);
  });
});

test("a gateway of version 0.1.0 ignores the group, so prefer goes on and require does not", async ({
  skip,
}) => {
  const released = await import(pathToFileURL(join(unpackReleased(scratchFolder(), skip), "dist/node.js")));
  const credential = await released.ItlsCredential.import(gatewayKey.export());
  const gateway = await released.listen({ credential, port: 0, onError() {} }, () => {});
  onTestFinished(() => gateway.close({ timeoutMs: 200 }));
  const { handshake } = await dial(gateway.url, { hideName: false, postQuantum: "prefer" });
  expect(handshake).toMatchObject({ mode: "full", postQuantum: false });
  const error = await failure(dial(gateway.url, { hideName: false, postQuantum: "require" }));
  expect(error).toMatchObject({
    alert: "insufficient_security",
    message: expect.stringContaining("too old"),
  });
});

describe.each(["ws", "tcp", "udp"])("over %s", (scheme) => {
  async function start(options) {
    const gateway = await startManualGateway({ udp: { port: 0 }, ...options });
    return { gateway, url: gateway.urls.find((url) => url.startsWith(`${scheme}:`)) };
  }

  test("one gateway serves both kinds, and each end knows what it got", async () => {
    const { gateway, url } = await start();
    for (const postQuantum of [undefined, "prefer", "require"]) {
      const client = await dial(url, { postQuantum });
      const server = await gateway.next();
      await client.send("21.5 C");
      expect((await server.receive()).text()).toBe("21.5 C");
      const expected = postQuantum !== undefined;
      expect([client.handshake.postQuantum, server.handshake.postQuantum]).toEqual([expected, expected]);
    }
  });

  test.each([
    ["ticket", {}],
    ["resumed", { resumption: true }],
  ])("a hidden name returns with early data, in the mode %s", async (mode, options) => {
    const gateway = await startGateway({ udp: { port: 0 }, postQuantum: "require" });
    const url = gateway.urls.find((each) => each.startsWith(`${scheme}:`));
    const own = { ...options, hideName: true, postQuantum: "require", store: new MemoryStore() };
    await (await dial(url, own)).close();
    const again = await dial(url, { ...own, earlyData: { data: "21.5 C", idempotent: true } });
    expect(again.handshake).toMatchObject({ mode, earlyData: "accepted", postQuantum: true });
    expect((await again.receive()).text()).toBe("21.5 C");
    await again.close();
  });

  test("a gateway that requires it tells a client what to set", async () => {
    const { url } = await start({ postQuantum: "require", onError() {} });
    expect(await failure(dial(url))).toMatchObject({
      code: "negotiation-failed",
      alert: "insufficient_security",
      message: expect.stringContaining("set postQuantum"),
    });
  });
});

test.each([
  [{ postQuantum: true }, "postQuantum must be"],
  [{ postQuantum: "require", firstContact: true }, "firstContact"],
  [
    {
      postQuantum: "require",
      credential: undefined,
      peer: undefined,
      psk: { identity: "a", key: new Uint8Array(32), modes: ["psk_ke"] },
    },
    "psk_dhe_ke",
  ],
])("a client refuses bad options, case %#", async (options, message) => {
  expect(await failure(dial(streamPair()[0], options))).toMatchObject({
    code: "invalid-argument",
    message: expect.stringContaining(message),
  });
});

test.each([
  [{ postQuantum: "prefer" }, "postQuantum must be"],
  [{ postQuantum: "require", firstContact: true }, "firstContact"],
])("a gateway refuses the options %j", async (options, message) => {
  expect((await failure(startGateway(options))).message).toContain(message);
});
