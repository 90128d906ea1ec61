import { describe, expect, test, vi } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { Authority, createOpener, createSealer, ItlsError, MemoryStore } from "../../ts/node.js";
import { flipped } from "../peer/scripted/bytes.js";
import { authority, DAY_MS, EPOCH_MS, failure, gatewayKey, sensorKey } from "../support/fixtures.js";
import { clockAt, newOpener, newSealer, outcome } from "./support.js";

vi.setConfig({ testTimeout: 60_000 });

const engine = await loadEngine();
const codeOf = (action) => failure((async () => action())()).then(({ code }) => code);
const NEXT_EPOCH_MS = (Math.floor(Date.now() / EPOCH_MS) + 1) * EPOCH_MS;

async function curveWorkOf(action) {
  const before = engine.curveOperations;
  await action();
  return engine.curveOperations - before;
}

test.each([false, true])("text and bytes arrive as sent, ephemeral: %s", async (ephemeral) => {
  const [sealer, opener] = [newSealer({ ephemeral }), await newOpener()];
  for (const data of ["", "\ufeff21.5 °C", new Uint8Array(0), Uint8Array.of(0, 255)]) {
    expect(await opener.open(sealer.seal(data))).toMatchObject({
      data,
      ephemeral,
      peer: { name: "sensor-17" },
    });
  }
  expect((await opener.open(sealer.seal(Buffer.from("héllo")).buffer)).text()).toBe("héllo");
});

test("the largest message, under the longest name, fits a UDP datagram", async () => {
  const sealer = newSealer({
    credential: await authority.issue("n".repeat(255), { validFor: 1 }),
    ephemeral: true,
  });
  const text = "x".repeat(65_000);
  const packet = sealer.seal(text);
  expect(packet.length).toBe(65_353);
  expect(await outcome(await newOpener(), packet)).toBe(text);
  expect(await codeOf(() => sealer.seal(`${text}x`))).toBe("message-too-large");
});

test.each([{}, { ephemeral: true }, { clock: "untrusted" }])(
  "a flip in any byte, a cut at any length or an added byte is refused: %j",
  async (options) => {
    const [packet, opener] = [newSealer(options).seal("21.5"), await newOpener()];
    const firstByte = Array.from({ length: 8 }, (_, bit) => packet.with(0, packet[0] ^ (1 << bit)));
    const others = [...packet.keys()].flatMap((at) => [flipped(packet, at), packet.subarray(0, at)]);
    for (const changed of [
      ...firstByte,
      ...others,
      Buffer.concat([packet, Buffer.of(0)]),
      new Uint8Array(200_000),
    ]) {
      const error = await failure(opener.open(changed));
      expect([error instanceof ItlsError, error.code === "internal"]).toEqual([true, false]);
    }
    expect(await outcome(opener, packet)).toBe("21.5");
  },
);

test("a generator that repeats after a reboot does not repeat a keystream", async () => {
  const boot = (data) => newSealer({ clock: "untrusted", random: (bytes) => bytes.fill(7) }).seal(data);
  const [zeros, ones] = [new Uint8Array(32), new Uint8Array(32).fill(1)].map(boot);
  const bodyOf = (packet) => packet.subarray(-48, -16);
  expect(bodyOf(zeros).map((byte) => byte ^ 1)).not.toEqual(bodyOf(ones));
  const opener = await newOpener();
  await Promise.all([zeros, ones].map((packet) => opener.open(packet)));
  expect(await outcome(opener, boot(new Uint8Array(32)))).toBe("replayed");
});

test("the caller may use a packet's buffer again at once", async () => {
  const [packet, opener] = [newSealer().seal("x"), await newOpener()];
  const opening = outcome(opener, packet);
  packet.fill(0);
  expect(await opening).toBe("x");
});

describe("age and epochs", () => {
  test.each([
    [-301_000, "clock"],
    [-300_000, "x"],
    [DAY_MS, "x"],
    [DAY_MS + 1000, "message-expired"],
  ])(
    "a message opened %i ms after it was sealed, just before an epoch ends: %s",
    async (delayMs, expected) => {
      const sealedMs = NEXT_EPOCH_MS - 1000;
      const packet = newSealer({ now: () => sealedMs }).seal("x");
      expect(await outcome(await newOpener({ now: () => sealedMs + delayMs }), packet)).toBe(expected);
    },
  );

  test("a sealer moves to each epoch's key, and says when it has none", async () => {
    const clock = clockAt(NEXT_EPOCH_MS - 1);
    const warnings = [];
    const credential = await authority.issue("sensor-17", { validFor: "30d" });
    const sealer = newSealer({ credential, now: clock.now, onWarning: ({ code }) => warnings.push(code) });
    sealer.seal("x");
    clock.ms += EPOCH_MS;
    const later = await authority.issue("gateway", { role: "server", now: clock.now });
    expect(await outcome(await newOpener({ credential: later, now: clock.now }), sealer.seal("x"))).toBe("x");
    expect(warnings).toEqual(["credential-expiring"]);
    clock.ms += 302_000;
    expect(await codeOf(() => sealer.seal("x"))).toBe("credential-expired");
    clock.ms = 0;
    expect(await codeOf(() => sealer.seal("x"))).toBe("clock");
  });

  test("a message from before a renewal needs the old key, listed or kept from the source", async () => {
    const sealer = newSealer({ now: () => NEXT_EPOCH_MS - 1000 });
    const now = () => NEXT_EPOCH_MS + 3_600_000;
    const renewed = await authority.issue("gateway", { role: "server", now });
    const source = { credential: gatewayKey };
    const openers = [renewed, [renewed, gatewayKey], source].map((credential) =>
      newOpener({ credential, now }),
    );
    source.credential = renewed;
    const outcomes = openers.map(async (opener) => outcome(await opener, sealer.seal("x")));
    expect(await Promise.all(outcomes)).toEqual(["epoch-mismatch", "x", "x"]);
  });

  test("without a clock, the first key is used, and is good for maxAgeSeconds after its epoch", async () => {
    const packet = newSealer({ clock: "untrusted", now: () => 0 }).seal("x");
    const at = async (ms, options) => outcome(await newOpener({ now: () => ms, ...options }), packet);
    expect(await at(NEXT_EPOCH_MS + DAY_MS - 1)).toBe("x");
    expect(await at(NEXT_EPOCH_MS + DAY_MS)).toBe("message-expired");
    expect(await at(NEXT_EPOCH_MS - 1, { clockless: false })).toBe("clock");
  });

  test("times pass the year 2106", async () => {
    const clock = clockAt((2 ** 32 - 1) * 1000);
    const lasting = await Authority.create({ domain: "lasting.example", epochSeconds: 0 });
    const credential = await lasting.issue("gateway", { role: "both" });
    const packet = newSealer({ credential, now: clock.now }).seal("x");
    const opener = await newOpener({ credential, now: () => clock.ms + 5000 });
    expect((await opener.open(packet)).sealedAt).toEqual(new Date(clock.ms));
  });
});

describe("authorities", () => {
  test("during a rotation a gateway opens both, and a sensor seals under the newer unless told", async () => {
    const successor = await authority.rotate();
    const [gateway, sensor] = await Promise.all([
      successor.issue("gateway", { role: "server" }),
      successor.issue("sensor-17", { validFor: "30d" }),
    ]);
    const [rotated, behind] = [await newOpener({ credential: gateway }), await newOpener()];
    const pinned = { credential: sensor, peer: { name: "gateway", authority: authority.params } };
    const outcomes = [];
    for (const options of [{}, { credential: sensor }, pinned]) {
      const packet = newSealer(options).seal("x");
      outcomes.push([await outcome(rotated, packet), await outcome(behind, packet)]);
    }
    expect(outcomes).toEqual([
      ["x", "x"],
      ["x", "unknown-authority"],
      ["x", "x"],
    ]);
  });

  test("an authority that the source has dropped is refused, though its secrets were cached", async () => {
    const source = { credential: gatewayKey };
    const [sealer, opener] = [newSealer(), await newOpener({ credential: source })];
    await opener.open(sealer.seal("x"));
    source.credential = await (await authority.rotate({ compromised: true })).issue("gateway", {
      role: "server",
    });
    expect(await outcome(opener, sealer.seal("x"))).toBe("unknown-authority");
  });

  test("two authorities do not mix", async () => {
    const other = await Authority.create({ domain: "plant.example" });
    const [credential, peer] = [
      await other.issue("gateway", { role: "both" }),
      { name: "gateway", authority: other.params },
    ];
    expect(await outcome(await newOpener(), newSealer({ credential }).seal("x"))).toBe("unknown-authority");
    expect(await codeOf(() => newSealer({ peer }))).toBe("invalid-argument");
    expect(await codeOf(() => newOpener({ credential: [gatewayKey, credential] }))).toBe("invalid-authority");
  });
});

describe("who is let in", () => {
  test("authorize sees only authentic senders, and what it refuses is not used up", async () => {
    const verdicts = [() => false, () => Promise.reject(new Error("down")), () => ({ row: 7 })];
    const authorize = vi.fn(() => verdicts.shift()());
    const [packet, opener] = [newSealer().seal("x"), await newOpener({ authorize })];
    expect(await outcome(opener, flipped(packet, packet.length - 1))).toBe("authentication-failed");
    expect([await outcome(opener, packet), await outcome(opener, packet)]).toEqual([
      "access-denied",
      "access-denied",
    ]);
    expect((await opener.open(packet)).context).toEqual({ row: 7 });
    expect(authorize.mock.calls).toEqual(
      Array(3).fill([{ kind: "identity", name: "sensor-17", generation: 0, domain: "plant.example" }]),
    );
  });

  test("authorize admits only on a truthy result, and says once what to write for nothing", async () => {
    const [onWarning, results] = [vi.fn(), [undefined, null, 0, "", undefined]];
    const opener = await newOpener({ authorize: async () => results.shift(), onWarning });
    while (results.length > 0) {
      expect(await outcome(opener, newSealer().seal("x"))).toBe("access-denied");
    }
    expect(onWarning.mock.calls).toMatchObject([[{ code: "authorize-undefined" }]]);
  });

  test("a revoked sender is refused, also by another opener with the same source", async () => {
    const list = [];
    const revocations = {
      addRevocations: async (more) => void list.push(...more),
      readRevocations: async () => ({ revocations: list, cursor: "" }),
    };
    const [sealer, here, there] = [
      newSealer(),
      await newOpener({ revocations }),
      await newOpener({ revocations }),
    ];
    await Promise.all([here, there].map((opener) => opener.open(sealer.seal("x"))));
    await here.revoke(sensorKey);
    expect(await outcome(here, sealer.seal("x"))).toBe("revoked");
    await expect.poll(() => outcome(there, sealer.seal("x")), { timeout: 30_000 }).toBe("revoked");
  });

  test("nobody is, until revocations have been read", async () => {
    const revocations = { addRevocations() {}, readRevocations: () => Promise.reject(new Error("down")) };
    expect(await outcome(await newOpener({ revocations }), newSealer().seal("x"))).toBe("store-failed");
  });
});

describe("cost", () => {
  test("a known pair costs no curve operation, and only the latest maxSenders are known", async () => {
    const opener = await newOpener({ maxSenders: 2 });
    const keys = await Promise.all(["a", "b", "c"].map((name) => authority.issue(name, { validFor: 1 })));
    const [a, b, c] = keys.map((credential) => newSealer({ credential }));
    const costs = [];
    for (const sealer of [a, b, a, c, a, b]) {
      costs.push((await curveWorkOf(() => opener.open(sealer.seal("x")))) > 0);
    }
    expect(costs).toEqual([true, true, false, true, false, true]);
  });

  test("false names and replayed X use up an allowance, keep nothing, and do not stop known senders", async () => {
    const time = vi.spyOn(performance, "now").mockReturnValue(0);
    const opener = await newOpener({ maxFailuresPerSecond: 3, maxSenders: 1 });
    const [sealer, withX] = [newSealer(), newSealer({ ephemeral: true }).seal("x")];
    const stranger = flipped(sealer.seal("x"), 18);
    await opener.open(withX);
    const blocks = engine.liveBlocks;
    const outcomes = [];
    for (const packet of [stranger, withX, stranger]) outcomes.push(await outcome(opener, packet));
    const work = await curveWorkOf(async () => {
      for (const packet of [stranger, withX, sealer.seal("x")]) outcomes.push(await outcome(opener, packet));
    });
    time.mockReturnValue(400);
    outcomes.push(await outcome(opener, stranger));
    time.mockRestore();
    const failed = "authentication-failed";
    expect([outcomes, work]).toEqual([
      [failed, "replayed", failed, "overloaded", "overloaded", "x", failed],
      0,
    ]);
    expect(engine.liveBlocks).toBeLessThanOrEqual(blocks);
  });

  test("an old message costs no curve operation", async () => {
    const [packet, opener] = [newSealer().seal("x"), await newOpener({ now: () => Date.now() + 2 * DAY_MS })];
    expect(await curveWorkOf(() => failure(opener.open(packet)))).toBe(0);
  });
});

describe("misuse", () => {
  const store = new MemoryStore();

  test.each([
    [() => createSealer(), /object of options/],
    [() => createSealer({ credential: sensorKey }), /peer/],
    [() => createSealer({ credential: gatewayKey, peer: "g" }), /no client key/],
    [() => createSealer({ credential: sensorKey, peer: "g", ephemeral: 1 }), /ephemeral/],
    [() => newSealer({ now: () => Number.NaN }).seal("x"), /now must return/],
    [() => newSealer().seal({ a: 1 }), /JSON.stringify/],
    [() => newSealer().writer({ samplesPerTag: 17 }), /samplesPerTag/],
    [() => newSealer().writer().write(new Uint8Array(256)), /at most 255/],
    [() => newSealer({ random: () => JSON.parse("{") }).seal("x"), /module failed/],
    [() => createOpener({ credential: gatewayKey }), /needs a store/],
    [() => createOpener({ credential: sensorKey, store }), /no server key/],
    [() => createOpener({ credential: gatewayKey, store, authorise() {} }), /no option "authorise"/],
    [() => createOpener({ credential: gatewayKey, store, maxAgeSeconds: 31 * 86_400 }), /maxAgeSeconds/],
    [async () => (await newOpener()).open("text"), /is bytes/],
    [async () => (await newOpener()).open(Uint8Array.of(0x50)), /newer itls/],
    [async () => (await newOpener()).open(newSealer().writer().write("x")[0]), /opener.reader/],
    [async () => (await newOpener()).reader().read(newSealer().seal("x")), /opener.open/],
  ])("%s", async (action, message) => {
    const error = await failure((async () => action())());
    expect([error.name, error.message]).toEqual(["ItlsError", expect.stringMatching(message)]);
  });

  test("a destroyed credential and a closed sealer or opener stop, whatever they have cached", async () => {
    const credential = await authority.issue("gateway", { role: "both", validFor: 1 });
    const [sealer, opener] = [newSealer({ credential }), await newOpener({ credential })];
    const packet = sealer.seal("x");
    await opener.open(sealer.seal("x"));
    credential.destroy();
    expect([await codeOf(() => sealer.seal("x")), await outcome(opener, packet)]).toEqual([
      "destroyed",
      "destroyed",
    ]);
    sealer.close();
    await opener.close();
    expect([await codeOf(() => sealer.seal("x")), await outcome(opener, packet)]).toEqual([
      "closed",
      "closed",
    ]);
  });
});
