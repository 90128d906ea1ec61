// The hook of docs/dashboard.md, in a development build of React, whose Strict Mode runs each effect twice.
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { HOOK, serveReadings } from "../package/react-hook.js";
import { sensorKey, startGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { startSite, useChromium } from "./chromium.js";

const newProfile = useChromium();

const APP = `${HOOK}
  import { ItlsCredential } from "itls";
  import { StrictMode } from "react";
  import { createRoot } from "react-dom/client";
  const root = createRoot(document.body.appendChild(document.createElement("div")));
  globalThis.show = (url, file) => {
    const getOptions = async () => ({ credential: await ItlsCredential.import(file), peer: "gateway" });
    root.render(<StrictMode>{url && <Reading url={url} getOptions={getOptions} />}</StrictMode>);
  };`;

test("the hook keeps one connection, follows its URL, and ends with its component", {
  timeout: 120_000,
}, async () => {
  const { outputFiles } = await build({
    stdin: { contents: APP, loader: "jsx", resolveDir: root },
    alias: { itls: join(root, "dist/index.js") },
    jsx: "automatic",
    bundle: true,
    write: false,
    logLevel: "error",
  });
  const page = await (await newProfile()).newPage();
  await page.goto(await startSite());
  await page.addScriptTag({ content: outputFiles[0].text });
  const show = (url, file = sensorKey.export()) =>
    page.evaluate((args) => globalThis.show(...args), [url, file]);
  const shows = (text) => expect.poll(() => page.textContent("output"), PATIENT).toBe(text);
  const visits = [];
  const start = (options) =>
    startGateway(options, (connection) => {
      visits.push(connection);
      return serveReadings(connection);
    });
  const [first, refusing] = [await start(), await start({ authorize: () => false, onError() {} })];

  await show(first.url);
  await shows("21.5 C for sensor-17");
  await show(first.url);
  await page.click("button");
  await shows("refresh 1");
  expect(visits).toHaveLength(1);

  await show(refusing.url);
  await shows("failed access-denied");
  expect((await visits[0].closed).error).toBeUndefined();

  await show(first.url);
  await shows("21.5 C for sensor-17");
  await show(undefined);
  expect((await visits[1].closed).error).toBeUndefined();

  await show(first.url, "not a key");
  await expect.poll(() => page.textContent("output"), PATIENT).toMatch(/^failed \w+/);
});
