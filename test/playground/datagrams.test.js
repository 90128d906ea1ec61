import { describe, expect, test } from "vitest";
import { sweepLoss } from "../../ts/lab/index.js";
import { PATIENT, usePlayground } from "./page.js";

const open = usePlayground();

describe("Datagrams in Chromium", { timeout: 240_000 }, () => {
  test("plots time and bytes against loss for the three strategies, as Node computes them", async () => {
    const { page, texts, download, expectCharts, expectSound } = await open(
      "?view=loss&seeds=2&compute=3000&disorder=10",
    );
    await page.getByText("Done: 21 points, 2 seeds each.").waitFor();
    await expectCharts();
    expect((await texts(".legend li")).slice(0, 3)).toEqual(["Adaptive", "Every 100 ms", "1 s, doubling"]);

    const [header, ...rows] = (await download("Export CSV")).text.trimEnd().split("\r\n");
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

  test("says that a race was stopped, draws no reply that never came, and abandons it for the next", async () => {
    // The test counts the races that the worker finishes.
    const prepare = (page) =>
      page.addInitScript(() => {
        globalThis.answers = [];
        globalThis.Worker = class extends Worker {
          constructor(...options) {
            super(...options);
            this.addEventListener("message", ({ data }) => answers.push(data.kind));
          }
        };
      });
    const query = "?contenders=dtls-p256&link=lora&retransmission=aggressive";
    const { page, texts, settled } = await open(query, { prepare });
    await expect.poll(() => texts(".headline"), PATIENT).toEqual(["Stopped"]);
    const [lane] = await texts(".lane");
    await page.getByLabel("LAN", { exact: true }).check();
    expect(lane).toMatch(/Stopped after [\d.]+ s, at the limit of 3,000 datagrams/);
    expect(lane).not.toContain("Reply");
    await settled();
    expect(await texts(".headline")).toEqual([expect.stringMatching(/^[\d.]+ m?s$/)]);
    expect((await page.evaluate("answers")).filter((kind) => kind !== "progress")).toEqual([
      "abandoned",
      "result",
    ]);
  });
});
