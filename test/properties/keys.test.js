import fc from "fast-check";
import { describe, expect } from "vitest";
import { checkRevocation, RevocationSet } from "../../ts/keys/revocation.js";
import { readToken, TOKEN_ID_SIZE, writeToken } from "../../ts/keys/token.js";
import { Authority, ItlsCredential } from "../../ts/node.js";
import { toBase64Url } from "../../ts/util/bytes.js";
import { authority } from "../support/fixtures.js";
import { attempt, bytes, damagedFiles, names, property, replaced, replacements, unicode } from "./support.js";

const rotated = await authority.rotate();
const credentialFile = (await rotated.issue("größe", { role: "both", validFor: "1d" })).export();

describe("key files", () => {
  const SAVED_AS = [
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
    (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
    (text) => JSON.parse(text),
  ];

  property(
    "a credential of any name comes back from its file, however that was saved",
    25,
    [names, fc.constantFrom(...SAVED_AS)],
    async (name, save) => {
      const file = (await authority.issue(name, { validFor: "1d" })).export();
      const credential = await ItlsCredential.import(save(file));
      expect([credential.name, credential.export()]).toEqual([name, file]);
    },
  );

  for (const [kind, file, code] of [
    [ItlsCredential, credentialFile, "invalid-credential"],
    [Authority, rotated.export(), "invalid-authority"],
  ]) {
    const secrets = [...file.matchAll(/"(?:client|server|secret)": "(.{16})/g)].map(([, start]) => start);

    property(
      `a damaged ${kind.name} file is refused without showing a key, or is still of use`,
      200,
      [damagedFiles(file)],
      async (damaged) => {
        const { value, error } = await attempt(() => kind.import(damaged), code);
        if (error) {
          expect(secrets.filter((secret) => error.message.includes(secret))).toEqual([]);
        } else {
          expect(value.domain).toBe(authority.domain);
          expect((await kind.import(value.export())).export()).toBe(value.export());
        }
      },
    );

    property(
      `${kind.name}.import refuses anything else`,
      200,
      [fc.anything({ withTypedArray: true })],
      (any) => expect(kind.import(any)).rejects.toMatchObject({ code }),
    );
  }
});

describe("enrolment tokens", () => {
  const tokens = fc.record(
    {
      id: bytes(TOKEN_ID_SIZE, TOKEN_ID_SIZE).map(toBase64Url),
      key: bytes(32, 32),
      authorityHash: bytes(32, 32),
      name: names,
    },
    { noNullPrototype: true },
  );

  property(
    "one survives being wrapped at any width",
    200,
    [tokens, fc.integer({ min: 1, max: 80 })],
    (token, width) => {
      const wrapped = writeToken(token).replace(new RegExp(`.{${width}}`, "g"), "$&\r\n ");
      expect(readToken(wrapped)).toEqual(token);
    },
  );

  property(
    "one wrong character never makes another token",
    1000,
    [tokens, fc.nat(), fc.string({ maxLength: 1, minLength: 1 })],
    async (token, place, character) => {
      const text = writeToken(token);
      const at = place % text.length;
      const mistyped = text.slice(0, at) + character + text.slice(at + 1);
      // The last character may have bits to spare.
      const { value = token } = await attempt(() => readToken(mistyped), "invalid-token");
      expect(value).toEqual(token);
    },
  );

  property("other text is refused", 300, [fc.constantFrom("", "itls1."), unicode(200)], (start, text) =>
    expect(() => readToken(start + text)).toThrow(expect.objectContaining({ code: "invalid-token" })),
  );
});

describe("revocations", () => {
  const epochs = fc.nat(4);
  const identity = { domain: fc.constant(authority.domain), name: fc.constantFrom("a", "A", "é", "e\u0301") };
  const authorities = fc.constantFrom(authority.params, rotated.params);
  const revocations = fc
    .record(
      { ...identity, authority: authorities, firstEpoch: epochs, lastEpoch: epochs },
      { requiredKeys: ["domain", "name"] },
    )
    .filter(({ firstEpoch, lastEpoch }) => !(firstEpoch > lastEpoch));

  property(
    "a set covers a key exactly when one that was added does",
    500,
    [
      fc.array(revocations),
      fc.record({ ...identity, generation: fc.constant(0), authority: authorities, epoch: epochs }),
    ],
    (list, key) => {
      const set = new RevocationSet();
      for (const each of list) set.add(checkRevocation(each));
      const expected = list.some(
        (each) =>
          each.name.normalize() === key.name.normalize() &&
          [undefined, key.authority].includes(each.authority) &&
          !(key.epoch < each.firstEpoch || key.epoch > each.lastEpoch),
      );
      expect(set.covers(key)).toBe(expected);
      expect(list.filter((each) => set.add(checkRevocation(each)))).toEqual([]);
    },
  );

  property(
    "a damaged one is refused, or put in a form that is final",
    500,
    [revocations, replacements],
    async (given, change) => {
      const damaged = JSON.parse(replaced(JSON.stringify(given), change));
      const { value } = await attempt(() => checkRevocation(damaged), "invalid-argument");
      const json = JSON.stringify(value);
      if (value) expect(JSON.stringify(checkRevocation(JSON.parse(json)))).toBe(json);
    },
  );
});
