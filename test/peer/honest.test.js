import { describe, expect, test } from "vitest";
import { duel, ROLES } from "./harness/duel.js";
import { ALL_CELLS, CELLS, EARLY_TEXT, SCK } from "./harness/modes.js";
import { earnedBy, expectEnd } from "./harness/verdict.js";
import { chunks, hex, join } from "./scripted/bytes.js";
import { SUITES } from "./scripted/key-schedule.js";
import { CONTENT } from "./scripted/records.js";

function textsHeard(link, level) {
  const payloads = link.isStream ? [link.data(level)] : link.messages(level).map(({ payload }) => payload);
  return payloads.map(String).filter((text) => text !== "" || !link.isStream);
}

describe.each(ALL_CELLS)("$title", ({ mode, role, datagram, honest }) => {
  const accepted = mode.handshake.earlyData === "accepted";

  test("an honest peer is served", () => {
    const run = honest();
    const { endpoint, link, config } = run;
    expectEnd(run, "closed", earnedBy(link.sent, mode));
    expect(endpoint.handshake).toMatchObject(mode.handshake);
    expect(endpoint.peer).toEqual(mode.peer(config, role));
    expect(endpoint.alpn).toBe(link.alpn);
    expect(run.ofType("confirmed")).toHaveLength(1);
    expect(run.ofType("ticket")).toHaveLength(mode.tickets[role]);

    expect(textsHeard(link, "application").join("")).toBe(run.delivered.join(""));
    expect(textsHeard(link, "early")).toEqual(accepted && role === "client" ? [EARLY_TEXT] : []);
    expect(run.ofType("message").map(({ message }) => message.early)).toEqual(
      run.delivered.map((text) => text === EARLY_TEXT && mode.handshake.mode),
    );
    const changes = link.heard.filter(({ type }) => type === CONTENT.changeCipherSpec);
    expect(changes).toHaveLength(config.middlebox && !datagram ? 1 : 0);
    const isRetry = ({ name }) => name === "HelloRetryRequest";
    expect([...link.sent, ...link.received].some(isRetry)).toBe(mode.isRetried);
  });

  test("the key log holds the peer's secrets", () => {
    const { keyLog, link, config } = honest();
    const random = hex(role === "client" ? link.received[0].random : config.random);
    // Of declined early data, only the client has the secret.
    const isShared = (line) => accepted || !line.startsWith("CLIENT_EARLY");
    const lines = Object.entries(link.schedule.secrets).map(
      ([label, secret]) => `${label} ${random} ${hex(secret)}`,
    );
    expect(keyLog.filter(isShared).sort()).toEqual(lines.filter(isShared).sort());
  });
});

test.each(CELLS)("$title: handshake messages may come in records of one byte", ({ mode, role, honest }) => {
  const tamper = (item) =>
    item.type === CONTENT.handshake
      ? chunks(item.bytes, 1).map((bytes) => ({ ...item, bytes, alone: true }))
      : [item];
  expectEnd(duel(mode, role, { peer: { tamper } }), "closed", { delivered: honest().delivered });
});

describe.each(ROLES)("as %s", (role) => {
  test.each([...SUITES].map(([id, { name }]) => [name, id]))(
    "%s protects every level and exports",
    (name, id) => {
      const requests = [
        [32, "EXPORTER-test", join()],
        [100, "another label", join("context")],
      ];
      let exported;
      const run = duel(SCK.contact, role, {
        endpoint: role === "client" ? { suites: [name] } : {},
        peer: { suites: [id] },
        onOpen(endpoint) {
          exported = requests.map((request) => hex(endpoint.exportKeyingMaterial(...request)));
        },
      });
      expectEnd(run, "closed", earnedBy(run.link.sent, SCK.contact));
      expect(run.endpoint.handshake).toMatchObject({ suite: name, earlyData: "accepted" });
      expect(exported).toEqual(requests.map((request) => hex(run.link.schedule.exporter(...request))));
    },
  );
});
