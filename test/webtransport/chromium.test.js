import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openTab, useChromium, watchProblems } from "../browser/chromium.js";
import { spawnProgram } from "../examples/programs.js";
import { startGateway } from "../support/fixtures.js";
import { udpSocket, withPort } from "../support/udp-proxy.js";
import { bare, PORTS, urlOf } from "./support.js";

const newProfile = useChromium();
const newTab = async () => openTab(await newProfile());

// It waits out QUIC's idle timeout of 30 s, while the other tests run.
let vanishing;
beforeAll(() => {
  vanishing = spawnProgram("test/webtransport/vanishing.js");
});
afterAll(() => vanishing.stop());

async function echoWithFacts(connection) {
  for await (const { data, early } of connection) {
    await connection.send(`${data} ${early} ${connection.carrier}`);
  }
}

/** Connects twice, with early data and one more message each time. */
function visitTwice(page, target, options) {
  return page.evaluate(
    async ([target, options]) => {
      const visit = async () => {
        const connection = await dial(target, {
          ...options,
          earlyData: { data: "first", idempotent: false },
        });
        const replies = [(await connection.receive()).data];
        await connection.confirmed;
        await connection.send("second");
        replies.push((await connection.receive()).data);
        await connection.close();
        return [connection.handshake.earlyData, ...replies];
      };
      return [await visit(), await visit()];
    },
    [target, options],
  );
}

const visitsOver = (carrier) => [
  ["none", `first false ${carrier}`, `second false ${carrier}`],
  ["accepted", `first ticket ${carrier}`, `second false ${carrier}`],
];

describe("Chromium over WebTransport", { timeout: 60_000 }, () => {
  test("prefers it, and reconnects with 0-RTT", async () => {
    const [page, gateway] = [await newTab(), await startGateway(PORTS, echoWithFacts)];
    const problems = watchProblems(page);
    expect(await visitTwice(page, gateway.urls, { headStartMs: 20_000 })).toEqual(visitsOver("webtransport"));
    expect(problems).toEqual([]);
  });

  test("exchanges datagrams, and reconnects with 0-RTT", async () => {
    const [page, gateway] = [await newTab(), await startGateway(PORTS, echoWithFacts)];
    const problems = watchProblems(page);
    expect(await visitTwice(page, urlOf(gateway), { datagrams: true })).toEqual(visitsOver("webtransport"));
    expect(problems).toEqual([]);
  });

  test("gets the largest datagram back, and refuses a larger one with the limit", async () => {
    const [page, gateway] = [await newTab(), await startGateway(PORTS)];
    const result = await page.evaluate(async (url) => {
      const connection = await dial(url, { datagrams: true });
      const { reliable, maxMessageSize } = connection;
      const refusal = await connection.send(new Uint8Array(maxMessageSize + 1)).catch(describeError);
      const sent = randomBytes(maxMessageSize);
      await connection.confirmed;
      await connection.send(sent);
      return { reliable, maxMessageSize, refusal, isSame: areEqual((await connection.receive()).data, sent) };
    }, urlOf(gateway));
    expect(result.maxMessageSize).toBeGreaterThan(950);
    expect(result).toMatchObject({
      reliable: false,
      refusal: { code: "message-too-large", message: expect.stringContaining(String(result.maxMessageSize)) },
      isSame: true,
    });
  });

  test("falls back to WebSocket when UDP is blocked", async () => {
    const [page, gateway] = [await newTab(), await startGateway(PORTS, echoWithFacts)];
    const problems = watchProblems(page);
    const blocked = withPort(urlOf(gateway), await udpSocket());
    expect(await visitTwice(page, [gateway.url, blocked], {})).toEqual(visitsOver("websocket"));
    expect(problems).toEqual([]);
  });

  test("gets 4 MiB back whole", async () => {
    const [page, gateway] = [await newTab(), await startGateway(PORTS)];
    const isSame = await page.evaluate(async (url) => {
      const [connection, sent] = [await dial(url), randomBytes(4 * 2 ** 20)];
      await connection.send(sent);
      return areEqual((await connection.receive()).data, sent);
    }, urlOf(gateway));
    expect(isSame).toBe(true);
  });

  test("is told of a foreign origin, a missing hash, and a browser without it", async () => {
    const page = await newTab();
    const url = urlOf(await startGateway({ ...PORTS, origins: "https://dashboard.example" }));
    const failureAt = (url) => page.evaluate((url) => dial(url).catch(describeError), url);
    expect((await failureAt(url)).message).toMatch(/403.*origins/);
    expect((await failureAt(bare(url))).message).toContain("#sha256=");
    await page.evaluate(() => delete globalThis.WebTransport);
    expect(await failureAt(url)).toMatchObject({ code: "unsupported" });
  });
});

test("a gateway outlives a vanished client, but not its application's own rejection", {
  timeout: 90_000,
}, async () => {
  expect(await vanishing.exited).toEqual({
    stdout: "connection-lost\nThe silent one is still served.\n",
    stderr: expect.stringContaining("The application's own."),
    status: 1,
  });
});
