import { describe, expect, test } from "vitest";
import { startDemo } from "../examples/programs.js";
import { closedPort, sensorKey, startGateway } from "../support/fixtures.js";
import { PATIENT, usePlayground } from "./page.js";

const open = usePlayground();

const A_TIME = expect.stringMatching(/^[\d.]+ m?s$/);

/** Live, with a credential chosen. `call` presses a button, and gives the problem that is then shown. */
async function openLive(address = "?view=live", options = undefined) {
  const tab = await open(address, options);
  await tab.chooseFile(sensorKey.export());
  async function call(button = "Connect") {
    await tab.press(button);
    await tab.settled();
    return (await tab.texts("#live-problem"))[0];
  }
  return { ...tab, call };
}

describe("Live in Chromium", { timeout: 240_000 }, () => {
  test("traces the demo's gateway with one click, and reconnects with 0-RTT", async () => {
    const demo = await startDemo("--port=0");
    const [address] = await demo.printed(/http:\S+\/playground\//);
    const { page, texts, type, press, call, settled, expectSound } = await openLive(`${address}?view=live`);
    await press("Connect to the demo's gateway");
    await settled();
    expect(await texts(".lane h3")).toEqual(["Connection 1 full, 1-RTT"]);
    // A ticket ends with the demo's hour, so one reconnect in a while is a full handshake.
    const reconnect = async () => {
      await press("Reconnect with 0-RTT");
      await settled();
      return (await texts(".lane h3")).at(-1);
    };
    await expect.poll(reconnect, PATIENT).toMatch(/ticket, 0-RTT$/);
    await expectSound();

    await page
      .getByRole("button", { name: /^ServerHello/ })
      .last()
      .press("Enter");
    expect(await texts('[data-field="status"] code')).toEqual(["01"]);
    expect(await texts(".keys b")).toContain("SERVER_HANDSHAKE_TRAFFIC_SECRET");
    await press("Close");

    const { url } = await startGateway({ postQuantum: "require" });
    await type("Gateway URL", url.replace("127.0.0.1", "localhost"));
    expect(await call()).toMatch(/insist on post-quantum secrecy\.$/);
    for (const choice of ["Post-quantum", "Name in the clear"]) await page.getByLabel(choice).check();
    expect(await call()).toBe("");
    expect(await texts(".lane header p:last-child")).toEqual(["Name in the clear, post-quantum"]);
    expect(await texts(".headline")).toEqual([A_TIME]);

    await page.getByRole("button", { name: /^ClientHello/ }).press("Enter");
    expect(await texts('[data-field="name"] q')).toEqual(["sensor-17"]);
    await press("Close");

    await page.getByRole("link", { name: "Live dashboard" }).click();
    expect(await page.getByRole("link", { name: /playground/ }).evaluate(({ href }) => href)).toBe(address);
  });

  test("as a static page, takes a gateway and a credential file that stays in the page", async () => {
    const { page, texts, type, chooseFile, call, setting, problems } = await openLive();
    const gateway = await startGateway({ origins: [new URL(page.url()).origin] });
    const requests = [];
    page.on("request", (request) => request.url().endsWith("/icon.svg") || requests.push(request.url()));
    const connectWith = async (text, encoding) => {
      await chooseFile(text, encoding);
      return call();
    };
    await type("Gateway URL", gateway.url);
    expect(await connectWith("not a key")).toMatch(/credential/i);
    await type("Gateway's name", "another");
    expect(await connectWith(sensorKey.export())).toMatch(/another/);
    // As PowerShell saves it.
    expect(await connectWith(`\ufeff${sensorKey.export()}`, "utf16le")).toMatch(/another/);
    await type("Gateway's name", "");
    expect(await connectWith(sensorKey.export())).toBe("");
    expect(await texts(".ends span")).toEqual(["sensor-17", "gateway"]);
    expect(await texts(".headline")).toEqual([A_TIME]);

    await setting("peer").toBe(null);
    expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({
      view: "live",
      gateway: gateway.url,
    });
    expect(await page.getByText("demo's gateway").count()).toBe(0);
    expect([...requests, ...problems]).toEqual([]);
  });

  test("always connects to what the form says", async () => {
    const { page, texts, call } = await openLive();
    const [first, second] = [await startGateway(), await startGateway()];
    const url = page.getByLabel("Gateway URL");
    await url.fill(first.url);
    expect(await call()).toBe("");

    await url.fill("localhost:8443");
    expect(await texts(".lane")).toEqual([]);
    for (const button of ["Connect", "Reconnect with 0-RTT"])
      expect(await call(button)).toBe("Correct “Gateway URL” first.");
    await url.fill(`ws://127.0.0.1:${await closedPort()}`);
    expect(await call("Reconnect with 0-RTT")).toMatch(/^No WebSocket opened/);
    expect(await texts(".lane")).toEqual([]);

    // The button must stay under the pointer while the box loses the focus.
    await url.fill("bad");
    await url.press("Enter");
    await url.fill(` ${second.url} `);
    const button = page.getByRole("button", { name: "Connect", exact: true });
    const before = await button.boundingBox();
    await url.blur();
    expect(await button.boundingBox()).toEqual(before);
    expect(await call("Reconnect with 0-RTT")).toBe("");
    expect(await texts(".lane header")).toEqual([expect.stringContaining(new URL(second.url).origin)]);
  });

  test("shows the handshake and “No reply” for a gateway that never answers", async () => {
    // The page's ten seconds of patience are cut short.
    const prepare = (page) =>
      page.addInitScript(() => {
        const { timeout } = AbortSignal;
        AbortSignal.timeout = () => timeout.call(AbortSignal, 200);
      });
    const { texts, type, call } = await openLive("?view=live", { prepare });
    const gateway = await startGateway({}, async (connection) => {
      for await (const _message of connection) await new Promise(() => {});
    });
    await type("Gateway URL", gateway.url);
    expect(await call()).toBe("");
    expect(await texts(".headline")).toEqual(["No reply"]);
    expect((await texts(".caption text")).join()).toMatch(/ClientHello.*ServerHello/);
    expect((await texts(".caption text")).join()).not.toContain("Reply");
  });

  test("says so when the site's Content-Security-Policy forbids the gateway", async () => {
    const prepare = (page) =>
      page.route("**/?view=live", async (route) => {
        const headers = { "Content-Type": "text/html", "Content-Security-Policy": "connect-src 'self'" };
        await route.fulfill({ response: await route.fetch(), headers });
      });
    const { type, call } = await openLive("?view=live", { prepare });
    await type("Gateway URL", (await startGateway()).url);
    expect(await call()).toContain("Content-Security-Policy");
  });
});

test("Delivery shows readings that are dropped, sent again and acknowledged", {
  timeout: 240_000,
}, async () => {
  const { page, texts, press, go, expectSound } = await open("?view=delivery");
  const column = (n) => expect.poll(() => texts(`.delivery td:nth-of-type(${n})`), PATIENT);
  await column(3).toContain("✓ yes");
  await press("Drop acknowledgements");
  await page
    .getByRole("row", { name: /once once not yet$/ })
    .first()
    .waitFor();
  await press("Crash the gateway");
  await press("Drop acknowledgements");
  await column(2).toContain("twice, marked");
  expect((await texts("#delivery-summary"))[0]).toMatch(
    /[1-9]\d* sent again, [1-9]\d* delivered again, 0 lost/,
  );
  await expectSound();

  const first = await page.getByRole("row", { name: /^#1 / }).elementHandle();
  await go("Live");
  await go("Delivery");
  expect(await first.evaluate(({ isConnected }) => isConnected)).toBe(false);
  await column(3).toContain("✓ yes");
});
