import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { openTab, useChromium, watchProblems } from "../browser/chromium.js";
import { gatewayKey } from "../support/fixtures.js";
import { feed, newOpener, newSealer } from "./support.js";

const newProfile = useChromium();

test("Chromium seals for Node", { timeout: 60_000 }, async () => {
  const page = await openTab(await newProfile());
  const problems = watchProblems(page);
  const [message, ...packets] = await page.evaluate(async () => {
    const credential = await itls.ItlsCredential.import(credentialFile);
    const sealer = itls.createSealer({ credential, peer: "gateway", ephemeral: true });
    const writer = sealer.writer();
    return [sealer.seal("21.5 °C"), ...["a", "b"].flatMap((sample) => writer.write(sample)), ...writer.end()];
  });
  const opener = await newOpener();
  expect(await opener.open(message)).toMatchObject({ data: "21.5 °C", peer: { name: "sensor-17" } });
  expect([(await feed(opener.reader(), packets)).data, problems]).toEqual([["a", "b"], []]);
});

test("Chromium opens for Node, and still refuses replays after a reload", { timeout: 60_000 }, async () => {
  const page = await openTab(await newProfile());
  const sealer = newSealer();
  const packets = [sealer.seal("message"), ...sealer.writer({ samplesPerTag: 1 }).write("sample")];
  const open = (isNew) =>
    page.evaluate(
      async ({ file, isNew, packets: [message, header, sample] }) => {
        const credential = await itls.ItlsCredential.import(file);
        const opener = itls.createOpener({ credential, store: new itls.IndexedDbStore() });
        if (isNew) await opener.acceptEarlierMessages();
        const reader = opener.reader();
        await reader.read(header);
        const results = await Promise.allSettled([opener.open(message), reader.read(sample)]);
        return results.map(({ value, reason }) => reason?.code ?? (value.samples?.[0] ?? value).data);
      },
      { file: gatewayKey.export(), isNew, packets },
    );
  expect(await open(true)).toEqual(["message", "sample"]);
  await page.reload();
  expect(await open(false)).toEqual(["replayed", "replayed"]);
});

test.each([
  ["connect", []],
  ["createSealer", ["itls_onepass_seal"]],
  ["createOpener", ["itls_onepass_seal", "acceptEarlierMessages"]],
])("a page that imports %s bundles only %j", { timeout: 60_000 }, async (name, expected) => {
  const resolveDir = fileURLToPath(new URL("../../dist", import.meta.url));
  const { outputFiles } = await build({
    stdin: { contents: `export { ${name} } from "./index.js";`, resolveDir },
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
    logLevel: "error",
  });
  const marks = ["itls_onepass_seal", "acceptEarlierMessages"];
  expect(marks.filter((mark) => outputFiles[0].text.includes(mark))).toEqual(expected);
});
