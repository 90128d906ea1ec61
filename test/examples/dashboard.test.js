// The demo's command, site and gateway. test/browser has its page.
import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { connect, ItlsCredential } from "itls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serve } from "../support/fixtures.js";
import { startBareDashboard } from "./bare-dashboard.js";
import { DEMO_ADDRESS, runProgram, spawnProgram, startDemo } from "./programs.js";

describe("the command", () => {
  test("takes a free port if the default one is taken, and stops cleanly at Ctrl-C", async () => {
    // If this fails, something else has taken the port, which does as well.
    const holder = createServer().listen(8446, "127.0.0.1");
    await once(holder, "listening").catch(() => {});
    onTestFinished(() => holder.close());

    const demo = await startDemo();
    expect(demo.port).not.toBe("8446");
    expect((await fetch(demo.url)).status).toBe(200);
    expect(await demo.stop("SIGINT")).toMatchObject({
      status: 0,
      stderr: "itls: port 8446 is taken, so the demo uses a free one\n",
    });
  });

  test("fails if the port it was given is taken", async () => {
    const port = await serve(createServer());
    expect(await runProgram("scripts/demo.mjs", "--no-build", `--port=${port}`)).toMatchObject({
      status: 1,
      stderr: `itls: cannot listen on port ${port} (EADDRINUSE). Choose another with --port.\n`,
    });
  });

  test.for([
    ["--port=http", "--port takes a number"],
    ["--port=65536", "--port takes a number"],
    ["--prot=1", "Usage: "],
  ])("refuses %s", async ([argument, advice]) => {
    expect(await runProgram("scripts/demo.mjs", "--no-build", argument)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(advice),
    });
  });
});

describe("the site", () => {
  let demo;
  let origin;
  let port;

  beforeAll(async () => {
    demo = spawnProgram("scripts/demo.mjs", "--no-build", "--port=0");
    ({ origin, port } = new URL((await demo.printed(DEMO_ADDRESS))[0]));
  });
  afterAll(() => demo.stop());

  // Unlike fetch, this sends the path and the Host header as they are given.
  async function ask(method, path, headers = {}) {
    const [response] = await once(
      request({ host: "127.0.0.1", port, method, path, headers }).end(),
      "response",
    );
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  test("allows the page only its own origin, WebAssembly and WebTransport on this machine", async () => {
    const policy = (await ask("GET", "/")).headers["content-security-policy"];
    expect(policy).toContain("default-src 'self';");
    const sources = policy.split("; ").flatMap((directive) => directive.split(" ").slice(1));
    expect(new Set(sources)).toEqual(new Set(["'self'", "'wasm-unsafe-eval'", "https://127.0.0.1:*"]));
  });

  test("gives each browser a short-lived client credential, under a name that its cookie keeps", async () => {
    const login = async (headers) => {
      const response = await ask("POST", "/credential", { origin, ...headers });
      expect(response.headers["cache-control"]).toBe("no-store");
      const [cookie] = response.headers["set-cookie"][0].split(";");
      return { cookie, ...(await ItlsCredential.import(response.body)) };
    };
    const first = await login();
    expect(first).toMatchObject({ name: expect.stringMatching(/^dashboard-/), roles: ["client"] });
    expect(first.expiresAt - Date.now()).toBeLessThanOrEqual(2 * 3600_000);
    expect((await login({ cookie: first.cookie })).name).toBe(first.name);
    expect((await login()).name).not.toBe(first.name);
  });

  test("gives no credential to another origin, another host name or a GET", async () => {
    const host = `other.example:${port}`;
    const responses = await Promise.all([
      ask("POST", "/credential"),
      ask("POST", "/credential", { origin: "null" }),
      ask("POST", "/credential", { origin: "http://other.example" }),
      ask("POST", "/credential", { origin, host }),
      ask("POST", "/credential", { origin: `http://${host}`, host }),
      ask("GET", "/credential", { origin }),
    ]);
    expect(responses.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403, 403]);
  });

  test.for(["/../site.js", "/%2e%2e/site.js", "/itls/../vitest.config.js", "//main.js", "/missing.js"])(
    "has no file at %s",
    async (path) => {
      expect((await ask("GET", path)).status).toBe(404);
    },
  );
});

describe("the gateway", () => {
  const READING = { label: "Boiler", value: 78, unit: "°C" };

  test("names the sender from the handshake, whatever the reading claims", async () => {
    const { connectAs } = await startBareDashboard();
    const dashboard = await connectAs("dashboard-1");
    await dashboard.send("subscribe");
    expect((await dashboard.receive()).data).toBe("[]");

    await (await connectAs("sensor-1")).send(JSON.stringify({ ...READING, sender: "sensor-2" }));
    expect(JSON.parse((await dashboard.receive()).data)).toEqual([
      { ...READING, sender: "sensor-1", arrival: "after-handshake" },
    ]);
  });

  test.for([
    ["dashboard-1", JSON.stringify(READING), "A dashboard may only subscribe."],
    ["sensor-1", "subscribe", "That is not a reading."],
    ["sensor-1", "null", "That is not a reading."],
    ["sensor-1", JSON.stringify({ ...READING, value: "78" }), "That is not a reading."],
  ])("closes on %s when it sends %s", async ([name, message, reason]) => {
    const connection = await (await startBareDashboard()).connectAs(name);
    await connection.send(message);
    expect(await connection.closed).toEqual({ code: 4000, reason });
  });

  test("refuses any other name", async () => {
    const { authority, gatewayUrl } = await startBareDashboard();
    const credential = await authority.issue("printer", { validFor: "1h" });
    const confirmed = connect(gatewayUrl, { credential, peer: "gateway" }).then(({ confirmed }) => confirmed);
    await expect(confirmed).rejects.toMatchObject({ code: "access-denied" });
  });
});
