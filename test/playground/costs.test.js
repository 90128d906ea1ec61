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
  const {
    page,
    texts,
    press,
    download,
    chooseFile: openSaved,
    setting,
    expectSound,
  } = await open("?view=costs", { permissions });
  const verdict = () => expect.poll(async () => (await texts(".answer h3"))[0], PATIENT);

  await page.locator(".answer").waitFor({ timeout: 240_000 });
  const saved = await download("Save the run");
  const measured = checkCosts(JSON.parse(saved.text));
  expect([saved.name, await texts("#advice .problem")]).toEqual(["itls-costs-stream.json", []]);
  expect(measured.handshakes.map(({ id }) => id)).toEqual(HANDSHAKE_IDS.filter((id) => !id.includes("dtls")));
  expect(await texts('[aria-label="CPU time"] tbody th')).toContain("TLS, mutual RSA-4096");

  const needs = ["Hidden client", "Post-quantum secrecy"].map((name) =>
    page.getByLabel(name, { exact: true }),
  );
  for (const need of needs) await need.check();
  await verdict().toMatch(/, post-quantum\.$/);
  expect((await texts(".snippet code"))[0]).toContain('postQuantum: "require"');
  for (const need of needs) await need.uncheck();

  await press("Measure again");
  await press("Cancel");
  await page.getByText("Cancelled.").waitFor();
  await openSaved("{}");
  await page.getByText("“chosen.json” is not the output of itls cost").waitFor();
  await openSaved(JSON.stringify(known));
  await expect.poll(() => texts('[aria-label="CPU time"] tbody th'), PATIENT).toContain(MARKUP);
  await verdict().toBe("Use iTLS, resumed (compact).");
  expect(await texts("#notes p")).toEqual([]);
  expect(await texts("#advice .problem")).toEqual([
    expect.stringMatching(/partial: it has 4 of the \d+ modes and 1 of the 5 ciphers/),
  ]);
  expect((await download("Save the run")).name).toMatch(/-partial\.json$/);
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
  await verdict().toBe("Nothing here gives “Hidden client”.");
});
