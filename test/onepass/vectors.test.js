import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import * as abi from "../../ts/engine/onepass.js";
import { ItlsCredential } from "../../ts/node.js";
import { fromHex, hex } from "../peer/scripted/bytes.js";
import { base, makeVectors, parties } from "./make-vectors.js";
import { seal } from "./reference.js";
import { feed, newOpener, newSealer, outcome } from "./support.js";

vi.setConfig({ testTimeout: 60_000 });

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const vectors = JSON.parse(read("../vectors/onepass.json"));
const now = () => base.time * 1000;
const keyOf = (who) =>
  ItlsCredential.import(JSON.stringify(base.identities.find(({ name }) => name === who).credential));
const [sensor, gateway] = await Promise.all(["sensor-17", "gateway"].map(keyOf));

function sealerFor({ random, x, time }) {
  const draws = random.map(fromHex);
  const clock = time === undefined ? "untrusted" : "trusted";
  const options = { credential: sensor, now, clock, ephemeral: x !== undefined };
  return newSealer({ ...options, random: (bytes) => bytes.set(draws.shift()) });
}

test("the file is what the second implementation computes", () => {
  expect(vectors).toEqual(JSON.parse(JSON.stringify(makeVectors())));
});

test.each(vectors.cases.filter(({ segments }) => !segments))("a message: $title", async (known) => {
  const data = known.text ?? new Uint8Array(fromHex(known.data));
  expect(hex(sealerFor(known).seal(data))).toBe(known.packet);
  const opener = await newOpener({ credential: gateway, now });
  expect(await opener.open(fromHex(known.packet))).toMatchObject({
    data,
    peer: { kind: "identity", name: "sensor-17", generation: 0, domain: "plant.example" },
    sealedAt: known.time && new Date(now()),
    ephemeral: known.x !== undefined,
  });
});

test.each(vectors.cases.filter(({ segments }) => segments))("$title", async (known) => {
  const steps = known.segments.flatMap(({ samples }) => samples);
  const dataOf = ({ kind, sample }) =>
    kind === "text" ? `${fromHex(sample)}` : new Uint8Array(fromHex(sample));
  const writer = sealerFor(known).writer();
  const written = steps.flatMap((step) =>
    step.sample === undefined ? writer[step.kind]() : writer.write(dataOf(step)),
  );
  const [first, second, third] = known.segments.map(({ packets }) => packets);
  expect(written.map(hex)).toEqual([known.packet, ...first, known.packet, ...second, ...third]);

  const { segments, data } = await feed((await newOpener({ credential: gateway, now })).reader(), written);
  expect(data).toEqual(steps.filter(({ sample }) => sample !== undefined).map(dataOf));
  expect(Buffer.from(segments[0].stream, "base64url").toString("hex")).toBe(known.id);
});

describe("a sender that misbehaves", () => {
  const forge = (changes) =>
    seal({ ...parties, time: base.time, nonce: randomBytes(16), data: "x", ...changes });

  test.each([
    ["honest", {}, "x"],
    ["with another's name", { sender: "sensor-18", claimed: "sensor-17" }, "authentication-failed"],
    [
      "with another's name and X",
      { sender: "sensor-18", claimed: "sensor-17", x: 5n },
      "authentication-failed",
    ],
    ["to another name", { recipient: "gateway-2" }, "authentication-failed"],
    [
      "with the names swapped",
      { sender: "gateway", recipient: "sensor-17", claimed: "sensor-17" },
      "authentication-failed",
    ],
    ["with a control character in its name", { claimed: "a\nb" }, "protocol-error"],
    [
      "with text that is not UTF-8",
      { data: Object.assign(Buffer.of(0xff), { isText: true }) },
      "protocol-error",
    ],
  ])("%s", async (_name, changes, expected) => {
    expect(await outcome(await newOpener({ credential: gateway, now }), forge(changes).packet)).toBe(
      expected,
    );
  });

  test("cannot use an old key with a new date", async () => {
    const later = (parties.epoch + 1) * parties.authority.epochSeconds + 301;
    const opener = await newOpener({ credential: gateway, now: () => later * 1000 });
    expect(await outcome(opener, forge({ time: later }).packet)).toBe("epoch-mismatch");
    expect(await outcome(opener, forge({ time: later - 2 }).packet)).toBe("x");
  });

  test("cannot use up another sender's nonce", async () => {
    const [opener, nonce] = [await newOpener({ credential: gateway, now }), randomBytes(16)];
    expect(await outcome(opener, forge({ sender: "sensor-18", nonce }).packet)).toBe("x");
    expect(await outcome(opener, forge({ nonce }).packet)).toBe("x");
  });

  test.each([
    ["infinity", Buffer.concat([Buffer.of(0xc0), Buffer.alloc(47)])],
    ["(0, 2), of order 3", Buffer.concat([Buffer.of(0x80), Buffer.alloc(47)])],
  ])("cannot send %s as X", async (_name, share) => {
    const { packet } = forge({ x: 5n });
    share.copy(packet, packet.length - 16 - 1 - 48);
    expect(await outcome(await newOpener({ credential: gateway, now }), packet)).toBe("protocol-error");
  });
});

test("the module keeps only the pairwise secret, and that until close", async () => {
  const engine = await loadEngine();
  const known = vectors.cases.find(({ title }) => title === "binary, with X");
  const secrets = { ...known, sigma: vectors.sigma, pair: vectors.pair };
  const traces = () =>
    ["sigma", "pair", "A", "x", "Ke", "Km", "data"].filter((name) =>
      Buffer.from(engine.view(0, 0).buffer).includes(fromHex(secrets[name]).subarray(0, 16)),
    );
  const sealer = sealerFor(known);
  const packet = sealer.seal(fromHex(known.data));
  expect(traces()).toEqual(["pair"]);
  sealer.close();
  expect(traces()).toEqual([]);
  const opener = await newOpener({ credential: gateway, now });
  await opener.open(packet);
  expect(traces()).toEqual(["pair"]);
  await opener.close();
  expect(traces()).toEqual([]);
});

test("TypeScript has the header's sizes, flags, kinds and fields", () => {
  const header = read("../../wasm/include/itls/onepass.h");
  const constants = (prefix) =>
    [...header.matchAll(new RegExp(`ITLS_${prefix}_(\\w+) = (\\d+)`, "g"))].map(([, name, value]) => [
      name,
      +value,
    ]);
  const numbered = (list, valueAt) => list.map((name, index) => [name.toUpperCase(), valueAt(index)]);
  expect(constants("ONEPASS")).toEqual(Object.entries(abi).filter(([, value]) => typeof value === "number"));
  expect(constants("HEADER")).toEqual(numbered(abi.HEADER_FLAGS, (bit) => 1 << bit));
  expect(constants("SAMPLE")).toEqual(numbered(abi.SAMPLE_KINDS, (index) => index));
  expect([...header.matchAll(/^ {2}uint32_t (\w+);/gm)].map(([, name]) => name)).toEqual(abi.CLAIM_FIELDS);
});
