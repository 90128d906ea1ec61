import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { Authority, ItlsCredential } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";
import { authority, DAY_MS, EPOCH_MS, failure, gatewayKey, sensorKey } from "../support/fixtures.js";

const vectors = JSON.parse(readFileSync(new URL("../vectors/itls.json", import.meta.url), "utf8"));
const base64url = (hex) => Buffer.from(hex, "hex").toString("base64url");
const now = () => vectors.time * 1000;
const epochsOf = (credential) => JSON.parse(credential.export()).keys.map(({ epoch }) => epoch);

const [{ params, s }] = vectors.authorities;
const authorityFile = {
  format: "itls-authority",
  version: 1,
  authority: base64url(params),
  secret: base64url(s),
};

describe("Authority", () => {
  test("its file, version 1, issues the vectors' credentials", async () => {
    const known = await Authority.import(JSON.stringify(authorityFile));
    const [sensor, gateway] = vectors.identities;
    const issued = async (name, role) =>
      JSON.parse((await known.issue(name, { role, validFor: 1, now })).export());
    expect(await issued("sensor-17", "client")).toEqual(sensor.credential);
    expect(await issued("gateway", "server")).toEqual(gateway.credential);
    expect(JSON.parse(known.export())).toEqual(authorityFile);
    expect({ ...known }).toEqual({
      domain: "plant.example",
      epochSeconds: 2_592_000,
      params: base64url(params),
    });
  });

  test("a client gets a year, and a server this epoch and the next", async () => {
    const client = await authority.issue("a", { now });
    expect(client.expiresAt - now()).toSatisfy((ms) => ms >= 365 * DAY_MS && ms < 365 * DAY_MS + EPOCH_MS);
    expect(epochsOf(await authority.issue("a", { role: "server", now }))).toEqual([693, 694]);
    expect(epochsOf(await authority.issue("a", { validFor: "60d", now }))).toEqual([693, 694, 695]);
  });

  test("one credential can hold both roles", async () => {
    const credential = await ItlsCredential.import(
      (await authority.issue("node", { role: "both", validFor: 1 })).export(),
    );
    expect(credential.roles).toEqual(["client", "server"]);
    expect(pair({ credential, peer: "node" }, { credential }).run().server.peer.name).toBe("node");
  });

  test("without epochs keys never expire, and validFor is refused", async () => {
    const eternal = await Authority.create({ domain: "vendor.example", epochSeconds: 0 });
    expect((await eternal.issue("a")).expiresAt).toBeNull();
    expect((await failure(eternal.issue("a", { validFor: "1d" }))).message).toMatch(/never expire/);
  });

  test("names are put in NFC, on both sides", async () => {
    const credential = await authority.issue("gro\u0308\u00dfe", { role: "server" });
    expect(credential.name).toBe("gr\u00f6\u00dfe");
    expect(pair({ peer: "gro\u0308\u00dfe" }, { credential }).run().client.peer.name).toBe("gr\u00f6\u00dfe");
  });

  test.each([
    ["", {}, /not empty/],
    ["a\u0085", {}, /control character/],
    ["é".repeat(128), {}, /255 bytes of UTF-8, not 256/],
    ["a", { role: "admin" }, /role must be one of/],
    ["a", { validFor: "soon" }, /validFor must be/],
    ["a", { validFor: 0 }, /validFor must be/],
    ["a", { validFor: 365 * DAY_MS }, /at most 10000/],
  ])("issue(%j, %j) is refused", async (name, options, message) => {
    expect(await failure(authority.issue(name, options))).toMatchObject({
      code: "invalid-argument",
      message: expect.stringMatching(message),
    });
  });

  test("a secret that is not the parameters' is refused", async () => {
    const file = { ...authorityFile, secret: base64url(vectors.authorities[1].s) };
    expect((await failure(Authority.import(file))).code).toBe("invalid-authority");
  });

  test("destroying it leaves its credentials working", async () => {
    const copy = await Authority.import(authority.export());
    const credential = await copy.issue("a", { validFor: 1 });
    copy.destroy();
    expect((await failure(copy.issue("b"))).code).toBe("destroyed");
    expect(() => copy.export()).toThrow(/destroyed/);
    expect(pair({ credential }).run().server.peer.name).toBe("a");
  });
});

test("logging or serialising shows no key", () => {
  const secrets = [JSON.parse(authority.export()).secret, JSON.parse(gatewayKey.export()).keys[0].server];
  for (const holder of [authority, gatewayKey]) {
    const shown = [
      inspect(holder, { showHidden: true, depth: 9, getters: true }),
      JSON.stringify(holder),
      inspect(structuredClone(holder)),
    ].join();
    expect(shown).toContain("plant.example");
    expect(shown).not.toMatch(/Uint8Array|Buffer/);
    expect(secrets.filter((secret) => shown.includes(secret.slice(0, 12)))).toEqual([]);
  }
});

describe("a credential file", () => {
  const text = sensorKey.export();
  const utf16 = Buffer.from(`\uFEFF${text}`, "utf16le");

  test.each([
    ["with a BOM and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["as UTF-8 bytes with a BOM", Buffer.from(`\uFEFF${text}`)],
    ["as UTF-16LE", utf16],
    ["as UTF-16BE", Buffer.from(utf16).swap16()],
    ["parsed, with unknown members", { ...JSON.parse(text), site: 7 }],
  ])("loads %s", async (_name, file) => {
    expect((await ItlsCredential.import(file)).export()).toBe(text);
  });

  test("loads with its name's accents decomposed", async () => {
    const file = JSON.stringify(vectors.identities[2].credential);
    expect((await ItlsCredential.import(file.normalize("NFD"))).name).toBe("gr\u00f6\u00dfe-7");
  });

  const flip = (value, at) => value.slice(0, at) + (value[at] === "A" ? "B" : "A") + value.slice(at + 1);
  const changed = (change) => {
    const file = JSON.parse(text);
    change(file, file.keys[0]);
    return JSON.stringify(file);
  };

  test.each([
    ["empty", "", /is empty/],
    ["cut short", text.slice(0, 400), /cut short/],
    ["null", "null", /format/],
    ["an authority's", authority.export(), /not "itls-authority"/],
    ["newer", changed((file) => Object.assign(file, { version: 3 })), /version 3. Upgrade/],
    ["renamed", changed((file) => Object.assign(file, { name: "admin" })), /not for its name/],
    ["without keys", changed((file) => Object.assign(file, { keys: [] })), /no keys/],
    [
      "with changed parameters",
      changed((file) => Object.assign(file, { authority: flip(file.authority, 60) })),
      /parameters/,
    ],
    [
      "with a changed domain",
      changed((file) => Object.assign(file, { authority: flip(file.authority, 5) })),
      /not for its name|parameters/,
    ],
    [
      "with a changed c1",
      changed((_, key) => Object.assign(key, { client: flip(key.client, 20) })),
      /damaged/,
    ],
    [
      "with a changed c2",
      changed((_, key) => Object.assign(key, { client: flip(key.client, 150) })),
      /damaged/,
    ],
    [
      "with a short key",
      changed((_, key) => Object.assign(key, { client: key.client.slice(4) })),
      /144 bytes/,
    ],
    [
      "with a client key as a server's",
      changed((_, key) => Object.assign(key, { server: key.client.slice(64) })),
      /damaged/,
    ],
    ["with an epoch twice", changed((file, key) => file.keys.push(key)), /twice/],
    ["with a bad epoch", changed((_, key) => Object.assign(key, { epoch: "693" })), /no valid epoch/],
  ])("%s is refused, and no key is quoted", async (_name, file, message) => {
    const error = await failure(ItlsCredential.import(file));
    expect(error).toMatchObject({
      code: "invalid-credential",
      retryable: false,
      message: expect.stringMatching(message),
    });
    expect(inspect(error)).not.toMatch(/[\w-]{60}/);
  });
});
