import { describe, expect, test } from "vitest";
import {
  advise,
  checkCosts,
  datagramScriptFor,
  LINK_PRESETS,
  ONE_PASS_IDS,
  raceDatagrams,
  record,
  summarize,
  USUAL_SERVICES,
} from "../../ts/lab/index.js";
import { CCM_8, CHACHA, GCM, knownCosts } from "./known-costs.js";

const handshakes = [
  ...["tls-psk", "tls-psk-0rtt", "tls-psk-dhe", "itls-first-contact", "itls-ticket", "itls-resumed"],
  ...["tls-p256", "tls-p256.server-only", "tls-rsa2048.server-only"],
  ...["dtls-psk-dhe", "idtls-resumed", ...ONE_PASS_IDS],
];
const costs = await knownCosts({ handshakes, suites: [GCM, CHACHA, CCM_8] });

const also = (...more) => [...USUAL_SERVICES, ...more];
const but = (...less) => USUAL_SERVICES.filter((service) => !less.includes(service));
const chosen = (situation) => advise(costs, situation).choice;
const priced = (id, situation) => advise(costs, { ...situation, handshakes: [id] }).candidates[0];
const FAR = { latencyMs: 300 };
const THIN = { bitsPerSecond: 1000 };
const ONE_WAY = { delivery: "one-way", needs: [], link: THIN };
const ANONYMOUS = ["hidden-client", "standard-tls"];

describe("the choice", () => {
  test.each([
    ["tls-psk-dhe", {}],
    ["tls-psk", { needs: but("forward-secrecy") }],
    ["tls-psk-0rtt", { needs: [], link: FAR }],
    ["itls-resumed", { link: FAR, connectionsPerDay: 96 }],
    ["tls-psk-dhe", { link: FAR, constrained: "server" }],
    ["itls-resumed", { needs: also("no-key-table") }],
    ["itls-resumed", { needs: also("hidden-client") }],
    ["tls-p256", { needs: also("no-key-table"), connectionsPerDay: 2 }],
    ["itls-full", { needs: also("no-key-table", "no-client-state"), link: THIN }],
    ["itls-ticket", { link: FAR, connectionsPerDay: 0.5 }],
    ["tls-psk-dhe", { link: FAR, connectionsPerDay: 0.5, clientSlowdown: 100 }],
    ["tls-psk-dhe", { link: FAR, connectionsPerDay: 0.1 }],
    ["itls-first-contact", { needs: ["first-contact", "replay-protection"] }],
    ["dtls-psk-dhe", { delivery: "datagrams" }],
    ["idtls-resumed", { delivery: "datagrams", link: FAR }],
    ["one-pass", ONE_WAY],
    ["one-pass.ephemeral", { ...ONE_WAY, needs: ["client-forward-secrecy"] }],
    ["one-pass-segments", { ...ONE_WAY, messages: 60, messageSize: 4 }],
    ["one-pass", { ...ONE_WAY, messages: 60, messageSize: 256 }],
    // The paper's own finding: RSA spares the client, and ECDSA the server.
    ["tls-rsa2048.server-only", { needs: ANONYMOUS }],
    ["tls-p256.server-only", { needs: ANONYMOUS, constrained: "server" }],
    ["tls-p256.server-only", { needs: ANONYMOUS, constrained: "both" }],
  ])("is %s for %j", (id, situation) => {
    expect(chosen(situation)).toMatchObject({ handshake: id, lacks: [] });
  });

  test("can be PSK TLS, and says what that gives up", () => {
    const { verdict, choice } = advise(costs, { needs: but("forward-secrecy") });
    expect(verdict).toBe("Use PSK TLS.");
    expect(choice.givesUp.map(({ service }) => service)).toEqual([
      "forward-secrecy",
      "client-forward-secrecy",
      "no-key-table",
      "early-data",
      "first-contact",
      "hidden-client",
    ]);
  });

  test("has the fastest cipher for much data, and short tags on a thin link only if they are allowed", () => {
    expect(chosen({}).suite).toBe(GCM);
    expect(chosen({ messages: 100, messageSize: 16_000 }).suite).toBe(CHACHA);
    expect(chosen({ link: THIN }).suite).toBe(GCM);
    const { suite, givesUp } = chosen({ link: THIN, needs: but("full-strength") });
    expect([suite, givesUp[0].service]).toEqual([CCM_8, "full-strength"]);
  });

  test("is none when needs conflict, and only those needs are named", () => {
    expect(advise(costs, { needs: also("first-contact", "no-key-table") })).toMatchObject({
      verdict: "Nothing here gives “Forward secrecy” and “0-RTT from the start” together.",
      choice: null,
    });
  });

  test("is none one way, unless forward secrecy is waived", () => {
    expect(advise(costs, { delivery: "one-way" }).verdict).toBe("Nothing here gives “Forward secrecy”.");
  });

  test("tunes datagrams to a narrow or slow link, and never gives them short tags", () => {
    const on = (link) => chosen({ delivery: "datagrams", needs: [], link });
    expect(on({}).code).toContain("datagrams: true");
    expect(on({ mtu: 127, latencyMs: 500 }).code.match(/mtu: 99, rttMs: 1\d00 }/g)).toHaveLength(2);
    expect(on(THIN).suite).toBe(GCM);
  });

  test("asks for tickets that outlast the time between connections", () => {
    const codeAt = (connectionsPerDay) => chosen({ handshakes: ["itls-ticket"], connectionsPerDay }).code;
    expect(codeAt(24)).not.toContain("lifetimeSeconds");
    expect(codeAt(1)).toContain("lifetimeSeconds: 172800");
    expect(codeAt(0.2)).toContain("lifetimeSeconds: 604800");
    expect(() => codeAt(0.1)).toThrow(/nothing to choose from/);
  });
});

describe("the price", () => {
  test("counts a full handshake for each day's chain, each record, and the slow-down", () => {
    const situation = {
      connectionsPerDay: 4,
      messages: 10,
      messageSize: 1000,
      suites: [GCM],
      serverSlowdown: 2,
    };
    const { cpuMs, fullShare } = priced("itls-resumed", situation);
    const expected = 10 / 4 + (3 * 0.5) / 4 + 10 * (0.003 + 0.02);
    expect(fullShare).toBe(0.25);
    expect(cpuMs.client).toBeCloseTo(expected);
    expect(cpuMs.server).toBeCloseTo(2 * expected);
  });

  test.each([
    [0, 0.02],
    [0.1, 0.3],
  ])("estimates datagrams as real Endpoints take, at a loss of %d within %d", async (loss, share) => {
    const link = { latencyMs: 100, mtu: 127, bitsPerSecond: 250_000, loss };
    const script = await datagramScriptFor(await record("itls-full", { runs: 0 }));
    const times = Array.from(
      { length: loss ? 40 : 1 },
      (_, seed) => raceDatagrams(script, { link, seed }).firstReplyMs,
    );
    const { linkMs } = priced("idtls-full", { delivery: "datagrams", link });
    const kept = times.sort((a, b) => a - b).slice(0, Math.ceil(0.9 * times.length));
    expect(Math.abs(linkMs / summarize(kept).mean - 1)).toBeLessThan(share);
  });

  test("counts TCP's round trip and the handshake's, and more under loss", () => {
    expect(["tls-psk-0rtt", "tls-psk"].map((id) => priced(id, { link: FAR }).linkMs)).toEqual([1200, 1800]);
    const { link } = LINK_PRESETS["802.15.4"];
    const msAt = (id, loss) => priced(id, { link: { ...link, loss } }).linkMs;
    expect(msAt("tls-p256", 0.2) - msAt("tls-p256", 0)).toBeGreaterThan(
      msAt("tls-psk", 0.2) - msAt("tls-psk", 0),
    );
  });
});

test.each([
  [{ need: [] }, /no option "need"/],
  [{ needs: ["speed"] }, /Each of needs/],
  [{ needs: "early-data" }, /needs must be a list/],
  [{ constrained: "gateway" }, /constrained must be/],
  [{ connectionsPerDay: 0 }, /connectionsPerDay must be/],
  [{ messageSize: 1e6 }, /messageSize must be/],
  [{ delivery: "datagrams", messageSize: 90, link: { mtu: 127 } }, /A datagram on this link holds/],
  [{ delivery: "one-way", handshakes: ["tls-psk"] }, /None of these/],
  [{ handshakes: ["tls-p384"] }, /not measured/],
])("refuses %j", (situation, message) => {
  expect(() => advise(costs, situation)).toThrow(message);
});

test.each([
  [/not the output/, (run) => Object.assign(run, { format: "itls-simulation" })],
  [/version 2/, (run) => Object.assign(run, { version: 2 })],
  [/handshakes\[1\]\.client\.totalMs/, (run) => Object.assign(run.handshakes[1].client, { totalMs: -1 })],
  [/handshakes\[0\]\.id/, (run) => Object.assign(run.handshakes[0], { id: "__proto__" })],
  [/handshakes\[0\]\.suites\[0\]\.flights\[0\]/, (run) => run.handshakes[0].suites[0].flights.unshift(1e9)],
  [/handshakes\[0\]\./, (run) => Object.assign(run.handshakes[0].suites[0], { flightsToReply: 99 })],
  [/handshakes\[0\]\./, (run) => run.ciphers.shift()],
  [/handshakes\[2\]\./, (run) => run.handshakes[2].suites.pop()],
  [/handshakes\[\d\]\./, (run) => run.handshakes.splice(3, 1)],
  [/ciphers\[0\]\.seal/, (run) => Object.assign(run.ciphers[0], { seal: null })],
])("refuses a damaged run: %s", (message, damage) => {
  const run = structuredClone(costs);
  damage(run);
  expect(() => checkCosts(run)).toThrow(message);
});
