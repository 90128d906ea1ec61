// The tarball in Jest and Next.js, which it installs. `npm run test:slow` runs this file, and `npm test` does not.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { useChromium } from "../browser/chromium.js";
import { sensorKey, startGateway } from "../support/fixtures.js";
import { PATIENT, startProcess } from "../support/processes.js";
import { run, useProject } from "./project.js";
import { HOOK, serveReadings } from "./react-hook.js";
import { WHOLE_TOUR } from "./tour.js";

const timeout = 900_000;

/** A project of its own for the enclosing suite. */
function useProjectWith(...packages) {
  const { project } = useProject();
  const options = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"];
  beforeAll(() => run("npm", ["install", ...options, ...packages], project, timeout), timeout);
  return project;
}

describe.each([29, 30])("Jest %i", { timeout }, (version) => {
  const project = useProjectWith(`jest@${version}`, `jest-environment-jsdom@${version}`);
  const check = `test("tour", async () => expect(await tour(entries)).toEqual(${JSON.stringify(WHOLE_TOUR)}), 200_000);`;
  const FORMATS = {
    cjs: {
      flags: [],
      text: `const [tour, entries] = [require("./tour.cjs"), require("./namespaces.cjs")]; ${check}`,
    },
    mjs: {
      flags: ["--experimental-vm-modules"],
      text: `import tour from "./tour.cjs"; import * as entries from "./namespaces.mjs"; ${check}`,
    },
  };

  test.each(["node", "jsdom"].flatMap((env) => Object.keys(FORMATS).map((format) => [format, env])))(
    "runs a .%s test under %s",
    async (format, env) => {
      const { flags, text } = FORMATS[format];
      writeFileSync(join(project, `tour.test.${format}`), text);
      const jest = [
        "node_modules/jest/bin/jest.js",
        "--json",
        `--env=${env}`,
        `--testRegex=tour.test.${format}`,
      ];
      const report = JSON.parse(await run(process.execPath, [...flags, ...jest], project, timeout));
      expect(report).toMatchObject({ success: true, numPassedTests: 1 });
    },
  );
});

describe("Next.js", { timeout }, () => {
  const project = useProjectWith("next@16", "react@19", "react-dom@19");
  const newProfile = useChromium();

  test.each(["--turbopack", "--webpack"])(
    "with %s serves routes and pages in both routers",
    async (bundler) => {
      cpSync(new URL("next", import.meta.url), project, { recursive: true });
      writeFileSync(join(project, "hook.js"), HOOK);
      const { url } = await startGateway({ onError() {} }, serveReadings);
      const settings = { NEXT_TELEMETRY_DISABLED: "1", GATEWAY: url, DEVICE_KEY: sensorKey.export() };
      const next = (...args) =>
        startProcess(process.execPath, ["node_modules/next/dist/bin/next", ...args], {
          cwd: project,
          env: { ...process.env, ...settings, NODE_ENV: "production" },
          detached: true,
        });

      const { status, stdout, stderr } = await next("build", bundler).exited;
      expect(`${stdout}${stderr}`).not.toMatch(/warning|error/i);
      expect(status).toBe(0);
      const [site] = await next("start", "-H", "127.0.0.1", "-p", "0").printed(/http:\/\/127\.0\.0\.1:\d+/);
      const greeting = "21.5 C for sensor-17";
      expect(await (await fetch(`${site}/talk`)).json()).toEqual(WHOLE_TOUR);
      expect(await (await fetch(`${site}/api/greeting`)).text()).toBe(greeting);
      for (const path of ["/reading", "/classic"]) {
        const page = await (await newProfile()).newPage();
        await page.goto(`${site}${path}`);
        await expect
          .poll(() => page.locator("h1, output").allTextContents(), PATIENT)
          .toEqual([greeting, greeting]);
      }
    },
  );
});
