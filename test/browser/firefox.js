// Real Firefox, as it is installed. Playwright needs a build of its own, so Puppeteer drives this one.
import { launch } from "puppeteer-core";
import { onTestFinished } from "vitest";
import { firefox } from "../../scripts/toolchain/firefox.mjs";
import { closedPort } from "../support/fixtures.js";

/** All but loopback goes to a proxy that is not there, so Firefox's own services reach nobody. */
export async function offlinePreferences() {
  const proxy = {
    type: 1,
    socks: "127.0.0.1",
    socks_port: await closedPort(),
    socks5_remote_dns: true,
    failover_direct: false,
    allow_bypass: false,
  };
  return Object.fromEntries(Object.entries(proxy).map(([name, value]) => [`network.proxy.${name}`, value]));
}

/** A tab in a browser that ends with the test. */
export async function openFirefox() {
  const browser = await launch({
    browser: "firefox",
    executablePath: await firefox(),
    extraPrefsFirefox: await offlinePreferences(),
    defaultViewport: { width: 1440, height: 900 },
    timeout: 120_000,
  });
  onTestFinished(() => browser.close());
  return browser.newPage();
}
