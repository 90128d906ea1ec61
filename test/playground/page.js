// Opens the playground in Chromium, from a plain file server and under a sub-path.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import axe from "axe-core";
import { expect, onTestFinished } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { useChromium, watchProblems } from "../browser/chromium.js";
import { serve } from "../support/fixtures.js";

export const PATIENT = { timeout: 90_000, interval: 25 };
const DESKTOP = { width: 1440, height: 900 };
const NARROWEST = { width: 360, height: 740 };
export const PHONE = { viewport: { width: 390, height: 844 } };
export const MARKUP = "<img src=x onerror=alert(1)>";

const BASE = "/some/where/";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

export async function startFileServer() {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const name = pathname.slice(BASE.length) || "index.html";
    const path = join(root, "playground/dist", name);
    const body = pathname.startsWith(BASE) ? await readFile(path).catch(() => null) : null;
    response.writeHead(body ? 200 : 404, { "Content-Type": TYPES[extname(name)] ?? "text/plain" }).end(body);
  });
  return `http://127.0.0.1:${await serve(server)}${BASE}`;
}

async function seriousFindings(page) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    globalThis.axe.run({ resultTypes: ["violations"], preload: false }),
  );
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

/** Runs in a page, and lists each pair of labels in a diagram that cover each other. */
export function overlappingLabels() {
  return [...document.querySelectorAll(".lane svg")].flatMap((diagram) => {
    const labels = [...diagram.querySelectorAll("text")].map((text) => [text.textContent, text.getBBox()]);
    // A browser's box for text has a margin, of which one pixel may be shared.
    const meet = (a, b) =>
      a.x + 1 < b.x + b.width &&
      b.x + 1 < a.x + a.width &&
      a.y + 1 < b.y + b.height &&
      b.y + 1 < a.y + a.height;
    return labels.flatMap(([text, box], i) =>
      labels
        .slice(0, i)
        .filter(([, other]) => meet(box, other))
        .map(([other]) => `${text} / ${other}`),
    );
  });
}

/** Resolves once the diagrams, which follow a frame later, have been drawn again. */
async function resize(page, viewport) {
  await page.setViewportSize(viewport);
  await page.evaluate(async () => {
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
  });
}

/**
 * Returns a function that opens a URL, or a query on the file server. A new window costs most of a second of CPU, so
 * tests share one, unless they give options for its profile or `prepare`, which gets the page first.
 */
export function usePlayground() {
  const newProfile = useChromium();
  let shared;

  async function sharedPage() {
    shared ??= await (await newProfile({ viewport: DESKTOP, isShared: true })).newPage();
    onTestFinished(async ({ task }) => {
      for (const event of ["console", "pageerror", "request"]) shared.removeAllListeners(event);
      await shared.goto("about:blank");
      // A test that failed may have left it in any state.
      if (task.result.state === "fail") shared = undefined;
    });
    return shared;
  }

  async function ownPage({ prepare, ...options }) {
    const page = await (await newProfile({ viewport: DESKTOP, ...options })).newPage();
    await prepare?.(page);
    return page;
  }

  return async (address, options) => {
    const page = await (options === undefined ? sharedPage() : ownPage(options));
    const problems = watchProblems(page);
    page.setDefaultTimeout(PATIENT.timeout);
    await page.goto(address.startsWith("http") ? address : (await startFileServer()) + address);
    return {
      page,
      texts: (selector) => page.locator(selector).allTextContents(),
      press: (name) => page.getByRole("button", { name, exact: true }).click(),
      settled: () => page.waitForSelector('[aria-busy="false"]'),
      setting: (name) => expect.poll(() => new URL(page.url()).searchParams.get(name), PATIENT),
      async type(label, text) {
        await page.getByLabel(label).fill(text);
        await page.getByLabel(label).press("Enter");
      },
      go: (name) => page.getByRole("link", { name, exact: true }).click(),
      async download(name) {
        const [file] = await Promise.all([
          page.waitForEvent("download"),
          page.getByRole("button", { name }).click(),
        ]);
        return { name: file.suggestedFilename(), text: await readFile(await file.path(), "utf8") };
      },
      chooseFile: (text, encoding) =>
        page.locator("[type=file]").setInputFiles({
          name: "chosen.json",
          mimeType: "text/plain",
          buffer: Buffer.from(text, encoding),
        }),
      async expectCharts() {
        const areDrawn = (all) =>
          all.map((canvas) => canvas.getContext("2d").getImageData(0, 0, 300, 300).data.some(Boolean));
        await expect
          .poll(() => page.locator("canvas:visible").evaluateAll(areDrawn), PATIENT)
          .toEqual([true, true]);
      },
      overlaps: () => page.evaluate(overlappingLabels),
      /** Checks the page as it is, and then on a phone in the dark. */
      async expectSound() {
        const desktop = page.viewportSize();
        for (const [colorScheme, viewport] of Object.entries({ light: desktop, dark: NARROWEST })) {
          await page.emulateMedia({ colorScheme });
          await resize(page, viewport);
          const width = () => page.evaluate(() => document.documentElement.scrollWidth);
          await expect.poll(width, PATIENT).toBeLessThanOrEqual(viewport.width);
          expect(await page.evaluate(overlappingLabels)).toEqual([]);
          expect(await seriousFindings(page)).toEqual([]);
        }
        await page.emulateMedia({ colorScheme: "light" });
        await resize(page, desktop);
        expect(problems).toEqual([]);
      },
      problems,
    };
  };
}
