import { describe, expect, test } from "vitest";
import { startGateway } from "../support/fixtures.js";
import { createPki } from "../support/pki.js";
import { openTab, startSite, useChromium } from "./chromium.js";

const newProfile = useChromium();

describe("a page", { timeout: 60_000 }, () => {
  test("fetches the certificate module only when it uses fallback", async () => {
    const pki = await createPki();
    const { cert, key } = await pki.server();
    const profile = await newProfile();
    const fetched = [];
    profile.on("request", (request) => fetched.push(request.url()));
    const page = await openTab(profile, await startSite());
    const kindOf = (url, options) =>
      page.evaluate(async ([url, options]) => (await dial(url, options)).peer.kind, [url, options]);
    const certificateChunks = () => fetched.filter((url) => url.includes("certificates")).length;

    expect([await kindOf((await startGateway()).url, { resumption: true }), certificateChunks()]).toEqual([
      "identity",
      0,
    ]);
    const plain = await startGateway({
      credential: undefined,
      certificate: { cert, key, requireClientCertificate: false },
    });
    const fallback = { servername: "localhost", ca: pki.ca };
    expect([await kindOf(plain.url, { fallback }), certificateChunks()]).toEqual(["certificate", 1]);
  });

  test("solves a puzzle, and runs its timers while it works on one that it cannot solve", async () => {
    const page = await openTab(await newProfile());
    const [easy, endless] = await Promise.all(
      [14, 40].map((difficulty) => startGateway({ puzzles: { threshold: 0, difficulty } })),
    );
    const outcomes = await page.evaluate(
      async ([easy, endless]) => {
        const stop = new AbortController();
        const trace = ({ name }) => name === "HelloRetryRequest" && setTimeout(() => stop.abort(), 200);
        const stopped = await dial(endless, { maxPuzzleDifficulty: 40, signal: stop.signal, trace }).catch(
          describeError,
        );
        return [(await dial(easy)).peer.name, stopped.code];
      },
      [easy.url, endless.url],
    );
    expect(outcomes).toEqual(["gateway", "aborted"]);
  });
});
