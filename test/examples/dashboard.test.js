// The demo's command, site and gateway. test/browser has its page.
import { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { Authority, connect, ItlsCredential } from "itls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { startDashboard } from "../../examples/dashboard/index.js";
import { serve } from "../support/fixtures.js";
import { readingOf, startBareDashboard } from "./bare-dashboard.js";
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
  async function ask(method, path, headers = {}, body) {
    const [response] = await once(
      request({ host: "127.0.0.1", port, method, path, headers }).end(body),
      "response",
    );
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  test("allows the page only its own origin, WebAssembly and a gateway on this machine", async () => {
    const policy = (await ask("GET", "/")).headers["content-security-policy"];
    expect(policy).toContain("default-src 'self';");
    const sources = policy.split("; ").flatMap((directive) => directive.split(" ").slice(1));
    expect(new Set(sources)).toEqual(
      new Set(["'self'", "'wasm-unsafe-eval'", "ws://127.0.0.1:*", "https://127.0.0.1:*"]),
    );
  });

  async function logIn(user, cookie = "") {
    const { headers } = await ask("POST", "/login", { origin, cookie }, user);
    expect(headers["set-cookie"][0]).toContain("; HttpOnly; SameSite=Strict");
    return headers["set-cookie"][0].split(";")[0];
  }

  async function credentialOf(cookie) {
    const { status, headers, body } = await ask("POST", "/credential", { origin, cookie });
    expect(headers["cache-control"]).toBe("no-store");
    return status === 204 ? undefined : ItlsCredential.import(body);
  }

  async function subscribeWith(credential) {
    const { peer, webSocket } = JSON.parse((await ask("GET", "/carriers.json")).body);
    const connection = await connect(webSocket, {
      credential,
      peer,
      earlyData: { data: "subscribe", idempotent: true },
    });
    onTestFinished(() => connection.abort());
    await connection.receive();
    return connection;
  }

  test("gives each login a name of its own, with short-lived client keys of the users' authority", async () => {
    const cookie = await logIn("ada");
    const first = await credentialOf(cookie);
    expect(first).toMatchObject({
      name: expect.stringMatching(/^dashboard-ada-/),
      domain: "users.example",
      roles: ["client"],
    });
    expect(first.expiresAt - Date.now()).toBeLessThanOrEqual(2 * 3600_000);
    expect((await credentialOf(cookie)).name).toBe(first.name);
    expect((await credentialOf(await logIn("ada"))).name).not.toBe(first.name);
    expect([await credentialOf(""), await credentialOf(`itls-demo-${port}=made-up`)]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test.for(["/logout", "/login"])(
    "%s revokes the browser's login, and no other of that user",
    async (path) => {
      const [cookie, elsewhere] = [await logIn("ada"), await logIn("ada")];
      const copy = await credentialOf(cookie);
      const [connection, other] = [
        await subscribeWith(copy),
        await subscribeWith(await credentialOf(elsewhere)),
      ];

      expect((await ask("POST", path, { origin, cookie }, "ada")).status).toBe(204);
      expect((await connection.closed).error.code).toBe("revoked");
      await expect(subscribeWith(copy)).rejects.toMatchObject({ code: "revoked" });
      expect(await credentialOf(cookie)).toBeUndefined();
      expect(JSON.parse((await other.receive()).data)).toHaveProperty("value");
    },
  );

  test("revokes a login at the first request that the page has marked as logged out", async () => {
    const cookie = await logIn("ada");
    const connection = await subscribeWith(await credentialOf(cookie));
    await ask("GET", "/", { cookie: `${cookie}; itls-demo-${port}-logout=1` });
    expect(await credentialOf(cookie)).toBeUndefined();
    expect((await connection.closed).error.code).toBe("revoked");
  });

  test.for(["علی\u200cرضا", "ශ්\u200dරී", "👩\u200d🔧"])("takes the name %s, joiners and all", async (user) => {
    const credential = await credentialOf(await logIn(user));
    expect((await subscribeWith(credential)).peer.name).toBe("gateway");
    expect(credential.name).toContain(`dashboard-${user}-`);
  });

  test.for(["", "  ", "a\nb", "\u200d", "a\u202eb", "a".repeat(41), "a".repeat(5000)])(
    "refuses a user's name: %#",
    async (user) => {
      expect((await ask("POST", "/login", { origin }, user)).status).toBe(400);
    },
  );

  test.for(["/login", "/logout", "/credential", "/playground/credential"])(
    "has no %s for another origin, another host name or a GET",
    async (path) => {
      const host = `other.example:${port}`;
      const responses = await Promise.all([
        ask("POST", path),
        ask("POST", path, { origin: "null" }),
        ask("POST", path, { origin: "http://other.example" }),
        ask("POST", path, { origin, host }),
        ask("POST", path, { origin: `http://${host}`, host }),
        ask("GET", path, { origin }),
      ]);
      expect(responses.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403, 403]);
    },
  );

  test.for(["/../site.js", "/%2e%2e/site.js", "/itls/../vitest.config.js", "//main.js", "/missing.js"])(
    "has no file at %s",
    async (path) => {
      expect((await ask("GET", path)).status).toBe(404);
    },
  );
});

describe("the gateway", () => {
  test("names the sender from the handshake, and dates no reading ahead, whatever it claims", async () => {
    const { connectAs } = await startBareDashboard();
    const dashboard = await connectAs("dashboard-1");
    expect(JSON.parse((await dashboard.request("subscribe")).data).readings).toEqual([]);

    await (await connectAs("sensor-1")).send(readingOf({ sender: "sensor-2", takenAt: 2 * Date.now() }));
    const reading = JSON.parse((await dashboard.receive()).data);
    expect(reading).toMatchObject({ value: 78, sender: "sensor-1", arrival: "after-handshake" });
    expect(reading.takenAt).toBeLessThanOrEqual(Date.now());
  });

  test.for([
    ["dashboard-1", readingOf({ takenAt: 0 }), "A dashboard may only subscribe."],
    ["sensor-1", "subscribe", "That is not a reading."],
    ["sensor-1", "null", "That is not a reading."],
    ["sensor-1", readingOf({ takenAt: 0, value: "78" }), "That is not a reading."],
  ])("closes on %s when it sends %s", async ([name, message, reason]) => {
    const connection = await (await startBareDashboard()).connectAs(name);
    await connection.send(message);
    expect(await connection.closed).toEqual({ code: 4000, reason });
  });

  test.for([
    ["printer", "plant"],
    ["dashboard-1", "plant"],
    ["web-server", "plant"],
    ["sensor-1", "users"],
  ])("refuses %s under the %s authority", async ([name, issuer]) => {
    const dashboard = await startBareDashboard();
    const confirmed = dashboard.connectAs(name, dashboard[issuer]).then(({ confirmed }) => confirmed);
    await expect(confirmed).rejects.toMatchObject({ code: "access-denied" });
  });

  test("does not let the web server revoke a sensor", async () => {
    const { connectAs } = await startBareDashboard();
    const webServer = await connectAs("web-server");
    await webServer.send("sensor-1");
    await webServer.flush();
    await (await connectAs("sensor-1")).confirmed;
  });
});

test("the web server is another process, and is told only what is public", async () => {
  const [created, spawned] = [vi.spyOn(Authority, "create"), vi.spyOn(ChildProcess.prototype, "spawn")];
  const told = [];
  const listen = ({ process: child }) =>
    child.once("spawn", () => {
      const send = child.send.bind(child);
      child.send = (message, done) => told.push(message) && send(message, done);
    });
  subscribe("child_process", listen);
  onTestFinished(() => unsubscribe("child_process", listen) && vi.restoreAllMocks());

  const demo = await startDashboard(0);
  onTestFinished(() => demo.close());
  expect(created.mock.calls).toEqual([[{ domain: "plant.example" }]]);
  expect(spawned.mock.calls.map(([{ args }]) => args.slice(1))).toEqual([
    [expect.stringMatching(/web-server\.js$/), "0"],
  ]);
  const { params } = await created.mock.results[0].value;
  const published = await (await fetch(new URL("carriers.json", demo.url))).json();
  expect(told).toEqual([published]);
  expect(published).toMatchObject({ peer: { name: "gateway", authority: params } });
  expect(["peer", "webSocket", "webTransport"]).toEqual(expect.arrayContaining(Object.keys(published)));
});
