import { join } from "node:path";
import { expect, test } from "vitest";
import { watchProblems } from "../browser/chromium.js";
import { openFirefox } from "../browser/firefox.js";
import { GCM, knownCosts } from "../lab/known-costs.js";
import { scratchFolder } from "../scripts/scratch.js";
import { sensorKey, startGateway } from "../support/fixtures.js";
import { overlappingLabels, PATIENT, startFileServer } from "./page.js";

test("every view of the playground works in Firefox", { timeout: 300_000 }, async () => {
  const costs = await knownCosts({ handshakes: ["tls-psk-dhe"], suites: [GCM] });
  const folder = scratchFolder({ "key.json": sensorKey.export(), "costs.json": JSON.stringify(costs) });
  const [site, page] = [await startFileServer(), await openFirefox()];
  const problems = watchProblems(page);
  page.setDefaultTimeout(PATIENT.timeout);
  const texts = (selector) =>
    expect.poll(() => page.$$eval(selector, (all) => all.map(({ textContent }) => textContent)), PATIENT);
  const click = (tag, text) => page.locator(`::-p-xpath(//*[local-name()="${tag}"][.="${text}"])`).click();
  const chooseFile = async (name) => (await page.$("[type=file]")).uploadFile(join(folder, name));
  const isDrawn = (canvas) => canvas.getContext("2d").getImageData(0, 0, 300, 300).data.some(Boolean);

  await page.goto(`${site}?contenders=itls-pq,tls-p256`);
  await texts("#verdict").toEqual([expect.stringContaining(" wins in ")]);
  await page.waitForSelector('[aria-busy="false"]');
  expect(await page.evaluate(overlappingLabels)).toEqual([]);
  await click("tspan", "Certificate");
  await texts(".message h3").toContain("Certificate");
  await click("button", "Close");
  await click("a", "Bytes");
  await texts(".sizes h3").toHaveLength(2);
  await page.evaluate(() => history.back());
  await texts("#verdict").toHaveLength(1);

  for (const view of ["sweeps&figure=4", "loss&compute=0&pathMtu=1500"]) {
    await page.goto(`${site}?view=${view}&seeds=1`);
    await texts("#sweep-status").toEqual([expect.stringMatching(/^Done/)]);
    await expect.poll(() => page.$eval("canvas", isDrawn), PATIENT).toBe(true);
  }

  await click("a", "Costs");
  await chooseFile("costs.json");
  await texts(".answer h3").toEqual(["Use PSK TLS with X25519."]);

  await click("a", "Try to break it");
  await texts(".matrix tbody tr:first-child button").toEqual([...Array(5).fill("✓ Held"), "✕ Broken"]);

  await page.goto(`${site}?view=delivery`);
  await texts(".delivery td:last-child").toContain("✓ yes");

  await page.goto(`${site}?view=live&gateway=${(await startGateway()).url}`);
  await chooseFile("key.json");
  await click("button", "Connect");
  await texts(".lane h3").toEqual(["Connection 1 full, 1-RTT"]);
  await click("button", "Reconnect with 0-RTT");
  await texts(".lane h3").toContain("Connection 2 ticket, 0-RTT");
  expect(problems).toEqual([]);
});
