// The playground as a whole: its history, its redraws, its errors and its layout on a phone.
import { describe, expect, test } from "vitest";
import { PATIENT, PHONE, usePlayground } from "./page.js";

const open = usePlayground();

/** Whether a tap on the element's middle would reach it, with no scrolling. */
const isInView = (locator) =>
  locator.first().evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

describe("the playground in Chromium", { timeout: 240_000 }, () => {
  test("goes back and forward through its views, each of which keeps its own settings", async () => {
    const { page, go, type } = await open("?contenders=tls-psk&client=pump-3");
    const shows = (title, query) =>
      expect
        .poll(async () => [(await page.title()).split(" · ")[0], new URL(page.url()).search], PATIENT)
        .toEqual([title, query]);
    await page.getByLabel("LAN", { exact: true }).check();
    await go("Bytes");
    await shows("Bytes", "?view=bytes&contenders=tls-psk&link=lan&client=pump-3");
    await page.getByLabel("Wi-Fi").check();
    await page.goBack();
    await shows("Race", "?contenders=tls-psk&link=lan&client=pump-3");
    expect(await page.getByLabel("LAN", { exact: true }).isChecked()).toBe(true);
    await page.goForward();
    await page.getByText("Bytes, message by message").waitFor();

    await go("Sweeps");
    await type("Seeds", "3");
    await shows("Sweeps", "?view=sweeps&seeds=3");
    expect(await page.getByLabel("Client's name").inputValue()).toBe("sensor-17");
    await go("Retransmission");
    await shows("Retransmission", "?view=loss");
    expect(await page.getByLabel("Seeds").inputValue()).toBe("50");
    await go("Sweeps");
    await shows("Sweeps", "?view=sweeps&seeds=3");
  });

  test("keeps the focus through a redraw, and clears an error once the work succeeds", async () => {
    const prepare = (page) => page.context().route("**/worker.js", (route) => route.abort(), { times: 1 });
    const { page, texts, settled } = await open("?contenders=tls-psk", { prepare });
    await page.getByText("The emulator failed. Its code could not be downloaded.").waitFor();
    await page.getByLabel("LAN", { exact: true }).check();
    await settled();
    expect(await texts("#notes p")).toEqual([]);

    await page.getByRole("button", { name: /^ServerHello/ }).focus();
    const before = await page.locator(".lane").elementHandle();
    await page.getByLabel("Wi-Fi").dispatchEvent("click");
    await before.waitForElementState("hidden");
    expect(await page.evaluate(() => document.activeElement.ariaLabel)).toMatch(/^ServerHello/);
  });

  test("on a phone, shows the winner at once, a control with its result, row names and errors", async () => {
    const { page, texts, go, press, settled } = await open(
      "?mtu=9&contenders=itls-hidden-ticket,itls-hidden,tls-p256",
      PHONE,
    );
    await settled();
    const verdict = page.locator("#verdict");
    expect([await isInView(verdict), await isInView(page.locator("#notes span"))]).toEqual([true, true]);

    const [before] = await texts("#verdict");
    await press("Settings");
    const latency = page.getByRole("slider", { name: "Latency" });
    await latency.fill("5");
    await settled();
    expect(await texts("#verdict")).not.toEqual([before]);
    for (const part of [latency, verdict, page.locator(".headline")]) expect(await isInView(part)).toBe(true);

    await go("Bytes");
    await settled();
    await page.locator("#packets td").last().scrollIntoViewIfNeeded();
    expect(await page.locator("#packets .scroller").evaluate(({ scrollLeft }) => scrollLeft)).toBeGreaterThan(
      100,
    );
    expect(await isInView(page.locator("#packets th").last())).toBe(true);

    await go("Live");
    await press("Settings");
    await page.evaluate(() => scrollTo(0, 10_000));
    await press("Connect");
    await settled();
    expect(await isInView(page.getByText("Give the gateway's URL."))).toBe(true);
  });
});
