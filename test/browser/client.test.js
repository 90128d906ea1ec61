import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { serve, startGateway, startManualGateway, startProxy } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { openTab, startSite, useChromium, watchProblems } from "./chromium.js";

const MIB = 2 ** 20;

const newProfile = useChromium();
const newTab = async (url) => openTab(await newProfile(), url);

/** Leaves the connection in the page's global `connection`. */
function connectTab(page, url, options) {
  return page.evaluate(
    async ([url, options]) => {
      globalThis.connection = await dial(url, options);
      await connection.confirmed;
      return connection.handshake;
    },
    [url, options],
  );
}

describe("a client in Chromium", { timeout: 60_000 }, () => {
  test("prefers ChaCha20, and takes AES from a gateway that has nothing else", async () => {
    const page = await newTab();
    const suiteWith = async (options) => (await connectTab(page, (await startGateway(options)).url)).suite;
    expect(await suiteWith({})).toBe("TLS_CHACHA20_POLY1305_SHA256");
    expect(await suiteWith({ suites: ["TLS_AES_128_GCM_SHA256"] })).toBe("TLS_AES_128_GCM_SHA256");
  });

  test("runs in a module worker, with 0-RTT", async () => {
    const [page, gateway] = [await newTab(), await startGateway()];
    const report = await page.evaluate(
      (url) =>
        new Promise((resolve, reject) => {
          const worker = new Worker("/worker.js", { type: "module" });
          worker.onmessage = ({ data }) => resolve(data);
          worker.onerror = ({ message }) => reject(new Error(message));
          worker.postMessage({ url, credentialFile });
        }),
      gateway.url,
    );
    expect(report).toEqual([
      { reply: "first", peer: "gateway", mode: "full" },
      { reply: "second", peer: "gateway", mode: "ticket" },
    ]);
  });

  test("gets a message of 16 MiB back, and refuses to send a larger one", async () => {
    const page = await newTab();
    await connectTab(page, (await startGateway()).url);
    const result = await page.evaluate(async (size) => {
      const refusal = await connection.send(new Uint8Array(size + 1)).catch(describeError);
      const sent = randomBytes(size);
      await connection.send(sent);
      return { refusal, isSame: areEqual((await connection.receive()).data, sent) };
    }, 16 * MIB);
    expect(result).toMatchObject({ refusal: { code: "message-too-large" }, isSame: true });
  });

  test("waits in send while the gateway does not read, and loses nothing", async () => {
    const [page, gateway] = [await newTab(), await startManualGateway()];
    await connectTab(page, gateway.url);
    const served = await gateway.next();
    // Far more than the socket buffers on the way can hold.
    const limit = 128;
    await page.evaluate(
      ([limit, size]) => {
        Object.assign(globalThis, { sent: 0, enough: false });
        (async () => {
          for (; sent < limit && !enough; sent++) await connection.send(new Uint8Array(size).fill(sent));
          await connection.close();
        })();
      },
      [limit, MIB],
    );

    let sent = 0;
    for (let before; sent === 0 || sent !== before; ) {
      await setTimeout(700);
      [before, sent] = [sent, await page.evaluate(() => globalThis.sent)];
    }
    expect(sent).toBeLessThan(limit);

    await page.evaluate(() => {
      globalThis.enough = true;
    });
    const received = [];
    for await (const { bytes } of served) received.push([bytes.at(-1), bytes.length]);
    expect(received.length).toBeGreaterThan(sent);
    expect(received).toEqual(Array.from({ length: await page.evaluate("sent") }, (_, i) => [i, MIB]));
  });

  test("is ended with queue-full if it never reads", async () => {
    const page = await newTab();
    const gateway = await startGateway({}, async (connection) => {
      for (let i = 0; i < 256; i++) await connection.send(new Uint8Array(MIB / 16));
    });
    const error = await page.evaluate(
      async (url) => describeError((await (await dial(url, { closeTimeoutMs: 300 })).closed).error),
      gateway.url,
    );
    expect(error).toMatchObject({ isItlsError: true, code: "queue-full" });
    await expect.poll(() => gateway.connections.size, PATIENT).toBe(0);
  });

  test("pipes Web Streams through a connection with ALPN", async () => {
    const page = await newTab();
    const gateway = await startGateway({ alpn: "echo" }, ({ readable, writable }) =>
      readable.pipeTo(writable),
    );
    await connectTab(page, gateway.url, { alpn: ["other", "echo"] });
    const result = await page.evaluate(async (size) => {
      const sent = randomBytes(size);
      const echoed = await new Response(new Blob([sent]).stream().pipeThrough(connection)).arrayBuffer();
      const { error } = await connection.closed;
      return { alpn: connection.alpn, isSame: areEqual(new Uint8Array(echoed), sent), error };
    }, 3 * MIB);
    expect(result).toEqual({ alpn: "echo", isSame: true, error: undefined });
  });

  test("lives on the gateway's pings while its own timers are stalled", async () => {
    const page = await newTab();
    const liveness = { intervalMs: 100, timeoutMs: 4000 };
    const gateway = await startGateway({ liveness });
    const proxy = await startProxy(gateway.url);
    await page.clock.install({ time: Date.now() - 60_000 });
    await page.clock.pauseAt(Date.now());
    await connectTab(page, proxy.url);
    await page.evaluate(() => {
      globalThis.hasTimerFired = false;
      globalThis.setTimeout(() => Object.assign(globalThis, { hasTimerFired: true }), 1);
    });

    // The page sends nothing of its own, so whatever goes up is a pong.
    const [{ up }] = proxy.sessions;
    const before = up.length;
    await setTimeout(liveness.intervalMs + liveness.timeoutMs + 500);
    await expect.poll(() => up.length - before, PATIENT).toBeGreaterThan(2);
    expect(await page.evaluate(() => hasTimerFired)).toBe(false);

    // When the timers come back, long overdue, they must not take the stall for a dead gateway.
    await page.clock.fastForward(120_000);
    const reply = await page.evaluate(async () => {
      await connection.send("still here");
      return { hasTimerFired, text: (await connection.receive()).text() };
    });
    expect(reply).toEqual({ hasTimerFired: true, text: "still here" });
  });
});

describe("errors in Chromium", { timeout: 60_000 }, () => {
  const failureOf = (page, url, options) =>
    page.evaluate(([url, options]) => dial(url, options).catch(describeError), [url, options]);

  test("a gateway with another name", async () => {
    const [page, gateway] = [await newTab(), await startGateway()];
    const problems = watchProblems(page);
    const error = await failureOf(page, gateway.url, { peer: "printer" });
    expect(error).toMatchObject({ isItlsError: true, code: "wrong-name" });
    expect(problems).toEqual([]);
  });

  test("a URL that is no gateway", async () => {
    const page = await newTab();
    const url = `ws://127.0.0.1:${await serve(createServer((_request, response) => response.end("Hello")))}`;
    expect(await failureOf(page, url)).toEqual({
      isItlsError: true,
      code: "connect-failed",
      retryable: true,
      message: expect.stringMatching(`${url}.* is no iTLS gateway`),
    });
    expect(await failureOf(page, url.replace("ws:", "tcp:"))).toMatchObject({ code: "unsupported" });
  });

  test("a WebSocket server that speaks something else", async () => {
    const page = await newTab();
    const server = createServer();
    new WebSocketServer({ server }).on("connection", (socket) => socket.send("Hello"));
    const error = await failureOf(page, `ws://127.0.0.1:${await serve(server)}`);
    expect(error).toMatchObject({ isItlsError: true, code: "not-itls" });
  });

  test("a Content-Security-Policy that forbids WebAssembly", async () => {
    const page = await newTab(await startSite({ "Content-Security-Policy": "script-src 'self'" }));
    expect(await failureOf(page, (await startGateway()).url)).toMatchObject({
      code: "unsupported",
      message: expect.stringContaining("'wasm-unsafe-eval' in script-src"),
    });
  });
});

describe("a gateway in Chromium", { timeout: 60_000 }, () => {
  test("serves streams inside the page, with 0-RTT", async () => {
    const page = await newTab();
    const problems = watchProblems(page);
    const visits = await page.evaluate(async () => {
      const authority = await itls.Authority.create({ domain: "page.example" });
      const credential = await authority.issue("sensor-1");
      const gateway = itls.createGateway(
        { credential: await authority.issue("gateway", { role: "server" }), authorize: (peer) => peer.name },
        async (connection) => {
          for await (const { data, early } of connection) {
            await connection.send(`${data} from ${connection.context}, early: ${early}`);
          }
        },
      );

      const visits = [];
      for (const data of ["first", "second"]) {
        const [up, down] = [new TransformStream(), new TransformStream()];
        gateway.accept({ readable: up.readable, writable: down.writable });
        const stream = { readable: down.readable, writable: up.writable };
        const connection = await itls.connect(stream, { credential, peer: "gateway", earlyData: { data } });
        visits.push((await connection.receive()).data);
        await connection.close();
      }
      await gateway.close();
      return visits;
    });
    expect(visits).toEqual(["first from sensor-1, early: false", "second from sensor-1, early: ticket"]);
    expect(problems).toEqual([]);
  });
});
