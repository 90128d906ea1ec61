import { PAPER_METHOD, PAPER_RUNS, PAPER_VALUES, pointsIn } from "itls/lab";
import { describe, expect, test } from "vitest";
import { MARKUP, PATIENT, usePlayground } from "./page.js";

const open = usePlayground();

describe("Sweeps and attacks in Chromium", { timeout: 240_000 }, () => {
  test("cancels a sweep, runs the paper's method, and exports it", async () => {
    const { page, texts, press, download, expectCharts, expectSound } = await open(
      "?view=sweeps&figure=6&seeds=10000&client=%3D1%2B1",
    );
    await page.waitForFunction(() => document.querySelector("progress").value > 0);
    await press("Cancel");
    await page.getByText(/^Cancelled after \d+ of 72 points/).waitFor();
    await expect.poll(() => page.workers(), PATIENT).toEqual([]);
    expect(await download("Export CSV")).toEqual({
      name: "itls-figure-6-partial.csv",
      text: expect.stringMatching(/,partial\r\n.*,\d+ of 72 points\r\n/),
    });

    await page.getByLabel("5: latency").check();
    await page.getByLabel("The paper's", { exact: true }).check();
    await page.getByText(`Done: ${pointsIn(5)} points, ${PAPER_RUNS} seeds each.`).waitFor();
    const published = PAPER_VALUES.filter(({ figure }) => figure === 5).map(({ ms }) => ms);
    const shown = await texts('[aria-label="Beside the paper"] td:last-child');
    expect(shown.map((text) => Number(text.replace(",", "")))).toEqual(published);
    await expectCharts();

    const [header, ...rows] = (await download("Export CSV")).text.trimEnd().split("\r\n");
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
    await expectCharts();
  });

  test("says where each mode loses, with the chosen secret and bit", async () => {
    const query = new URLSearchParams({ view: "attacks", secret: MARKUP });
    const { page, texts, type, settled, expectSound } = await open(`?${query}`);
    await settled();
    const losses = await texts("#losses h3");
    const isNamed = (title) => title.endsWith("name the device");
    expect(losses.filter(isNamed)).toHaveLength(5);
    expect(losses.filter((title) => !isNamed(title))).toEqual([
      "iTLS, first contact: replay elsewhere",
      "iTLS, first contact: steal the key later",
      "TLS 1.3, PSK, 1-RTT: steal the key later",
      "TLS 1.3, PSK, 0-RTT: replay elsewhere",
      "TLS 1.3, PSK, 0-RTT: steal the key later",
    ]);
    expect(await texts("#losses q")).toEqual(losses.map((title) => (isNamed(title) ? "sensor-17" : MARKUP)));

    await page
      .getByRole("row", { name: /^iTLS, ticket/ })
      .getByRole("button")
      .nth(2)
      .press("Enter");
    expect(await texts("#attack-detail code")).toContain("authentication-failed");
    await page
      .getByRole("row", { name: /^iTLS, hidden name, ticket/ })
      .getByRole("button")
      .last()
      .click();
    expect(await texts("#attack-detail .held p")).toEqual([
      expect.stringContaining("nowhere in the recording"),
    ]);
    for (const cell of await page.locator("td:nth-child(5) .verdict").all()) {
      await cell.dispatchEvent("click");
      expect((await texts("#attack-detail"))[0]).not.toMatch(/in trust|peer: |\bca\b|psk\./);
    }
    await page
      .getByRole("row", { name: /^iTLS, ticket/ })
      .getByRole("button")
      .nth(2)
      .click();
    // This bit is in the record's legacy version, which a receiver ignores.
    await type("The bit to flip", "23");
    await settled();
    expect(await texts("#attack-detail q")).toEqual([MARKUP]);
    await expectSound();
  });

  test("keeps PSK's line on a log chart when the clock steps by a millisecond", async () => {
    const coarse =
      "{ const now = performance.now.bind(performance); performance.now = () => Math.floor(now()); }";
    const prepare = (page) =>
      page.context().route("**/worker.js", async (route) => {
        const response = await route.fetch();
        await route.fulfill({ response, body: coarse + (await response.text()) });
      });
    const { page, download } = await open("?view=sweeps&figure=6&seeds=1", { prepare });
    await page.getByText(/^Done/).waitFor();
    expect(await page.workers()[0].evaluate(() => performance.now() % 1)).toBe(0);
    const [header, ...rows] = (await download("Export CSV")).text.split("\r\n");
    const fromEnd = header.split(",").indexOf("median") - header.split(",").length;
    const medians = rows
      .filter((row) => row.includes(",tls-psk,"))
      .map((row) => Number(row.split(",").at(fromEnd)));
    expect(medians).toHaveLength(18);
    expect(Math.min(...medians)).toBeGreaterThan(0);
  });

  test("finishes without its charts if they cannot be downloaded, and gets them at the next run", async () => {
    const prepare = (page) => page.route("**/charts.js*", (route) => route.abort());
    const { page, texts, press, expectCharts } = await open("?view=sweeps&figure=4", { prepare });
    await page.getByText(/^Done/).waitFor();
    await page.getByText("The charts could not be downloaded.").waitFor();
    expect(await texts('[aria-label="Every point"] tbody th')).toHaveLength(pointsIn(4));

    await page.unrouteAll();
    await page.getByText("Every point").click();
    await press("Run again");
    await expectCharts();
    await page.getByText(/^Done/).waitFor();
    expect((await texts(".problem")).join("")).toBe("");
    expect(await page.locator("details[open]").count()).toBe(1);
  });
});
