import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { root } from "../../lib/paths.mjs";
import { chromium as findChromium } from "../../toolchain/chromium.mjs";
import { takeTurns } from "../report.mjs";
import { bundled, MCL_ENTRY } from "./size.mjs";
import { COLD_STARTS, coldRow } from "./starts.mjs";

async function serve() {
  const files = new Map([
    ["/", ""],
    ["/page.js", await bundled('export * from "./scripts/bench/table/page.mjs";')],
    ["/itls.js", await bundled('export { Endpoint, ItlsCredential } from "./dist/index.js";')],
    ["/mcl.js", await bundled(MCL_ENTRY)],
    ["/probe.wasm", readFileSync(join(root, "build/itls-probe.wasm"))],
  ]);
  const server = createServer(({ url }, response) => {
    const headers = { "Content-Type": url.endsWith(".js") ? "text/javascript" : "text/html" };
    response.writeHead(files.has(url) ? 200 : 404, headers).end(files.get(url));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function measure(browser, url, keys) {
  // Each has a profile and a process of its own, so no code is cached.
  async function inNewPage(action, ...args) {
    const page = await browser.newPage();
    await page.goto(url);
    return page.evaluate(`(${action})(...${JSON.stringify(args)})`).finally(() => page.close());
  }
  const warm = await inNewPage(async (keys) => {
    const { comparePairings, compareRecords } = await import("/page.js");
    const probe = await (await fetch("/probe.wasm")).arrayBuffer();
    return [await comparePairings(probe), ...(await compareRecords(keys))];
  }, keys);
  const cold = await takeTurns(
    {
      ours: async () => ({ ms: await inNewPage(COLD_STARTS.ours, "/itls.js", keys.sensor) }),
      peer: async () => ({ ms: await inNewPage(COLD_STARTS.peer, "/mcl.js") }),
    },
    { warmUp: 1, rounds: 9 },
  );
  return [...warm, coldRow(cold)];
}

export async function inChromium({ sensor, gateway }) {
  const browser = await chromium.launch({ executablePath: await findChromium(), args: ["--disable-gpu"] });
  let server;
  try {
    server = await serve();
    const rows = await measure(browser, `http://127.0.0.1:${server.address().port}/`, { sensor, gateway });
    return rows.map((row) => ({ where: `Chromium ${browser.version().split(".")[0]}`, ...row }));
  } finally {
    server?.close();
    await browser.close();
  }
}
