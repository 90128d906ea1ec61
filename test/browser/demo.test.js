import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { startBareDashboard } from "../examples/bare-dashboard.js";
import { PATIENT, startDemo } from "../examples/programs.js";
import { useChromium, watchProblems } from "./chromium.js";

const HOUR_MS = 3_600_000;

const newProfile = useChromium();

async function openDashboard(url, options) {
  const page = await (await newProfile(options)).newPage();
  const problems = watchProblems(page);
  await page.goto(url);
  const textsOf = (selector) => page.locator(selector).allTextContents();
  return {
    page,
    problems,
    textsOf,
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

/** The demo's epochs turn on the hour, and a ticket ends with its epoch. */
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

  test("gets a new credential when the demo is started again, under a new authority", async () => {
    const demo = await startDemo("--port=0");
    const { shows, showsNewReadings } = await openDashboard(demo.url);
    await shows(FULL);

    await demo.stop("SIGINT");
    await shows({ state: "Reconnecting" });

    await startDemo(`--port=${demo.port}`);
    await shows({ ...CONNECTED, mode: "full" });
    await showsNewReadings();
  });

  test("shows markup in a name or a reading as text, within a phone's width", async () => {
    const { url, connectAs } = await startBareDashboard();
    const name = `sensor-<b>${"1".repeat(80)}</b>`;
    const reading = { label: "<h1>Boiler</h1>", value: 78, unit: "<i>C</i>" };
    await (await connectAs(name)).send(JSON.stringify(reading));

    const { page, problems, textsOf } = await openDashboard(url, { viewport: { width: 360, height: 740 } });
    await expect
      .poll(() => textsOf(".label, .value, .unit, .sender"), PATIENT)
      .toEqual([reading.label, "78.0", reading.unit, name]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    expect(problems).toEqual([]);
  });
});
