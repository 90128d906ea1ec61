import { readFile } from "node:fs/promises";
import { PAPER_METHOD, PAPER_RUNS, PAPER_VALUES, pointsIn } from "itls/lab";
import { describe, expect, test } from "vitest";
import { startDemo } from "../examples/programs.js";
import { sensorKey, startGateway } from "../support/fixtures.js";
import { MARKUP, PATIENT, usePlayground } from "./page.js";

const open = usePlayground();

describe("Sweeps, attacks and Live in Chromium", { timeout: 240_000 }, () => {
  test("cancels a sweep, runs the paper's method, and exports it", async () => {
    const { page, texts, press, expectSound } = await open(
      "?view=sweeps&figure=6&seeds=10000&client=%3D1%2B1",
    );
    await page.waitForFunction(() => document.querySelector("progress").value > 0);
    await press("Cancel");
    await page.getByText(/^Cancelled after \d+ of 72 points/).waitFor();
    await expect.poll(() => page.workers(), PATIENT).toEqual([]);

    await page.getByLabel("5: latency").check();
    await page.getByLabel("The paper's", { exact: true }).check();
    await page.getByText(`Done: ${pointsIn(5)} points, ${PAPER_RUNS} seeds each.`).waitFor();
    const published = PAPER_VALUES.filter(({ figure }) => figure === 5).map(({ ms }) => ms);
    const shown = await texts('[aria-label="Beside the paper"] td:last-child');
    expect(shown.map((text) => Number(text.replace(",", "")))).toEqual(published);
    const isDrawn = (canvas) => canvas.getContext("2d").getImageData(0, 0, 300, 300).data.some(Boolean);
    expect(await page.locator("canvas").last().evaluate(isDrawn)).toBe(true);

    const [download] = await Promise.all([page.waitForEvent("download"), press("Export CSV")]);
    const [header, ...rows] = (await readFile(await download.path(), "utf8")).trimEnd().split("\r\n");
    expect(header).toMatch(/^figure,mtu,.*,median,p95,mean,.*,paper_mean$/);
    expect(rows).toHaveLength(pointsIn(5));
    expect(rows[0]).toContain(`,itls-full,${PAPER_METHOD.scheme},${PAPER_METHOD.suite},'=1+1,gateway,`);
    await expectSound();

    await page.getByLabel("8: 0-RTT").check();
    await page.getByText(/above 1, iTLS is faster/).waitFor();
    const ratios = () => texts('[aria-label="Every point"] td:last-child');
    await expect
      .poll(async () => (await ratios()).filter((text) => text.endsWith("×")).length, PATIENT)
      .toBe(pointsIn(8));

    await page.getByLabel("4: ideal link").check();
    await page.getByText(`Done: ${pointsIn(4)} points`).waitFor();
    expect(await page.locator("canvas").last().evaluate(isDrawn)).toBe(true);
  });

  test("says where each mode loses, with the chosen secret and bit", async () => {
    const query = new URLSearchParams({ view: "attacks", secret: MARKUP });
    const { page, texts, type, settled, expectSound } = await open(`?${query}`);
    await settled();
    expect(await texts("#losses h3")).toEqual([
      "iTLS, first contact: replay elsewhere",
      "iTLS, first contact: steal the key later",
      "TLS 1.3, PSK, 1-RTT: steal the key later",
      "TLS 1.3, PSK, 0-RTT: replay elsewhere",
      "TLS 1.3, PSK, 0-RTT: steal the key later",
    ]);
    expect(await texts("#losses q")).toEqual(Array(5).fill(MARKUP));

    await page
      .getByRole("row", { name: /^iTLS, ticket/ })
      .getByRole("button")
      .nth(2)
      .press("Enter");
    expect(await texts("#attack-detail code")).toContain("authentication-failed");
    // This bit is in the record's legacy version, which a receiver ignores.
    await type("The bit to flip", "23");
    await settled();
    expect(await texts("#attack-detail q")).toEqual([MARKUP]);
    await expectSound();
  });

  test("traces the demo's gateway with one click, and reconnects with 0-RTT", async () => {
    const demo = await startDemo("--port=0");
    const [address] = await demo.printed(/http:\S+\/playground\//);
    const { page, texts, press, settled, expectSound } = await open(`${address}?view=live`);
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
    expect(await texts('[data-field="name"] q')).toEqual(["gateway"]);
    expect(await texts(".keys b")).toContain("SERVER_HANDSHAKE_TRAFFIC_SECRET");
    await press("Close");

    await page.getByRole("link", { name: "Live dashboard" }).click();
    await page.getByRole("link", { name: /playground/ }).click();
    await settled();
    expect(await texts(".headline")).toHaveLength(4);
  });

  test("as a static page, takes a gateway and a credential file that stays in the page", async () => {
    const { page, texts, type, press, settled, setting, problems } = await open("?view=live");
    const gateway = await startGateway({ origins: [new URL(page.url()).origin] });
    const requests = [];
    page.on("request", (request) => request.url().endsWith("/icon.svg") || requests.push(request.url()));
    const connectWith = async (text, encoding) => {
      const file = { name: "key.json", mimeType: "application/json", buffer: Buffer.from(text, encoding) };
      await page.getByLabel("Credential file").setInputFiles(file);
      await press("Connect");
      await settled();
      return (await texts("#live-problem"))[0];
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
    expect(await texts(".headline")).toEqual([expect.stringMatching(/^[\d.]+ m?s$/)]);

    await setting("peer").toBe(null);
    expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({
      view: "live",
      gateway: gateway.url,
    });
    expect(await page.getByText("demo's gateway").count()).toBe(0);
    expect([...requests, ...problems]).toEqual([]);
  });
});
