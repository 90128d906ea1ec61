// Follows docs/tutorial.md: its commands, its two programs and its page, as they stand there but for the port.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { useChromium, watchProblems } from "../browser/chromium.js";
import { blocksOf, readGuide } from "../fleet/guide.js";
import { openShell, PATIENT } from "../fleet/shell.js";
import { closedPort } from "../support/fixtures.js";

const newProfile = useChromium();
const numbersIn = ({ output }) => [...output.stdout.matchAll(/reading (\d+)/g)].map(([, n]) => Number(n));

test("the tutorial leads to a working system", { timeout: 180_000 }, async () => {
  const port = await closedPort();
  const guide = readGuide("docs/tutorial.md", { 8080: port });
  const [install, issue, runGateway, runSensor, revoke] = blocksOf(guide, "sh").map((block) =>
    block.replaceAll("npx ", "").trim(),
  );
  const [gatewayCode, sensorCode] = blocksOf(guide, "js");
  const shell = openShell();
  const inFolder = (path) => join(shell.folder, path);

  // test/package installs the tarball itself.
  expect(install).toMatch(/itls-.*\.tgz express$/);
  for (const folder of ["node_modules", "page"]) mkdirSync(inFolder(folder));
  symlinkSync(root, inFolder("node_modules/itls"));
  symlinkSync(join(root, "node_modules/express"), inFolder("node_modules/express"));
  writeFileSync(inFolder("gateway.mjs"), gatewayCode);
  writeFileSync(inFolder("sensor.mjs"), sensorCode);
  writeFileSync(inFolder("page/index.html"), blocksOf(guide, "html")[0]);
  expect(await shell.run(`set -e\n${issue}`)).toMatchObject({ status: 0 });

  const first = await shell.start(runGateway);
  const sensor = await shell.start(runSensor);
  const page = await (await newProfile()).newPage();
  const problems = watchProblems(page);
  const shown = () => page.textContent("pre");
  await page.goto(`http://127.0.0.1:${port}/`);
  await page.setInputFiles("input", inFolder("keys/viewer-ann.json"));
  await expect.poll(shown, PATIENT).toMatch(/^sensor-17: reading \d+ is 2\d\.\d C$/);
  expect(problems).toEqual([]);

  first.child.kill("SIGINT");
  expect(await first.exited).toMatchObject({ status: 0 });
  await expect.poll(shown, PATIENT).toMatch(/^No readings/);
  const second = await shell.start(runGateway);
  await expect.poll(shown, { ...PATIENT, timeout: 90_000 }).toMatch(/^sensor-17/);
  await second.printed(/reading/);
  const numbers = [first, second].flatMap(numbersIn);
  expect(numbers).toEqual(numbers.map((_, i) => i + 1));

  expect(await shell.run(revoke)).toMatchObject({ status: 0 });
  expect(await sensor.exited).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/failed revoked\n$/),
  });
});
