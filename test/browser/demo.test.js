import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startBareDashboard } from "../examples/bare-dashboard.js";
import { startDemo } from "../examples/programs.js";
import { closedPort } from "../support/fixtures.js";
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
  test("shows live readings, and comes back with 0-RTT after a drop and after a reload", async () => {
    await keepClearOfTheHour();
    const demo = await startDemo("--port=0");
    const { page, problems, textsOf, shows, showsNewReadings } = await openDashboard(demo.url);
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
  });

  test("asks for a new login when the demo is started again, under new authorities", async () => {
    const demo = await startDemo("--port=0");
    const { press, shows, showsLogin, showsNewReadings } = await openDashboard(demo.url);
    await shows(FULL);

    await demo.stop("SIGINT");
    await shows({ state: "Reconnecting" });

    await startDemo(`--port=${demo.port}`);
    await showsLogin();
    await press("Log in");
    await shows(FULL);
    await showsNewReadings();
  });

  test("shows markup in a name or a reading as text, within a phone's width", async () => {
    const { url, connectAs } = await startBareDashboard();
    const name = `sensor-<b>${"1".repeat(80)}</b>`;
    const user = "<b>Åda</b>";
    const reading = { label: "<h1>Boiler</h1>", value: 78, unit: "<i>C</i>" };
    await (await connectAs(name)).send(JSON.stringify(reading));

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
    await (await connectAs("sensor-1")).send(JSON.stringify({ label: "Boiler", value: 78, unit: "°C" }));
    await expect.poll(() => tabs[0].textsOf(".value"), PATIENT).toEqual(["78.0"]);
    expect(await keysHeld(tabs[0])).toEqual([true]);

    await Promise.all([tabs[1].page.waitForResponse("**/logout"), tabs[1].press("Log out")]);
    for (const tab of tabs) {
      await tab.showsLogin();
      expect([await keysHeld(tab), await tab.textsOf(".value")]).toEqual([[false], []]);
    }
    expect(await storedTickets(tabs[0].page)).toBe(0);
    await expect.poll(names, PATIENT).toEqual([otherName]);
    await expect(connectAs(name).then(({ confirmed }) => confirmed)).rejects.toMatchObject({
      code: "revoked",
    });

    await tabs[2].press("Log in");
    await expect.poll(() => names().length, PATIENT).toBe(4);
    expect([new Set(names()).size, names().includes(name)]).toEqual([2, false]);
    expect(tabs.flatMap(({ problems }) => problems)).toEqual([]);
  });

  test("ends in a tab that is not told of the logout, through the revocation", async () => {
    const { url, profile, tabs, names } = await setUp(1);
    await profile.request.post(`${url}/logout`, { headers: { origin: url } });
    await tabs[0].showsLogin();
    expect([names(), await keysHeld(tabs[0]), await storedTickets(tabs[0].page)]).toEqual([[], [false], 0]);
  });

  test("says so if the logout could not revoke it, and lets the user try again", async () => {
    const { address, gateway, tabs, names, connectAs } = await setUp(1);
    const [{ page, press, shows }] = tabs;
    const [name] = names();
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    address.webSocket = `ws://127.0.0.1:${await closedPort()}`;
    await press("Log out");
    await shows({ "login-problem": expect.stringContaining("not revoked") });
    expect(await keysHeld(tabs[0])).toEqual([false]);

    address.webSocket = gateway.url;
    await press("Try the logout again");
    await page.locator("#logout-again").waitFor({ state: "hidden" });
    await expect(connectAs(name).then(({ confirmed }) => confirmed)).rejects.toMatchObject({
      code: "revoked",
    });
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
      await (await connectAs("sensor-1")).send(JSON.stringify({ label: "Boiler", value: hours, unit: "°C" }));
      for (const tab of tabs) {
        await expect.poll(() => tab.textsOf(".value"), PATIENT).toEqual([`${hours}.0`]);
        expect(await keysHeld(tab)).toEqual(held);
      }
      expect(names()).toEqual([name, name]);
    }

    await pass(10);
    for (const tab of tabs) await tab.showsLogin();
    expect(await keysHeld(tabs[0])).not.toContain(true);
  });
});
