// The tarball in a page and in a Web Worker, through each bundler with its default settings, and with none.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { firefox } from "../../scripts/toolchain/firefox.mjs";
import { useChromium, watchProblems } from "../browser/chromium.js";
import { offlinePreferences } from "../browser/firefox.js";
import { scratchFolder } from "../scripts/scratch.js";
import { closedPort, sensorKey, serve, startGateway } from "../support/fixtures.js";
import { useProject } from "./project.js";

const POLICY =
  "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src ws://127.0.0.1:*; img-src data:";
const EXPECTED = ["page 1: false", "page 2: ticket", "worker 1: false", "worker 2: ticket"];

const { project } = useProject();
const newProfile = useChromium();
const web = join(project, "web");

async function serveFolder(folder, path = "/index.html") {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const body = await readFile(join(folder, pathname)).catch(() => null);
    const type = pathname.endsWith(".html") ? "text/html" : "text/javascript";
    response
      .writeHead(body === null ? 404 : 200, { "Content-Type": type, "Content-Security-Policy": POLICY })
      .end(body);
  });
  return `http://127.0.0.1:${await serve(server)}${path}`;
}

function serveBundle(folder) {
  cpSync(join(web, "index.html"), join(folder, "index.html"));
  return serveFolder(folder);
}

const SITES = {
  "a plain script": () => serveFolder(project, "/web/plain.html"),

  async esbuild() {
    const outdir = scratchFolder();
    const entryPoints = [join(web, "main.js"), join(web, "worker.js")];
    await (await import("esbuild")).build({ entryPoints, outdir, bundle: true, format: "esm", minify: true });
    return serveBundle(outdir);
  },

  async webpack() {
    const path = scratchFolder();
    const config = {
      mode: "production",
      context: web,
      entry: "./main.js",
      output: { path },
      performance: false,
    };
    const stats = await promisify((await import("webpack")).default)(config);
    expect(stats.toJson("errors-warnings")).toMatchObject({ errors: [], warnings: [] });
    return serveBundle(path);
  },

  async "vite build"() {
    const outDir = scratchFolder();
    const warnings = [];
    const { build, createLogger } = await import("vite");
    const customLogger = { ...createLogger("silent"), warn: (text) => warnings.push(text) };
    await build({ root: web, configFile: false, customLogger, build: { outDir, emptyOutDir: true } });
    expect(warnings.filter((text) => /externalized|polyfill/.test(text))).toEqual([]);
    return serveFolder(outDir);
  },

  async "vite dev"() {
    const server = { host: "127.0.0.1", port: await closedPort() };
    const vite = await (await import("vite")).createServer({
      root: web,
      configFile: false,
      logLevel: "error",
      server,
    });
    onTestFinished(() => vite.close());
    return (await vite.listen()).resolvedUrls.local[0];
  },
};

/** `open` shows a URL in a browser. Resolves when the gateway has had both visits of the page and of its worker. */
async function visits(site, open) {
  const seen = [];
  const gateway = await startGateway({}, async (connection) => {
    const { data, early } = await connection.receive();
    seen.push(`${data}: ${early}`);
    await connection.confirmed;
    await connection.send("ok");
  });
  await open(`${site}?${new URLSearchParams({ gateway: gateway.url, credential: sensorKey.export() })}`);
  await expect.poll(() => seen.toSorted(), { timeout: 90_000 }).toEqual(EXPECTED);
}

describe("a page connects, and so does its worker", { timeout: 180_000 }, () => {
  test.each(Object.keys(SITES))("in Chromium, with %s", async (name) => {
    const page = await (await newProfile()).newPage();
    const problems = watchProblems(page);
    await visits(await SITES[name](), (url) => page.goto(url));
    expect(problems).toEqual([]);
  });

  test("in Firefox", async () => {
    const program = await firefox();
    const profile = scratchFolder({
      "user.js": Object.entries(await offlinePreferences())
        .map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`)
        .join(""),
    });
    await visits(await SITES["a plain script"](), (url) => {
      const args = ["--headless", "--no-remote", "--profile", profile, url];
      const child = spawn(program, args, {
        stdio: "ignore",
        detached: true,
        env: { ...process.env, HOME: profile },
      });
      const exited = once(child, "exit");
      onTestFinished(() => {
        process.kill(-child.pid, "SIGKILL");
        return exited;
      });
    });
  });
});
