// Real Chromium, and pages that have loaded dist/index.js.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { chromium as findChromium } from "../../scripts/toolchain/chromium.mjs";
import { sensorKey, serve } from "../support/fixtures.js";

/**
 * Runs one browser for the test file. Returns a function that gives a test a fresh profile in it. With `isShared`,
 * the profile outlasts the test.
 */
export function useChromium() {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: await findChromium(), args: ["--disable-gpu"] });
  }, 120_000);
  afterAll(() => browser?.close());

  return async ({ isShared = false, ...options } = {}) => {
    const profile = await browser.newContext(options);
    if (!isShared) onTestFinished(() => profile.close());
    return profile;
  };
}

/** A list that gets the page's uncaught errors, and the errors and warnings in its console. */
export function watchProblems(page) {
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (line) => ["error", "warning"].includes(line.type()) && problems.push(line.text()));
  return problems;
}

/** Serves test/browser/site/, with dist/ at /dist/. Resolves to the URL. */
export async function startSite(headers = {}) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const folder = pathname.startsWith("/dist/") ? root : join(root, "test/browser/site");
    const body = await readFile(join(folder, pathname === "/" ? "index.html" : pathname)).catch(() => null);
    const type = pathname.endsWith(".js") ? "text/javascript" : "text/html";
    response.writeHead(body === null ? 404 : 200, { ...headers, "Content-Type": type }).end(body);
  });
  return `http://127.0.0.1:${await serve(server)}/`;
}

/** A tab with the globals of site/page.js, and the credential of sensor-17 for its `dial`. */
export async function openTab(profile, url) {
  const page = await profile.newPage();
  await page.goto(url ?? (await startSite()));
  await page.evaluate((file) => {
    globalThis.credentialFile = file;
  }, sensorKey.export());
  return page;
}
