import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { sweepLoss } from "../../ts/lab/index.js";
import { usePlayground } from "./page.js";

const open = usePlayground();

describe("Datagrams in Chromium", { timeout: 240_000 }, () => {
  test("plots time and bytes against loss for the three strategies, as Node computes them", async () => {
    const { page, texts, press, expectSound } = await open("?view=loss&seeds=2&compute=3000&disorder=10");
    await page.getByText("Done: 21 points, 2 seeds each.").waitFor();
    const isDrawn = (canvas) => canvas.getContext("2d").getImageData(0, 0, 300, 300).data.some(Boolean);
    for (const canvas of await page.locator("canvas").all())
      expect(await canvas.evaluate(isDrawn)).toBe(true);
    expect((await texts(".legend li")).slice(0, 3)).toEqual(["Adaptive", "Every 100 ms", "1 s, doubling"]);

    const [download] = await Promise.all([page.waitForEvent("download"), press("Export CSV")]);
    const [header, ...rows] = (await readFile(await download.path(), "utf8")).trimEnd().split("\r\n");
    const column = (name) => rows.map((row) => Number(row.split(",")[header.split(",").indexOf(name)]));
    const points = [];
    for await (const point of sweepLoss({ seeds: 2, computeMs: 3000, reorder: 0.1, duplicate: 0.1 }))
      points.push(point);
    expect(column("median_ms")).toEqual(points.map(({ timeMs }) => timeMs.median));
    expect(column("median_bytes")).toEqual(points.map(({ bytes }) => bytes.median));
    await expectSound();
  });

  test("races iDTLS beside iTLS, under the chosen strategy, and opens its messages", async () => {
    const query = "?contenders=itls-full,idtls-full&link=lan&latency=150&clientSlowdown=0&serverSlowdown=0";
    const { page, texts, settled, setting, expectSound } = await open(query);
    await settled();
    expect(await texts(".lane h3")).toEqual(["iTLS (sck) 1-RTT", "iDTLS (sck) 1-RTT"]);
    expect(await texts(".headline")).toEqual(["900 ms", "600 ms"]);
    expect(await page.locator(".arrow.resent").count()).toBe(0);
    await page.getByLabel("Every 100 ms").check();
    await setting("retransmission").toBe("aggressive");
    await page.locator(".arrow.resent").first().waitFor({ state: "attached" });

    await page
      .getByRole("button", { name: /^ClientHello/ })
      .last()
      .press("Enter");
    expect(await texts('[data-field="name"] q')).toEqual(["sensor-17"]);
    expect(await texts('[data-field="record_version"] code')).toEqual(["fe fd"]);
    expect(await texts(".hex .about p")).not.toContain("");
    await expectSound();
  });
});
