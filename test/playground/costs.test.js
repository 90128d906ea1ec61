import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { advise, checkCosts, HANDSHAKE_IDS, LINK_PRESETS } from "../../ts/lab/index.js";
import { GCM, knownCosts } from "../lab/known-costs.js";
import { MARKUP, PATIENT, usePlayground } from "./page.js";

const open = usePlayground();

test("Costs measures in a worker, saves the run, and advises from a saved one", {
  timeout: 300_000,
}, async () => {
  const handshakes = ["tls-psk", "tls-psk-dhe", "itls-resumed", "dtls-psk", "one-pass"];
  const known = await knownCosts({ handshakes, suites: [GCM] });
  known.handshakes[0].title = MARKUP;
  const permissions = ["clipboard-read", "clipboard-write"];
  const { page, texts, press, setting, expectSound } = await open("?view=costs", { permissions });
  const verdict = () => expect.poll(async () => (await texts(".answer h3"))[0], PATIENT);
  const openSaved = (text) =>
    page
      .locator("[type=file]")
      .setInputFiles({ name: "run.json", mimeType: "text/plain", buffer: Buffer.from(text) });

  await page.locator(".answer").waitFor({ timeout: 240_000 });
  const [download] = await Promise.all([page.waitForEvent("download"), press("Save the run")]);
  const measured = checkCosts(JSON.parse(await readFile(await download.path(), "utf8")));
  expect(measured.handshakes.map(({ id }) => id)).toEqual(HANDSHAKE_IDS.filter((id) => !id.includes("dtls")));
  expect(await texts('[aria-label="CPU time"] tbody th')).toContain("TLS, mutual RSA-4096");

  await press("Measure again");
  await press("Cancel");
  await page.getByText("Cancelled.").waitFor();
  await openSaved("{}");
  await page.getByText("“run.json” is not the output of itls cost").waitFor();
  await openSaved(JSON.stringify(known));
  await expect.poll(() => texts('[aria-label="CPU time"] tbody th'), PATIENT).toContain(MARKUP);
  await verdict().toBe("Use iTLS, resumed (compact).");
  await press("Copy the options");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const { code } = advise(known, { link: LINK_PRESETS["nb-iot"].link }).choice;
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(code);

  await page.getByLabel("The server").check();
  await page.getByLabel("Forward secrecy", { exact: true }).uncheck();
  await verdict().toBe("Use PSK TLS.");
  await setting("needs").toBe("client-authentication,replay-protection,full-strength");
  await expectSound();
  await page.getByLabel("Datagrams").check();
  await verdict().toBe("Use PSK DTLS.");
  await page.getByLabel("One way").check();
  await verdict().toBe("Use one-pass messages.");
  await expectSound();
  await page.getByLabel("Hidden client").check();
  await verdict().toBe("Nothing here gives hidden-client.");
});
