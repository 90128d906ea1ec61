import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readingOf, startBareDashboard } from "../examples/bare-dashboard.js";
import { startDemo } from "../examples/programs.js";
import { closedPort, startProxy } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { useChromium, watchProblems } from "./chromium.js";

const HOUR_MS = 3_600_000;

const newProfile = useChromium();

async function openTab(profile, url) {
  const page = await profile.newPage();
  const problems = watchProblems(page);
  await page.goto(url);
  const textsOf = (selector) => page.locator(selector).allTextContents();
  return {
    page,
    problems,
    textsOf,
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    showsLogin: () => page.getByLabel("Your name").waitFor(),
    /** Waits until the elements with these ids hold these texts, all at once. */
    shows(texts) {
      const read = (ids) =>
        Object.fromEntries(ids.map((id) => [id, document.getElementById(id).textContent]));
      return expect.poll(() => page.evaluate(read, Object.keys(texts)), PATIENT).toEqual(texts);
    },
    async showsNewReadings() {
      await expect.poll(() => textsOf(".value"), PATIENT).toHaveLength(6);
      const before = await textsOf(".value");
      await expect.poll(() => textsOf(".value"), PATIENT).not.toEqual(before);
    },
  };
}

async function openDashboard(url, options, user = "operator") {
  const tab = await openTab(await newProfile(options), url);
  await tab.page.getByLabel("Your name").fill(user);
  await tab.press("Log in");
  return tab;
}

function storedTickets(page) {
  return page.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await result(indexedDB.open("itls"));
    return result(database.transaction("entries").objectStore("entries").count()).finally(() =>
      database.close(),
    );
  });
}

/** The users' epochs turn on the hour, and a ticket ends with its epoch. */
async function keepClearOfTheHour() {
  const leftMs = HOUR_MS - (Date.now() % HOUR_MS);
  if (leftMs < 40_000) await setTimeout(leftMs + 1000);
}

const CONNECTED = {
  state: "Connected",
  peer: "gateway of plant.example",
  suite: "TLS_CHACHA20_POLY1305_SHA256",
  "handshake-bytes": expect.stringMatching(/^\d{3} bytes$/),
  "first-reply": expect.stringMatching(/^\d+ ms$/),
  problem: "",
};
const FULL = { ...CONNECTED, mode: "full", "early-data": "none (no-ticket)", "round-trips": "1-RTT" };
const ZERO_RTT = { ...CONNECTED, mode: "ticket", "early-data": "accepted", "round-trips": "0-RTT" };

describe("the demo in Chromium", { timeout: 120_000 }, () => {
  test("shows live readings, comes back with 0-RTT after a drop or a reload, and asks for a login after a restart", async () => {
    await keepClearOfTheHour();
    const demo = await startDemo("--port=0");
    const { page, problems, textsOf, press, shows, showsLogin, showsNewReadings } = await openDashboard(
      demo.url,
    );
    await shows(FULL);
    await showsNewReadings();
    expect(await textsOf(".sender")).toEqual([11, 12, 13, 17, 18, 19].map((n) => `sensor-${n}`));
    await expect
      .poll(() => textsOf(".arrival"), PATIENT)
      .toEqual([...Array(3).fill("open connection"), ...Array(3).fill("0-RTT early data")]);

    await page.getByRole("button", { name: "Drop the connection" }).click();
    await shows(ZERO_RTT);
    await showsNewReadings();

    await page.reload();
    await shows(ZERO_RTT);
    await showsNewReadings();

    // On a loaded machine WebSocket may win a race.
    const carrierAfterDrop = async () => {
      await page.getByRole("button", { name: "Drop the connection" }).click();
      await shows(ZERO_RTT);
      return page.locator("#carrier").textContent();
    };
    await expect.poll(carrierAfterDrop, PATIENT).toBe("WebTransport");

    expect(problems).toEqual([]);
    expect(await demo.stop("SIGINT")).toMatchObject({ status: 0, stderr: "" });

    await shows({ state: "Reconnecting", problem: expect.stringContaining("cannot be reached") });
    await startDemo(`--port=${demo.port}`);
    await showsLogin();
    await shows({ notice: expect.stringMatching(/restarts\. Please log in again/) });
    await press("Log in");
    await shows(FULL);
    await showsNewReadings();
  });

  test("shows markup in a name or a reading as text, within a phone's width", async () => {
    const { url, connectAs } = await startBareDashboard();
    const name = `sensor-<b>${"1".repeat(80)}</b>`;
    const user = "<b>Åda</b>";
    const reading = { label: "<h1>Boiler</h1>", value: 78, unit: "<i>C</i>" };
    await (await connectAs(name)).send(readingOf(reading));

    const { page, problems, textsOf } = await openDashboard(
      url,
      { viewport: { width: 360, height: 740 } },
      user,
    );
    await expect
      .poll(() => textsOf(".label, .value, .unit, .sender"), PATIENT)
      .toEqual([reading.label, "78.0", reading.unit, name]);
    expect((await textsOf("#name"))[0]).toContain(user);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    expect(problems).toEqual([]);
  });
});

describe("trouble in Chromium", { timeout: 120_000 }, () => {
  test("a frozen gateway gets a warning within five seconds, and each reading shows its age", async () => {
    const { url, address, connectAs } = await startBareDashboard();
    let held;
    const relay = (chunk, _direction, forward) => (held ? held.push(() => forward(chunk)) : forward(chunk));
    address.webSocket = (await startProxy(address.webSocket, relay)).url;
    const profile = await newProfile();
    await profile.clock.install();
    const { page, press, shows, textsOf } = await openTab(profile, url);
    await press("Log in");
    await shows(CONNECTED);
    await (await connectAs("sensor-1")).send(readingOf({ takenAt: Date.now() - 600_000 }));
    await expect.poll(() => textsOf(".stale .age"), PATIENT).toEqual(["10 min ago"]);

    // The page's clock stands still, except when the test moves it.
    await page.clock.pauseAt((await page.evaluate("Date.now()")) + 10_000);
    await (await connectAs("sensor-2")).send(readingOf());
    await expect.poll(() => textsOf(".value"), PATIENT).toHaveLength(2);
    await shows(CONNECTED);
    const ageOf = async () => Number.parseInt((await textsOf(".age"))[1], 10);
    const age = await ageOf();
    held = [];
    await page.clock.runFor(5000);
    expect(await textsOf("#state, #problem")).toEqual([
      expect.stringContaining("not live"),
      "Not responding",
    ]);
    expect(await ageOf()).toBeGreaterThanOrEqual(age + 4);

    for (const forward of held.splice(0)) forward();
    held = undefined;
    await shows(CONNECTED);
  });

  test("a failed request at load and a refused IndexedDB are not final, and a message does not blink", async () => {
    const { url, address } = await startBareDashboard();
    const profile = await newProfile();
    await profile.addInitScript(() => {
      indexedDB.open = () => {
        throw new DOMException("The user has blocked site data.", "SecurityError");
      };
    });
    for (const path of ["carriers.json", "credential"]) {
      await profile.route(`**/${path}`, (route) => route.abort(), { times: 1 });
    }
    const { page, press, shows, showsLogin } = await openTab(profile, url);
    await showsLogin();
    await shows({ notice: "" });
    const { webSocket } = address;
    address.webSocket = `ws://127.0.0.1:${await closedPort()}`;
    await press("Log in");
    await shows({
      state: "Reconnecting",
      problem: "The gateway cannot be reached. The readings are not live, and this page keeps trying.",
    });

    await page.evaluate(() => {
      globalThis.changes = 0;
      const observer = new MutationObserver(() => changes++);
      for (const id of ["state", "problem"])
        observer.observe(document.getElementById(id), { childList: true });
    });
    for (let attempts = 0; attempts < 2; attempts++) await page.waitForEvent("websocket");
    expect(await page.evaluate("changes")).toBe(0);
    address.webSocket = webSocket;
    await shows(CONNECTED);
    await press("Log out");
    await showsLogin();
  });
});

describe("a login in Chromium", { timeout: 120_000 }, () => {
  /** Lets the test move the page's clock, and see each credential that it imports. */
  function instrument(startMs) {
    const realNow = Date.now;
    Object.assign(globalThis, { aheadMs: startMs, credentials: [] });
    Date.now = () => realNow() + aheadMs;
  }
  const WATCH_CREDENTIALS = `
    const load = ItlsCredential.import;
    ItlsCredential.import = async (file) => credentials[credentials.push(await load.call(ItlsCredential, file)) - 1];
  `;

  async function setUp(tabCount) {
    // All clocks start at ten past the hour.
    const realNow = Date.now;
    let aheadMs = HOUR_MS / 6 - (realNow() % HOUR_MS);
    const clock = vi.spyOn(Date, "now").mockImplementation(() => realNow() + aheadMs);
    onTestFinished(() => clock.mockRestore());
    async function pass(hours) {
      aheadMs += hours * HOUR_MS;
      await Promise.all(tabs.map(({ page }) => page.evaluate(`aheadMs = ${aheadMs}`)));
    }

    const dashboard = await startBareDashboard();
    const profile = await newProfile();
    await profile.addInitScript(instrument, aheadMs);
    await profile.route("**/session.js", async (route) => {
      const response = await route.fetch();
      await route.fulfill({ response, body: (await response.text()) + WATCH_CREDENTIALS });
    });
    const tabs = [];
    while (tabs.length < tabCount) tabs.push(await openTab(profile, dashboard.url));
    await Promise.all(tabs.map((tab) => tab.showsLogin()));
    await tabs[0].press("Log in");
    const dashboards = () =>
      [...dashboard.gateway.connections].filter(({ context }) => context === "subscriber");
    await Promise.all(tabs.map((tab) => tab.shows(CONNECTED)));
    return {
      ...dashboard,
      profile,
      tabs,
      pass,
      dashboards,
      names: () => dashboards().map(({ peer }) => peer.name),
    };
  }

  /** For each credential that the tab has had, whether it still has its keys. */
  const keysHeld = ({ page }) =>
    page.evaluate(() =>
      credentials.map((credential) => {
        try {
          return credential.export() !== "";
        } catch {
          return false;
        }
      }),
    );

  function expectRevoked(connectAs, name) {
    const refusal = () =>
      connectAs(name)
        .then(({ confirmed }) => confirmed)
        .catch(({ code }) => code);
    return expect.poll(refusal, PATIENT).toBe("revoked");
  }

  test("is shared by all tabs, and a logout in one closes them all and erases their keys and tickets", async () => {
    const { url, profile, tabs, names, connectAs } = await setUp(2);
    await expect.poll(() => storedTickets(tabs[0].page), PATIENT).toBe(1);
    tabs.push(await openTab(profile, url));
    await tabs[2].shows(ZERO_RTT);
    const [name] = names();
    expect(names()).toEqual([name, name, name]);
    const elsewhere = await openDashboard(url);
    await elsewhere.shows(FULL);
    const otherName = names()[3];
    expect(otherName).not.toBe(name);
    await (await connectAs("sensor-1")).send(readingOf());
    await expect.poll(() => tabs[0].textsOf(".value"), PATIENT).toEqual(["78.0"]);
    expect(await keysHeld(tabs[0])).toEqual([true]);

    await Promise.all([tabs[1].page.waitForResponse("**/logout"), tabs[1].press("Log out")]);
    for (const tab of tabs) {
      await tab.showsLogin();
      expect([await keysHeld(tab), await tab.textsOf(".value")]).toEqual([[false], []]);
    }
    await expect.poll(() => storedTickets(tabs[0].page), PATIENT).toBe(0);
    await expect.poll(names, PATIENT).toEqual([otherName]);
    await expectRevoked(connectAs, name);

    await tabs[2].press("Log in");
    await expect.poll(() => names().length, PATIENT).toBe(4);
    expect([new Set(names()).size, names().includes(name)]).toEqual([2, false]);
    expect(tabs.flatMap(({ problems }) => problems)).toEqual([]);
  });

  test("ends in a tab that is not told of the logout, through the revocation", async () => {
    const { url, profile, tabs, names } = await setUp(1);
    // A second demo on the same host has a login of its own, which must not take this one's cookie.
    const other = await openTab(profile, (await startBareDashboard()).url);
    await other.press("Log in");
    await other.shows(CONNECTED);

    await profile.request.post(`${url}/logout`, { headers: { origin: url } });
    await tabs[0].showsLogin();
    expect([names(), await keysHeld(tabs[0])]).toEqual([[], [false]]);
    await expect.poll(() => storedTickets(tabs[0].page), PATIENT).toBe(0);
    await other.page.reload();
    await other.shows(CONNECTED);
  });

  test("ends even if the logout's request is cut, and a reload does not bring it back", async () => {
    const { profile, tabs, names, connectAs } = await setUp(1);
    const [{ page, press, shows, showsLogin }] = tabs;
    const [name] = names();
    await profile.route("**/logout", (route) => route.abort());
    await press("Log out");
    await shows({ notice: expect.stringContaining("not yet confirmed") });
    await page.reload();
    await showsLogin();
    expect(await keysHeld(tabs[0])).toEqual([]);
    await expectRevoked(connectAs, name);

    await press("Log in");
    await shows({ ...CONNECTED, notice: "" });
  });

  test("ends while the gateway is out of reach, and is revoked when that is back, with no page open", async () => {
    const { url, profile, address, gateway, tabs, names, connectAs } = await setUp(1);
    const [{ page, press, shows }] = tabs;
    const [name] = names();
    address.webSocket = `ws://127.0.0.1:${await closedPort()}`;
    const revokers = () => gateway.connectionsOf({ name: "web-server", domain: "users.example" });
    await expect.poll(revokers, PATIENT).toHaveLength(1);
    revokers()[0].abort();
    await press("Log out");
    await shows({ notice: expect.stringContaining("not yet confirmed") });
    expect(await keysHeld(tabs[0])).toEqual([false]);
    await page.close();

    address.webSocket = gateway.url;
    await expectRevoked(connectAs, name);
    await (await openTab(profile, url)).shows({ notice: "You have logged out." });
  });

  test("outlives its keys under the same name, until its twelve hours are over", async () => {
    const { tabs, names, dashboards, connectAs, pass } = await setUp(2);
    const [name] = names();

    // After one hour the credential's second key serves. After three, it has none.
    for (const [hours, held] of [
      [1, expect.arrayContaining([true])],
      [2, expect.arrayContaining([false, true])],
    ]) {
      const old = dashboards();
      await pass(hours);
      await expect
        .poll(() => dashboards().filter((connection) => !old.includes(connection)), PATIENT)
        .toHaveLength(2);
      await (await connectAs("sensor-1")).send(readingOf({ value: hours }));
      for (const tab of tabs) {
        await expect.poll(() => tab.textsOf(".value"), PATIENT).toEqual([`${hours}.0`]);
        expect(await keysHeld(tab)).toEqual(held);
      }
      expect(names()).toEqual([name, name]);
    }

    await pass(10);
    for (const tab of tabs) await tab.shows({ notice: expect.stringContaining("has expired") });
    expect(await keysHeld(tabs[0])).not.toContain(true);
  });
});
